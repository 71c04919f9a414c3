"""The source `files`."""

import os
import stat
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from docweir.core.component import Example
from docweir.core.document import Document
from docweir.core.errors import ConfigError, DocumentError, DocweirError, TransientError
from docweir.core.kinds import Gap, Handler, Item, Source
from docweir.core.options import TextList, option
from docweir.core.registry import HandlersByExtension
from docweir.sources.walk import Walk, printable

_EPOCH = datetime.fromtimestamp(0, UTC)
_SECOND = 10**9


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
        walk = Walk(self.include, self.exclude, self.hidden, self.context._own_paths)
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
        for entry in self.paths:
            root = self._locate(entry)
            for way in (os.path.abspath, os.path.realpath):
                if Path(way(file)).is_relative_to(way(root)):
                    return _spelled(str(entry / Path(way(file)).relative_to(way(root))))
        return None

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
