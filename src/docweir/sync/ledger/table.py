"""What the ledger's tables share."""

import itertools
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

_MOST_VALUES = 1000
_WORTH_A_RANGE = 20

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

    def _none_between(self, query: str, texts: Sequence[str], *before: Any) -> bool:
        """Whether a query that ends in `BETWEEN` finds nothing in the texts' range. That spares a
        look-up for each where they come in order."""
        if len(texts) < _WORTH_A_RANGE:
            return False
        return not self._one(f"{query} ? AND ?", *before, min(texts), max(texts))
