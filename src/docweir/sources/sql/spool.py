"""What a listing has to remember, in a temporary file that goes with the process."""

import sqlite3
from collections.abc import Iterable, Sequence

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA temp_store = FILE;
CREATE TABLE children (parent TEXT, query INTEGER, rank INTEGER, data BLOB);
CREATE INDEX by_parent ON children (parent);
CREATE TABLE due (id TEXT PRIMARY KEY, found INTEGER DEFAULT 0) WITHOUT ROWID;
BEGIN;
"""


class Spool:
    def __init__(self) -> None:
        self._db = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def add_children(self, rows: Iterable[tuple[str, int, int, bytes]]) -> None:
        self._db.executemany("INSERT INTO children VALUES (?, ?, ?, ?)", rows)

    def children_of(self, parent: str) -> list[tuple[int, bytes]]:
        """Each one's query and data: by rank, and within a rank by content."""
        query = "SELECT query, rank, data FROM children WHERE parent = ?"
        return [(number, data) for number, _, data in sorted(self._db.execute(query, (parent,)))]

    def add_due(self, ids: Iterable[str]) -> None:
        self._db.executemany("INSERT OR IGNORE INTO due (id) VALUES (?)", zip(ids))

    def tick_off(self, ids: Sequence[str], *, only_missing: bool) -> set[str]:
        """Those of the ids that are due, which from now on count as found."""
        among = f"id IN ({', '.join('?' * len(ids))})" + " AND NOT found" * only_missing
        due = {found for (found,) in self._db.execute(f"SELECT id FROM due WHERE {among}", ids)}
        if due:
            self._db.execute(f"UPDATE due SET found = 1 WHERE {among}", ids)
        return due

    def any_missing(self) -> bool:
        return self._db.execute("SELECT 1 FROM due WHERE NOT found").fetchone() is not None

    def missing(self) -> Iterable[str]:
        return (found for (found,) in self._db.execute("SELECT id FROM due WHERE NOT found"))
