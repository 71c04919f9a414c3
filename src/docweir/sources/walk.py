"""Walking a local folder: which files count, and which parts could not be seen."""

import errno
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from docweir.core.kinds import Gap

Found = tuple[str, str, os.stat_result]
"""A file's id, path and status."""

_Identity = tuple[int, int]

_LITTER_PREFIXES = ("~$", ".~lock.", ".#")
_LITTER_NAMES = ("thumbs.db", "desktop.ini", ".ds_store")
_NOT_THERE = (errno.ENOENT, errno.ELOOP, errno.ENOTDIR)


def printable(name: str) -> str:
    """A file name as text. Each byte that is not UTF-8 becomes `\\xNN`, so ids stay distinct."""
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")


class Walk:
    def __init__(
        self, include: Sequence[str], exclude: Sequence[str], hidden: bool, own: Sequence[Path]
    ) -> None:
        self._included = _matcher(include) if include else None
        self._excluded = _matcher(exclude) if exclude else None
        self._hidden = hidden
        self._own = [path.resolve() for path in own]
        self._own_names = {path.name for path in (*own, *self._own)}

    def files(self, root: Path, name: str) -> Iterator[Found | Gap]:
        """The files at or below `root`, whose id is `name`, in the order of their names."""
        status = root.stat()
        if not stat.S_ISDIR(status.st_mode):
            if self._wanted(printable(root.name), name):
                yield name, str(root), status
            return
        prefix = "" if name == "." else name.rstrip("/") + "/"
        folders: list[tuple[str, str, tuple[_Identity, ...]]] = [
            (str(root), "", ((status.st_dev, status.st_ino),))
        ]
        while folders:
            folder, below, ancestors = folders.pop()
            try:
                with os.scandir(folder) as listing:
                    entries = sorted(listing, key=lambda entry: entry.name)
            except OSError as error:
                yield Gap(prefix + below, f"the folder cannot be listed: {error.strerror}")
                continue
            inner = []
            for entry in filter(self._counts, entries):
                relative = below + printable(entry.name)
                try:
                    # A folder's listing has no inode numbers on Windows, and loops need them.
                    status = os.stat(entry.path) if entry.is_dir() else entry.stat()
                except OSError as error:
                    if error.errno not in _NOT_THERE:
                        yield Gap(prefix + relative, f"cannot be examined: {error.strerror}")
                    continue
                if not self._hidden and _is_marked_hidden(status):
                    continue
                if stat.S_ISREG(status.st_mode):
                    if self._wanted(relative, prefix + relative):
                        yield prefix + relative, entry.path, status
                elif stat.S_ISDIR(status.st_mode) and self._enters(relative, prefix + relative):
                    identity = (status.st_dev, status.st_ino)
                    if identity not in ancestors or not status.st_ino:
                        inner.append((entry.path, relative + "/", (*ancestors, identity)))
            folders += reversed(inner)

    def _counts(self, entry: os.DirEntry[str]) -> bool:
        name = entry.name
        if name.startswith(".") and (not self._hidden or name == ".docweir"):
            return False
        if name.startswith(_LITTER_PREFIXES) or name.lower() in _LITTER_NAMES:
            return False
        if name.startswith("~") and name.lower().endswith(".tmp"):
            return False
        if name in self._own_names or entry.is_symlink():
            target = Path(os.path.realpath(entry.path))
            return not any(target.is_relative_to(own) for own in self._own)
        return True

    def _wanted(self, relative: str, file_id: str) -> bool:
        if self._excluded and self._excluded(relative, file_id):
            return False
        return self._included is None or self._included(relative, file_id)

    def _enters(self, relative: str, folder_id: str) -> bool:
        return not (self._excluded and self._excluded(relative + "/", folder_id + "/"))


def _is_marked_hidden(status: os.stat_result) -> bool:
    on_windows = getattr(status, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN
    return bool(on_windows or getattr(status, "st_flags", 0) & stat.UF_HIDDEN)


def _matcher(patterns: Sequence[str]) -> Callable[[str, str], bool]:
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.IGNORECASE | glob.FORCEUNIX

    def compiled(some: list[str]) -> Callable[[str], bool]:
        # A pattern that fits a folder takes in all that is below it.
        whole = [form for p in some for form in (p, p.rstrip("/") + "/**/*")]
        return glob.compile(whole, flags=flags).match if whole else lambda path: False

    plain = [pattern.removeprefix("./") for pattern in patterns]
    below = compiled([p if "/" in p.rstrip("/") else f"**/{p}" for p in plain])
    # Folders above the root are not the source's: `**/drafts/**` must not fit `/drafts/docs/a`.
    by_id = compiled([p for p in plain if "/" in p.rstrip("/") and not p.startswith("*")])
    return lambda relative, whole_id: below(relative) or by_id(whole_id)
