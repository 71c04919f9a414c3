"""A feed of changes in a JSON Lines file."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from docweir.core.component import Example
from docweir.core.document import Document, claim_name
from docweir.core.errors import DocweirError
from docweir.core.kinds import Entry, Sink
from docweir.core.options import option
from docweir.core.values import to_json

_BLOCK = 64 * 1024


class JsonLines(Sink):
    """Append a line of JSON to a file for each document that is written or deleted.

    A line is `{"action": "add", "id": ..., other fields}` or `{"action": "delete", "id": ...}`.
    A document's own field `action` is kept as `source_action`. The last line for an id is the
    one that holds; after a crash a line may come twice. A missing or empty file is filled again.
    """

    path: Path = option(..., "The file to append to. Missing folders are made.")

    _examples = (Example(config="jsonl: {path: out.jsonl}"),)

    def encode(self, doc: Document) -> bytes:
        line = {"action": "add", **doc.to_dict()}
        if line["action"] != "add":
            claim_name(line, "action", "add")
        return to_json(line)

    def start(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        is_new = not self.path.exists()
        if self.path.is_file():
            with self.path.open("r+b") as file:
                self._cut_torn_line(file)
        # Unbuffered, so that nothing of a failed append is left to come out later.
        self._file = self.path.open("ab", buffering=0)
        status = os.fstat(self._file.fileno())
        # A device or a pipe cannot be synced or cut, and its size says nothing.
        self._is_regular = stat.S_ISREG(status.st_mode)
        self._began_empty = self._is_regular and status.st_size == 0
        if is_new:
            _sync_folder(self.path.parent)

    def stop(self) -> None:
        self._file.close()

    def write(self, entries: Sequence[Entry]) -> None:
        self._append([entry.data for entry in entries])

    def delete(self, entries: Sequence[Entry]) -> None:
        self._append([to_json({"action": "delete", "id": entry.id}) for entry in entries])

    def count(self, source: str) -> int | None:
        return 0 if self._began_empty else None

    def _append(self, lines: list[bytes]) -> None:
        descriptor = self._file.fileno()
        size_before = os.fstat(descriptor).st_size
        rest = memoryview(b"\n".join([*lines, b""]))
        try:
            while rest:
                rest = rest[os.write(descriptor, rest) :]
            if self._is_regular:
                os.fsync(descriptor)
        except OSError as error:
            # If this fails too, the next start cuts the torn line off.
            with suppress(OSError):
                self._file.truncate(size_before)
            raise DocweirError(
                f"{self.path} cannot be written: {error.strerror}. Mend that and run again; "
                "the changes are still due."
            ) from error

    def _cut_torn_line(self, file: BinaryIO) -> None:
        size = end = file.seek(0, os.SEEK_END)
        while end:
            start = file.seek(max(0, end - _BLOCK))
            end = start + file.read(end - start).rfind(b"\n") + 1
            if end > start:
                break
        if end < size:
            self.log.warning(
                "cut an unfinished last line of %d bytes off %s", size - end, self.path
            )
            file.truncate(end)


def _sync_folder(folder: Path) -> None:
    """Make a new file's name durable. Windows and some network drives have no way to."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
