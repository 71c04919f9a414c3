"""Inserting many rows into SQLite."""

import itertools
import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any

# Few sizes, as each is a statement to prepare.
_ROWS_AT_ONCE = (250, 25, 5, 1)


def insert(
    db: sqlite3.Connection, table: str, names: str, rows: Sequence[Sequence[Any]], upsert: str = ""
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
    select = f"INSERT INTO {table} ({','.join([*shared, *varying])}) SELECT {'?,' * len(shared)}"
    for count in _ROWS_AT_ONCE:
        listed = ",".join([f"({'?,' * (width - 1)}?)"] * count)
        query = f"{select} * FROM (VALUES {listed}) WHERE true {upsert}"
        while (end := start + count * width) <= len(values):
            db.execute(query, [*shared.values(), *values[start:end]])
            start = end


def _quick_to_bind(column: Sequence[Any]) -> Iterable[Any]:
    # sqlite3 looks for an adapter for each `bytes`, and for none for a `bytearray`.
    return map(bytearray, column) if type(column[0]) is bytes and None not in column else column
