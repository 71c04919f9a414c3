"""What the ledger's tables share."""

import itertools
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

_MOST_VALUES = 1000
_WORTH_A_RANGE = 20
# Few sizes, as each is a statement to prepare.
_ROWS_AT_ONCE = (250, 25, 5, 1)

KEYS = "(SELECT value FROM json_each(?))"
"""Stands for a list of keys that is passed through `key_list`."""


def key_list(keys: Any) -> str:
    return msgspec.json.encode(list(keys)).decode()


class Table:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def _keys(self, table: str) -> Iterator[int]:
        """Fresh keys, given out here so that rows can be inserted many at a time."""
        return itertools.count(self._one(f"SELECT coalesce(max(key), 0) + 1 FROM {table}"))

    def _one(self, query: str, *values: Any) -> Any:
        row = self._db.execute(query, values).fetchone()
        return row[0] if row else None

    def _among(self, query: str, texts: Sequence[str], *before: Any) -> list[Any]:
        """The rows of a query that ends in `IN`. Not through JSON, which cuts a text at a NUL."""
        rows: list[Any] = []
        for start in range(0, len(texts), _MOST_VALUES):
            some = texts[start : start + _MOST_VALUES]
            rows += self._db.execute(f"{query} ({'?,' * (len(some) - 1)}?)", (*before, *some))
        return rows

    def _insert(
        self, table: str, names: str, rows: Sequence[Sequence[Any]], upsert: str = ""
    ) -> None:
        """Three times as fast as `executemany`, whose time goes on binding values and on a call
        for each row. Here a value that all rows share is bound once."""
        if not rows:
            return
        columns = dict(zip(names.split(), zip(*rows, strict=True), strict=True))
        shared = {
            name: column[0]
            for name, column in list(columns.items())[1:]
            if column[0] == column[-1] and column.count(column[0]) == len(rows)
        }
        varying = {name: _quick_to_bind(one) for name, one in columns.items() if name not in shared}
        values = list(itertools.chain.from_iterable(zip(*varying.values(), strict=True)))
        start, width = 0, len(varying)
        select = (
            f"INSERT INTO {table} ({','.join([*shared, *varying])}) SELECT {'?,' * len(shared)}"
        )
        for count in _ROWS_AT_ONCE:
            listed = ",".join([f"({'?,' * (width - 1)}?)"] * count)
            query = f"{select} * FROM (VALUES {listed}) WHERE true {upsert}"
            while (end := start + count * width) <= len(values):
                self._db.execute(query, [*shared.values(), *values[start:end]])
                start = end

    def _none_between(self, query: str, texts: Sequence[str], *before: Any) -> bool:
        """Whether a query that ends in `BETWEEN` finds nothing in the texts' range. That spares a
        look-up for each where they come in order."""
        if len(texts) < _WORTH_A_RANGE:
            return False
        return not self._one(f"{query} ? AND ?", *before, min(texts), max(texts))


def _quick_to_bind(column: Sequence[Any]) -> Iterable[Any]:
    # sqlite3 looks for an adapter for each `bytes`, and for none for a `bytearray`.
    return map(bytearray, column) if type(column[0]) is bytes and None not in column else column
