"""The local index that `docweir search` reads."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from docweir.core.component import Example
from docweir.core.document import Document
from docweir.core.errors import DocweirError
from docweir.core.kinds import Entry, Refusals, Sink
from docweir.index import content
from docweir.index.store import Store


class Embedded(Sink):
    """Keep a full-text index in a local file, for `docweir search` and `docweir export`.

    This is the default sink, and needs no server. The file is `index.db` in the state folder.
    It can be searched during a run. If it is deleted, the next run builds it again.
    """

    _examples = (Example(config="embedded"),)

    @staticmethod
    def file(state_folder: Path) -> Path:
        return state_folder / "index.db"

    def encode(self, doc: Document) -> bytes:
        return content.encode(doc)

    def decode(self, data: bytes) -> dict[str, Any]:
        return content.document_fields(data)

    def start(self) -> None:
        if self.context.state_folder is None:
            raise DocweirError("it needs a state folder, which only a run has")
        file = self.file(self.context.state_folder)
        read_only = self.context.read_only
        self._is_absent = read_only and not (file.exists() and file.stat().st_size)
        if not self._is_absent:
            self._store = Store(file, read_only=read_only)

    def stop(self) -> None:
        if not self._is_absent:
            self._store.close()

    def write(self, entries: Sequence[Entry]) -> None:
        self._store.write(entries)

    def delete(self, entries: Sequence[Entry]) -> None:
        self._store.delete(entry.id for entry in entries)

    def patch(self, entries: Sequence[Entry]) -> Refusals:
        return self._store.patch(entries)

    def documents(self, job: str) -> Iterable[Entry]:
        return () if self._is_absent else self._store.entries(f"{job}/")

    def count(self, source: str) -> int:
        return 0 if self._is_absent else self._store.count(source)
