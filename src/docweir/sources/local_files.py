"""The local entries of `paths`: their ids, their versions, and what a listing makes of a path."""

import os
import stat
import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

from docweir.core.blob import Blob, file_version
from docweir.core.errors import DocweirError
from docweir.core.kinds import Gap
from docweir.sources.file_records import File
from docweir.sources.walk import Found, Outcome, Walk, prefix_of, printable

_EPOCH = datetime.fromtimestamp(0, UTC)
_SECOND = 10**9


class Sighting(NamedTuple):
    """What a listing would make of one path."""

    id: str
    outcome: Outcome

    @property
    def is_folder(self) -> bool:
        return isinstance(self.outcome, os.stat_result) and stat.S_ISDIR(self.outcome.st_mode)

    @property
    def version(self) -> str | None:
        return file_version(self.outcome) if isinstance(self.outcome, os.stat_result) else None


class Sent(NamedTuple):
    """A file of the coordinator's, on another machine."""

    origin: Path
    copy: Path


class LocalFiles:
    def __init__(self, entries: Sequence[str], folder: Path, walk: Walk) -> None:
        self._walk = walk
        self.roots = {spelled(entry): located(entry, folder) for entry in entries}

    def listing(self) -> Iterator[tuple[str, Found | Gap]]:
        """Each find with the id of its entry. A missing entry raises, after all the others."""
        faults = []
        for name, root in self.roots.items():
            try:
                finds = [gap] if (gap := self._bar_to(name, root)) else self._walk.files(root, name)
            except DocweirError as error:
                faults.append(error)
            else:
                yield from ((name, found) for found in finds)
        if faults:
            raise faults[0]

    def _bar_to(self, name: str, root: Path) -> Gap | None:
        try:
            _require(name, root)
        except DocweirError as error:
            # A failed source would leave its documents open to those who have just been shut out.
            if isinstance(error.__cause__, PermissionError) and self._walk.when_denied:
                return Gap(name, str(error).rstrip("."), self._walk.when_denied)
            raise
        return None

    def id_of(self, file: Path) -> str | None:
        """The id that a listing would give the file, or None if it is under no entry."""
        for name, below in self._entries_above(file):
            return _joined(name, below)
        return None

    def sight(self, path: Path) -> Sighting | None:
        """What a listing would make of the path now. None if it is under no entry."""
        return _best(self._follow(name, below) for name, below in self._entries_above(path))

    def sight_id(self, file_id: str) -> Sighting | None:
        """The same for an item's id. None if no entry gives such ids."""
        if "://" in file_id:
            return None
        return _best(
            self._follow(name, Path(file_id).relative_to(name))
            for name in self.roots
            if Path(file_id).is_relative_to(name)
        )

    def roots_under(self, folder: Path) -> list[str]:
        """The ids of the entries that lie in the folder."""
        return [name for name, root in self.roots.items() if _below(folder, root)]

    def _entries_above(self, path: Path) -> Iterator[tuple[str, Path]]:
        for name, root in self.roots.items():
            if below := _below(root, path):
                yield name, below

    def _follow(self, name: str, below: Path) -> Sighting:
        root = self.roots[name]
        try:
            _require(name, root)
        except DocweirError as error:
            return Sighting(_joined(name, below), Gap(name, str(error)))
        return Sighting(*self._walk.follow(root, name, below.parts))


def spelled(entry: str) -> str:
    """One spelling for `docs`, `./docs` and `docs/`, with `/` on every system."""
    return printable(Path(entry).as_posix())


def located(entry: str, folder: Path) -> Path:
    return folder / os.path.expanduser(entry)


def local_file(path: Path, file_id: str, relative: str, status: os.stat_result) -> File:
    modified = _EPOCH + timedelta(microseconds=status.st_mtime_ns // 1000)
    return File(
        file_id, relative, status.st_size, modified, lambda: path.open("rb"), partial(Blob, path)
    )


def trusted_from(status: os.stat_result) -> int:
    """The time from which any further edit is sure to give the file another version.

    File times move in ticks, so a fresh file is read only once its tick has passed. A server's
    clock may differ from ours: the wait counts from now, and "fresh" is taken widely.
    """
    now = time.time_ns()
    changed = status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns
    if abs(now - changed) > 600 * _SECOND:
        return 0
    return now + (2 * _SECOND if changed % _SECOND == 0 else _SECOND // 50)


def wait_until(moment: int) -> None:
    if (wait := moment - time.time_ns()) > 0:
        time.sleep(min(wait / _SECOND, 2))


def _joined(name: str, below: Path) -> str:
    return prefix_of(name) + printable(below.as_posix()) if below.parts else name


def _below(folder: Path, path: Path) -> Path | None:
    """The way from the folder down to the path. As few of the path's links as may be are
    resolved, since a listing names a linked file by its link."""
    path = Path(os.path.abspath(path))
    if path.is_relative_to(os.path.abspath(folder)):
        return path.relative_to(os.path.abspath(folder))
    real_folder = os.path.realpath(folder)
    for top in (*reversed(path.parents), path):
        resolved = os.path.realpath(top) / path.relative_to(top)
        if resolved.is_relative_to(real_folder):
            return resolved.relative_to(real_folder)
    return None


def _best(sightings: Iterable[Sighting]) -> Sighting | None:
    """One entry of `paths` may pass over what another names outright."""
    return max(sightings, key=lambda one: one.version is not None, default=None)


def _require(name: str, path: Path) -> None:
    try:
        mode = path.stat().st_mode
    except OSError as error:
        raise DocweirError(
            f"cannot open '{name}' ({printable(str(path))}): {error.strerror}. "
            "Mount or restore it, or take it out of `paths`."
        ) from error
    if not (stat.S_ISDIR(mode) or stat.S_ISREG(mode)):
        raise DocweirError(f"'{name}' is neither a folder nor an ordinary file.")
