"""The sinks of Lucille's Nop and CSV indexers."""

import csv
import io
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

from docweir.core.document import Document
from docweir.core.kinds import Entry, Sink
from docweir.core.options import TextList, option
from docweir.core.values import MISSING
from docweir.dialects.lucille.base import LUCILLE
from docweir.dialects.lucille.values import text_of, value_of

_begun_in_this_watch: set[Path] = set()


@LUCILLE.offers("discard")
class Discard(Sink):
    """Accept every document, and keep none."""

    def encode(self, doc: Document) -> bytes:
        return b"{}"

    def write(self, entries: Sequence[Entry]) -> None:
        pass

    def delete(self, entries: Sequence[Entry]) -> None:
        pass

    def _delete_matching(self, entries: Sequence[Entry]) -> None:
        pass


@LUCILLE.offers("csv")
class LucilleCsv(Sink):
    """Write a row for each document of a run as it comes, with every cell quoted."""

    path: Path = option(..., "The file. Missing folders are made.")
    columns: TextList = option(..., "The fields to write, in order.", min_length=1)
    header: bool = option(True, "Begin each run with the names of the columns.")
    append: bool = option(False, "Keep what the file has.")

    def encode(self, doc: Document) -> bytes:
        get, cells = doc.fields.get, []
        for name in self.columns:
            if type(value := get(name)) is not str:
                value = value_of(doc, name)
            cells.append(f'"{value}"' if type(value) is str and '"' not in value else _cell(value))
        return _line(cells)

    def decode(self, data: bytes) -> dict[str, Any]:
        cells = next(csv.reader(io.StringIO(data.decode(), newline="")))
        return dict(zip(self.columns, cells, strict=False))

    def write(self, entries: Sequence[Entry]) -> None:
        self._file.write(b"".join([entry.data for entry in entries]))
        self._make_durable()

    def delete(self, entries: Sequence[Entry]) -> None:
        """A row that has been written stays."""

    def after_run(self, run_id: str) -> None:
        if not self.context.read_only:
            self._make_durable()

    def stop(self) -> None:
        if file := vars(self).pop("_file", None):
            file.close()

    def _make_durable(self) -> None:
        self._file.flush()
        if self.path.is_file():  # a pipe cannot be synced
            os.fsync(self._file.fileno())

    @cached_property
    def _file(self) -> BinaryIO:
        """Opened at the first row, so that a run that cannot start leaves the old file."""
        # A watch is one long run to its user, and a stream does not give its rows again.
        goes_on = self.context._watching and self.path in _begun_in_this_watch
        self.path.parent.mkdir(parents=True, exist_ok=True)
        file = self.path.open("ab" if self.append or goes_on else "wb")
        if self.context._watching:
            _begun_in_this_watch.add(self.path)
        if self.header and not goes_on:
            file.write(_line(list(map(_quoted, self.columns))))
        return file


def _line(cells: list[str]) -> bytes:
    return f"{','.join(cells)}\n".encode(errors="replace")


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _cell(value: Any) -> str:
    if value is MISSING or value is None:
        return ""
    if isinstance(value, list):
        try:
            return _quoted(f"[{', '.join(value)}]")
        except TypeError:  # not all are texts
            texts = ("null" if text is None else text for text in map(text_of, value))
            return _quoted(f"[{', '.join(texts)}]")
    return _quoted(text_of(value) or "")
