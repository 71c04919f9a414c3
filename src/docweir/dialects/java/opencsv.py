"""CSV as opencsv's CSVParser reads it."""

import csv
import re
from collections.abc import Iterable, Iterator

from docweir.core.errors import DocumentError
from docweir.dialects.java.strings import is_blank


def rows(
    lines: Iterable[str], separator: str = ",", quote: str | None = '"', escape: str | None = "\\"
) -> Iterator[list[str]]:
    """The cells of each record. An empty line is one empty cell.

    `lines` are as a file opened with `newline=""` gives them. A quote that is never closed raises
    DocumentError.
    """
    # No line holds a line feed once its end is cut off.
    quote, escape = quote or "\n", escape or "\n"
    parser, rest = _Parser(separator, quote, escape), iter(lines)
    for whole in rest:
        line = whole.rstrip("\r\n")
        if escape in line:
            yield parser.record(line, rest)
        elif quote not in line:
            yield line.split(separator)
        else:
            if len(parts := line.split(quote, 3)) == 3:
                cells, after = parts[0].split(separator), parts[2].split(separator)
                if not (cells[-1] or after[0]):
                    cells[-1] = parts[1]
                    cells += after[1:]
                    yield cells
                    continue
            yield parser.well_formed(line) or parser.record(line, rest)


class _Parser:
    def __init__(self, separator: str, quote: str, escape: str) -> None:
        self._separator, self._quote, self._escape = separator, quote, escape
        self._special = (separator, quote, escape)
        s, q, e = map(re.escape, self._special)
        self._piece = re.compile(f"[^{s}{q}{e}]+|.", re.DOTALL)
        cell = f"(?:{q}[^{q}]*+(?:{q}{q}[^{q}]*+)*+{q}|[^{q}{s}]*+)"
        self._is_well_formed = re.compile(f"{cell}(?:{s}{cell})*+").fullmatch

    def well_formed(self, line: str) -> list[str] | None:
        """The cells of a line without escapes, if Python's reader is sure to agree on them."""
        if len(line) < csv.field_size_limit() and self._is_well_formed(line):
            return next(csv.reader((line,), delimiter=self._separator, quotechar=self._quote))
        return None

    def record(self, line: str, rest: Iterator[str]) -> list[str]:
        """The record that starts with this line, and may go on in the rest."""
        cells: list[str] = []
        cell: list[str] = []
        in_quotes = in_cell = False
        while True:
            at = 0
            while found := self._piece.match(line, at):
                piece, at = found[0], found.end()
                following = line[at : at + 1]
                if piece == self._escape:
                    in_cell = True
                    if following in self._special:
                        cell.append(following)
                        at += 1
                elif piece == self._quote:
                    if (in_quotes or in_cell) and following == piece:
                        cell.append(piece)
                        at += 1
                    else:
                        in_quotes = not in_quotes
                        self._keep_inner_quote(line, at, cell)
                    in_cell = not in_cell
                elif piece == self._separator and not in_quotes:
                    cells.append("".join(cell))
                    cell, in_cell = [], False
                else:
                    cell.append(piece)
                    in_cell = True
            if not in_quotes:
                return [*cells, "".join(cell)]
            if (more := next(rest, None)) is None:
                raise DocumentError("a quote is never closed, so the rest of the file is lost")
            cell.append("\n")
            line = more.rstrip("\r\n")

    def _keep_inner_quote(self, line: str, after: int, cell: list[str]) -> None:
        """A quote in the middle of a cell stays, except among a line's first three characters."""
        if 3 < after < len(line) and self._separator not in (line[after - 2], line[after]):
            if cell and all(map(is_blank, cell)):
                cell.clear()
            else:
                cell.append(self._quote)
