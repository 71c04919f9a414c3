"""Where a worker on another machine finds the coordinator's files that it has been sent."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Copies:
    root: Path
    """A file's copy lies under this at the file's own absolute path."""
    folder: Path
    """The config's folder on the coordinator's machine."""
    home: Path
    """And what `~` means there."""

    def of(self, path: Path) -> Path:
        return self.root.joinpath(*path.parts[1:])


_in_use: Copies | None = None


def use(copies: Copies | None) -> None:
    global _in_use
    _in_use = copies


def located(folder: Path, written: str | Path) -> Path:
    """The file that a config in `folder` names. On a cluster that is its copy, or else a place on
    the worker's own machine, from its working folder."""
    own = os.path.expanduser(written)
    if _in_use is None:
        return folder / own
    path = Path(written)
    if path.parts[:1] == ("~",):
        path = _in_use.home.joinpath(*path.parts[1:])
    copy = _in_use.of(path) if path.is_absolute() else folder / path
    return copy if os.path.exists(copy) else Path.cwd() / own


def original(path: Path) -> Path:
    """The coordinator's name for a copy. Any other path stays as it is."""
    if _in_use and path.is_relative_to(_in_use.root):
        return Path(_in_use.folder.anchor, path.relative_to(_in_use.root))
    return path
