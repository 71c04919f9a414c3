"""The local index that `docweir search` reads."""

from collections.abc import Sequence
from pathlib import Path

from docweir.core.component import Example
from docweir.core.document import Document
from docweir.core.errors import DocweirError
from docweir.core.kinds import Entry, Sink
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

    def start(self) -> None:
        if self.context.state_folder is None:
            raise DocweirError("it needs a state folder, which only a run has")
        self._store = Store(self.file(self.context.state_folder))

    def stop(self) -> None:
        self._store.close()

    def write(self, entries: Sequence[Entry]) -> None:
        self._store.write(entries)

    def delete(self, entries: Sequence[Entry]) -> None:
        self._store.delete(entry.id for entry in entries)

    def count(self, source: str) -> int:
        return self._store.count(source)
