"""The ledger's part for streams: the changes that wait, and the records that they go into."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from docweir.core.values import pack, unpack
from docweir.sync.ledger.schema import STALE
from docweir.sync.ledger.table import KEYS, Table, key_list

AGAIN = "again"
"""An action of the engine's own: process the record as it stands."""


class Change(NamedTuple):
    sequence: int
    id: str
    action: str
    input: bytes | None


class StreamRecord(NamedTuple):
    key: int
    position: int
    done: bool
    input: bytes | None


class Changes(Table):
    def position(self, source: int) -> Any:
        stored = self._one("SELECT position FROM sources WHERE key = ?", source)
        return None if stored is None else unpack(stored)

    def append(
        self,
        source: int,
        item: int,
        changes: Iterable[tuple[str, str, bytes | None]],
        position: Any,
    ) -> None:
        """Ids, actions and inputs. They and the position are committed together, or not at all."""
        self._db.executemany(
            "INSERT INTO changes (item, id, action, input) VALUES (?, ?, ?, ?)",
            ((item, *change) for change in changes),
        )
        self._db.execute("UPDATE sources SET position = ? WHERE key = ?", (pack(position), source))

    def fold(self, item: int, merge: Callable[[bytes, bytes], bytes]) -> None:
        """Leave of each record's waiting changes only what they come to."""
        self._db.execute(
            "DELETE FROM changes WHERE sequence IN (SELECT sequence FROM (SELECT sequence,"
            " max(iif(action IN ('add', 'delete'), sequence, 0)) OVER (PARTITION BY id) AS last"
            " FROM changes WHERE item = ?) WHERE sequence < last)",
            (item,),
        )
        self._db.execute(
            "CREATE TEMP TABLE folding AS SELECT first, sequence FROM (SELECT sequence, action,"
            " first_value(iif(action = 'add', sequence, NULL)) OVER"
            " (PARTITION BY id ORDER BY sequence) AS first FROM changes WHERE item = ?)"
            " WHERE action = 'update' AND first NOTNULL",
            (item,),
        )
        stored = "SELECT input FROM changes WHERE sequence = ?"
        for first, update in self._db.execute("SELECT * FROM folding ORDER BY sequence"):
            merged = merge(self._one(stored, first), self._one(stored, update))
            self._db.execute("UPDATE changes SET input = ? WHERE sequence = ?", (merged, first))
        self._db.execute("DELETE FROM changes WHERE sequence IN (SELECT sequence FROM folding)")
        self._db.execute("DROP TABLE folding")

    def make_all_due(self, item: int) -> None:
        self._db.execute("UPDATE records SET hash = NULL WHERE item = ?", (item,))

    def append_due(self, item: int, run: int, owed: Iterable[int]) -> None:
        """Queue the records that are owed, or were left due by a run before this one."""
        self._db.execute(
            f"INSERT INTO changes (item, id, action) SELECT item, id, '{AGAIN}' FROM records"
            f" WHERE item = ? AND hash IS NULL AND (run < ? OR key IN {KEYS})"
            " AND input IS NOT NULL AND id NOT IN (SELECT id FROM changes WHERE item = ?)"
            " ORDER BY position",
            (item, run, key_list(owed), item),
        )

    def after(self, item: int, sequence: int, limit: int) -> list[tuple[str, int]]:
        query = (
            "SELECT id, sequence FROM changes WHERE item = ? AND sequence > ? ORDER BY 2 LIMIT ?"
        )
        return self._db.execute(query, (item, sequence, limit)).fetchall()

    def load(self, item: int, sequence: int) -> tuple[Change, StreamRecord | None]:
        row = self._db.execute(
            "SELECT c.sequence, c.id, c.action, c.input, r.key, r.position, r.hash NOTNULL, r.input"
            " FROM changes c LEFT JOIN records r ON r.item = ? AND r.id = c.id WHERE sequence = ?",
            (item, sequence),
        ).fetchone()
        return Change(*row[:4]), None if row[4] is None else StreamRecord(*row[4:])

    def forget(self, sequences: Sequence[int]) -> None:
        self._db.execute(f"DELETE FROM changes WHERE sequence IN {KEYS}", (key_list(sequences),))

    def store(self, item: int, record_id: str, record: StreamRecord, run: int) -> None:
        """From here on the record is due, also after a crash."""
        self._db.execute(
            "INSERT INTO records (key, item, id, position, input, run) VALUES (?, ?, ?, ?, ?, ?)"
            " ON CONFLICT (key) DO UPDATE SET position = excluded.position, hash = NULL,"
            " input = excluded.input, run = excluded.run, removal = nullif(removal, 'deleted')",
            (record.key, item, record_id, record.position, record.input, run),
        )

    def delete(self, record: int, run: int) -> None:
        self._db.execute(f"UPDATE claims SET state = {STALE} WHERE record = ?", (record,))
        self._db.execute(
            "UPDATE records SET input = NULL, hash = NULL, removal = 'deleted', held = 0, run = ?"
            " WHERE key = ?",
            (run, record),
        )

    def records(self, item: int) -> int:
        return int(self._one("SELECT count(*) FROM records WHERE item = ? AND hash NOTNULL", item))
