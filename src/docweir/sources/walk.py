"""Walking a local folder: which files count, and which parts could not be seen."""

import errno
import os
import stat
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from docweir.core.kinds import Gap

Found = tuple[str, str, os.stat_result]
"""A file's id, path and status."""

Rule = Literal["exclude", "include", "hidden", "temporary", "own", "loop", "dangling", "special"]
"""Why a file or folder is passed over."""


class Exclusion(NamedTuple):
    rule: Rule
    at: str
    """The id of what the rule applies to, which may be a folder above. A folder's ends in `/`."""
    patterns: tuple[str, ...]
    """Those of `exclude` that fit, or those of `include`, of which none does."""


Outcome = os.stat_result | Exclusion | Gap | None
"""The status of a path that is listed, or why it is not. None if there is no such path."""

_Ancestors = Sequence[tuple[int, int]]

_LITTER_PREFIXES = ("~$", ".~lock.", ".#")
_LITTER_NAMES = ("thumbs.db", "desktop.ini", ".ds_store")
_NOT_THERE: dict[int | None, Rule] = {
    errno.ENOENT: "dangling",
    errno.ENOTDIR: "dangling",
    errno.ELOOP: "loop",
}


def printable(name: str) -> str:
    """A file name as text. Each byte that is not UTF-8 becomes `\\xNN`, so ids stay distinct."""
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")


class Walk:
    def __init__(
        self, include: Sequence[str], exclude: Sequence[str], hidden: bool, own: Sequence[Path]
    ) -> None:
        self._include, self._exclude = include, exclude
        self._included = _matcher(include) if include else None
        self._excluded = _matcher(exclude) if exclude else None
        self._hidden = hidden
        self._own = [path.resolve() for path in own]
        self._own_names = {path.name for path in (*own, *self._own)}

    def files(self, root: Path, name: str) -> Iterator[Found | Gap]:
        """The files at or below `root`, whose id is `name`, in the order of their names."""
        status = root.stat()
        if not stat.S_ISDIR(status.st_mode):
            if not self._rule_for_file(printable(root.name), name):
                yield name, str(root), status
            return
        prefix = prefix_of(name)
        folders: list[tuple[str, str, _Ancestors]] = [(str(root), "", (_identity(status),))]
        while folders:
            folder, below, ancestors = folders.pop()
            try:
                with os.scandir(folder) as listing:
                    entries = sorted(listing, key=lambda entry: entry.name)
            except OSError as error:
                yield _unlistable(prefix + below, error)
                continue
            inner = []
            for entry in entries:
                relative = below + printable(entry.name)
                verdict = self._judge(entry, relative, prefix + relative, ancestors)
                if isinstance(verdict, str):
                    continue
                if isinstance(verdict, Gap):
                    yield verdict
                elif stat.S_ISREG(verdict.st_mode):
                    yield prefix + relative, entry.path, verdict
                else:
                    inner.append((entry.path, relative + "/", (*ancestors, _identity(verdict))))
            folders += reversed(inner)

    def follow(self, root: Path, name: str, steps: Sequence[str]) -> tuple[str, Outcome]:
        """The id of the path that `steps` lead to from `root`, and what `files` makes of it."""
        prefix = prefix_of(name)
        whole_id = prefix + printable("/".join(steps)) if steps else name
        status = root.stat()
        if not stat.S_ISDIR(status.st_mode):
            if steps:
                return whole_id, None
            rule = self._rule_for_file(printable(root.name), name)
            return name, self._exclusion(rule, printable(root.name), name) if rule else status
        folder, below, ancestors = str(root), "", [_identity(status)]
        for depth, step in enumerate(steps, start=1):
            try:
                entry = _entry_named(folder, step) if stat.S_ISDIR(status.st_mode) else None
            except OSError as error:
                return whole_id, _unlistable(prefix + below, error)
            if entry is None:
                return whole_id, None
            relative = below + printable(entry.name)
            whole_id = "/".join([prefix + relative, *map(printable, steps[depth:])])
            verdict = self._judge(entry, relative, prefix + relative, ancestors)
            if isinstance(verdict, Gap):
                return whole_id, verdict
            if isinstance(verdict, str):
                end = "/" if os.path.isdir(entry.path) else ""
                return whole_id, self._exclusion(verdict, relative + end, prefix + relative + end)
            folder, below, status = entry.path, relative + "/", verdict
            ancestors.append(_identity(status))
        if stat.S_ISDIR(status.st_mode):
            try:
                os.scandir(folder).close()
            except OSError as error:
                return whole_id, _unlistable(prefix + below, error)
        return whole_id, status

    def _judge(
        self, entry: os.DirEntry[str], relative: str, entry_id: str, ancestors: _Ancestors
    ) -> os.stat_result | Gap | Rule:
        """The status of a file to read or a folder to enter, or else why it is neither."""
        if rule := self._rule_for_name(entry):
            return rule
        try:
            # A folder's listing has no inode numbers on Windows, and loops need them.
            status = os.stat(entry.path) if entry.is_dir() else entry.stat()
        except OSError as error:
            return _NOT_THERE.get(error.errno) or Gap(
                entry_id, f"cannot be examined: {error.strerror}"
            )
        if not self._hidden and _is_marked_hidden(status):
            return "hidden"
        if stat.S_ISREG(status.st_mode):
            return self._rule_for_file(relative, entry_id) or status
        if not stat.S_ISDIR(status.st_mode):
            return "special"
        if self._excluded and self._excluded(relative + "/", entry_id + "/"):
            return "exclude"
        return "loop" if status.st_ino and _identity(status) in ancestors else status

    def _rule_for_name(self, entry: os.DirEntry[str]) -> Rule | None:
        name = entry.name
        if name == ".docweir":
            return "own"
        if name.startswith(_LITTER_PREFIXES) or name.lower() in _LITTER_NAMES:
            return "temporary"
        if name.startswith("~") and name.lower().endswith(".tmp"):
            return "temporary"
        if name in self._own_names or entry.is_symlink():
            target = Path(os.path.realpath(entry.path))
            if any(target.is_relative_to(own) for own in self._own):
                return "own"
        return "hidden" if name.startswith(".") and not self._hidden else None

    def _rule_for_file(self, relative: str, file_id: str) -> Rule | None:
        if self._excluded and self._excluded(relative, file_id):
            return "exclude"
        return "include" if self._included and not self._included(relative, file_id) else None

    def _exclusion(self, rule: Rule, relative: str, entry_id: str) -> Exclusion:
        fitting = (pattern for pattern in self._exclude if _matcher([pattern])(relative, entry_id))
        patterns = {"include": self._include, "exclude": fitting}.get(rule, ())
        return Exclusion(rule, entry_id, tuple(patterns))


def prefix_of(folder_id: str) -> str:
    """What the ids of the files in a folder start with."""
    return "" if folder_id == "." else folder_id.rstrip("/") + "/"


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _unlistable(prefix: str, error: OSError) -> Gap:
    return Gap(prefix, f"the folder cannot be listed: {error.strerror}")


def _entry_named(folder: str, name: str) -> os.DirEntry[str] | None:
    """The entry of that name, or of that id, or one that the file system takes for the same."""
    alike, folded = None, _folded(name)
    with os.scandir(folder) as listing:
        for entry in listing:
            if name in (entry.name, printable(entry.name)):
                return entry
            if _folded(entry.name) == folded:
                alike = entry
    return alike if os.path.lexists(os.path.join(folder, name)) else None


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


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
