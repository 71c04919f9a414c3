"""The source `files`."""

import os
import stat
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from docweir.core.component import Example
from docweir.core.document import Document
from docweir.core.errors import ConfigError, DocumentError, DocweirError, TransientError
from docweir.core.kinds import Gap, Handler, Item, Source
from docweir.core.options import TextList, option
from docweir.core.registry import HandlersByExtension
from docweir.sources.walk import Outcome, Walk, printable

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
        return _version(self.outcome) if isinstance(self.outcome, os.stat_result) else None


class Files(Source):
    """Read local folders and files.

    A file is one record with a blob, or the records that the handler for its extension finds in
    it. Its id is its path as the config names it. Hidden files, the lock and temporary files of
    office programs, links that loop, and docweir's own config, state and output are passed over.
    """

    paths: TextList = option(..., "Folders or files.", min_length=1, fingerprint=False)
    include: TextList = option(
        [],
        "Read only the files that fit one of these patterns, in any letter case. `*.pdf` fits a "
        "name at any depth. One with a slash, such as `hr/**`, fits the path below the folder, or "
        "the id.",
        fingerprint=False,
    )
    exclude: TextList = option(
        [], "Pass over the files and folders that fit one of these patterns.", fingerprint=False
    )
    hidden: bool = option(False, "Read hidden files and folders too.", fingerprint=False)
    handlers: HandlersByExtension = option(
        {},
        "For each extension, the options of the handler that splits such files into records. "
        "`use` names the handler, where the extension does not.",
    )

    _examples = (
        Example(
            "files:\n  paths: [docs]\n  exclude: ['**/drafts/**']\n"
            "  handlers:\n    csv: {id_field: sku}\n    log: {use: jsonl}"
        ),
    )

    def check(self) -> None:
        for path in self.paths:
            if "://" in path or not path or "\0" in path:
                raise ConfigError(
                    "each of 'paths' should be a local folder or file.", option="paths"
                )

    def items(self) -> Iterator[Item | Gap]:
        roots = [(_spelled(entry), self._locate(entry)) for entry in self.paths]
        for name, path in roots:
            _require(name, path)
        walk = self._walk()
        for name, path in roots:
            for found in walk.files(path, name):
                if isinstance(found, Gap):
                    yield found
                    continue
                file_id, file, status = found
                data = (os.fsencode(file), _trusted_from(status))
                yield Item(file_id, _version(status), data, name)

    def read(self, item: Item) -> Iterator[Document | DocumentError]:
        file, trusted_from = item.data
        if (wait := trusted_from - time.time_ns()) > 0:
            time.sleep(min(wait / _SECOND, 2))
        return self.records(Path(os.fsdecode(file)), item.id)

    def records(self, file: Path, file_id: str) -> Iterator[Document | DocumentError]:
        if handler := self._handler_for(file.name):
            return _rows(handler, file, file_id)
        status = file.stat()
        modified = _EPOCH + timedelta(microseconds=status.st_mtime_ns // 1000)
        fields = {"path": file_id, "size": status.st_size, "modified": modified}
        return iter([Document(file_id, fields, file)])

    def id_of(self, file: Path) -> str | None:
        """The id that a listing would give the file, or None if it is under none of `paths`."""
        for entry, below in self._entries_above(file):
            return _spelled(str(entry / below))
        return None

    def _sight(self, path: Path) -> Sighting | None:
        """What a listing would make of the path now. None if it is under none of `paths`."""
        return _best(self._follow(entry, below) for entry, below in self._entries_above(path))

    def _sight_id(self, file_id: str) -> Sighting | None:
        """The same for an item's id. None if no entry of `paths` gives such ids."""
        return _best(
            self._follow(entry, Path(file_id).relative_to(name))
            for entry in self.paths
            if Path(file_id).is_relative_to(name := _spelled(entry))
        )

    def _roots_under(self, folder: Path) -> list[str]:
        """The ids of the entries of `paths` that lie in the folder."""
        return [_spelled(entry) for entry in self.paths if _below(folder, self._locate(entry))]

    def _entries_above(self, path: Path) -> Iterator[tuple[str, Path]]:
        for entry in self.paths:
            if below := _below(self._locate(entry), path):
                yield entry, below

    def _follow(self, entry: str, below: Path) -> Sighting:
        name, root = _spelled(entry), self._locate(entry)
        try:
            _require(name, root)
        except DocweirError as error:
            return Sighting(_spelled(str(entry / below)), Gap(name, str(error)))
        return Sighting(*self._walk().follow(root, name, below.parts))

    def _walk(self) -> Walk:
        return Walk(self.include, self.exclude, self.hidden, self.context._own_paths)

    def _groups(self) -> list[str]:
        return list(map(_spelled, self.paths))

    def _watched_paths(self) -> list[Path]:
        return [self._locate(entry) for entry in self.paths]

    def _locate(self, entry: str) -> Path:
        return self.context.folder / os.path.expanduser(entry)

    def _handler_for(self, name: str) -> Handler | None:
        endings = [end for end in self.handlers if name.lower().endswith(f".{end}")]
        return self.handlers[max(endings, key=len)] if endings else None


def _spelled(entry: str) -> str:
    """One spelling for `docs`, `./docs` and `docs/`, with `/` on every system."""
    return printable(Path(entry).as_posix())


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


def _version(status: os.stat_result) -> str:
    # The change time shows an edit whose modification time was put back; the inode, a swap.
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def _trusted_from(status: os.stat_result) -> int:
    """The time from which any further edit is sure to give the file another version.

    File times move in ticks, so a fresh file is read only once its tick has passed. A server's
    clock may differ from ours: the wait counts from now, and "fresh" is taken widely.
    """
    now = time.time_ns()
    changed = status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns
    if abs(now - changed) > 600 * _SECOND:
        return 0
    return now + (2 * _SECOND if changed % _SECOND == 0 else _SECOND // 50)


def _rows(handler: Handler, file: Path, file_id: str) -> Iterator[Document | DocumentError]:
    prefix = handler.id_prefix
    before = _version(file.stat())
    with file.open("rb") as stream:
        for row in handler.read(stream, file_id):
            if isinstance(row, Document):
                row.fields.setdefault("path", file_id)
                if prefix:
                    row.id = f"{prefix}{row.id}"
            yield row
    # Rows missing from a file that was being written have not been deleted.
    if _version(file.stat()) != before:
        raise TransientError("the file changed while it was being read")
