"""The ledger's records, and the removals that wait in them."""

import itertools
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import Final

import msgspec

from docweir.core.bulk_insert import insert
from docweir.sync.ledger.schema import STALE
from docweir.sync.ledger.table import KEYS, Table, key_list

STANDS: Final = "stands"
"""In place of a removal: the record has failed, so if it last gave nothing, that still holds."""

_NEXT_REMOVAL = (
    f"iif(excluded.removal = '{STANDS}', iif(removal = 'empty', removal, NULL), excluded.removal)"
)
_DEPARTURES_KEPT = 100_000

# CROSS JOIN fixes the order, so that the few leaving records are found by their own index.
_LEAVING = (
    "records r INDEXED BY records_leaving CROSS JOIN items i ON i.key = r.item"
    " WHERE r.removal IS NOT NULL AND i.source = :source"
)
_HAS_DOCUMENTS = f"EXISTS (SELECT 1 FROM claims WHERE record = r.key AND state != {STALE})"
# A document that has moved to a record that stays is no loss.
_LOSES_DOCUMENTS = f"""EXISTS (
    SELECT 1 FROM claims own WHERE own.record = r.key AND own.state != {STALE} AND NOT EXISTS (
        SELECT 1 FROM claims other CROSS JOIN records heir ON heir.key = other.record
        WHERE other.id = own.id AND other.place = own.place AND other.state != {STALE}
        AND heir.removal IS NULL))"""


class StoredRecord(msgspec.Struct, gc=False):
    key: int
    position: int
    hash: bytes | None


class Records(Table):
    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        # Not a key that has been used and freed, or the record would pass for an old one.
        settled = self._one("SELECT coalesce(max(settled), 0) FROM sources")
        self.new_keys = itertools.count(max(next(self._keys("records")), settled))

    def find(self, item: int, ids: Sequence[str]) -> dict[str, StoredRecord]:
        if self._none_between("SELECT 1 FROM records WHERE item = ? AND id BETWEEN", ids, item):
            return {}
        query = "SELECT id, key, position, hash FROM records WHERE item = ? AND id IN"
        rows = self._among(query, ids, item)
        return {id_: StoredRecord(key, position, hash_) for id_, key, position, hash_ in rows}

    def keys_of(self, item: int) -> Iterator[tuple[int]]:
        return self._db.execute("SELECT key FROM records WHERE item = ?", (item,))

    def count_of(self, item: int) -> int:
        return int(self._one("SELECT count(*) FROM records WHERE item = ?", item))

    def id_of(self, key: int) -> str:
        return str(self._one("SELECT id FROM records WHERE key = ?", key))

    def put(self, rows: Sequence[tuple[int, int, str, int, bytes | None, str | None, int]]) -> None:
        """Rows of key, item, id, position, hash, removal (STANDS only if it is known) and run."""
        insert(
            self._db,
            "records",
            "key item id position hash removal run",
            rows,
            "ON CONFLICT (key) DO UPDATE"
            " SET position = excluded.position, hash = excluded.hash, run = excluded.run,"
            f" removal = {_NEXT_REMOVAL}, held = held AND {_NEXT_REMOVAL} IS NOT NULL",
        )

    def move(self, rows: Iterable[tuple[int, int]]) -> None:
        """Rows of position and key."""
        self._db.executemany("UPDATE records SET position = ? WHERE key = ?", rows)

    def make_due(self, keys: Iterable[int]) -> None:
        """Have these records processed again, even if their items look unchanged."""
        listed = (key_list(keys),)
        self._db.execute(f"UPDATE records SET hash = NULL WHERE key IN {KEYS}", listed)
        self._db.execute(
            "UPDATE items SET version = NULL"
            f" WHERE key IN (SELECT item FROM records WHERE key IN {KEYS})",
            listed,
        )

    def mark_vanished(self, keys: Iterable[int]) -> None:
        # Without its hash, a record that returns is processed, which takes the mark off.
        self._db.executemany(
            "UPDATE records SET removal = 'vanished', hash = NULL WHERE key = ?",
            ((key,) for key in keys),
        )

    def spare_vanished(self, item: int) -> None:
        """The item was not read whole, so it is no longer known what it lacks."""
        self._db.execute(
            "UPDATE records INDEXED BY records_leaving SET removal = NULL, held = 0"
            " WHERE item = ? AND removal = 'vanished'",
            (item,),
        )

    def mark_unlisted(self, source: int, items: Iterable[int]) -> None:
        """Mark the records of just these items, and so unmark those whose items have returned."""
        listed = {"source": source, "items": key_list(items)}
        gone = "(SELECT value FROM json_each(:items))"
        self._db.execute(
            f"UPDATE records SET removal = NULL, held = 0 WHERE key IN"
            f" (SELECT r.key FROM {_LEAVING} AND r.removal = 'unlisted' AND r.item NOT IN {gone})",
            listed,
        )
        # One that was leaving for another reason has to be looked at again if its item returns.
        marked = self._db.execute(
            f"SELECT r.key FROM {_LEAVING} AND r.removal != 'unlisted' AND r.item IN {gone}", listed
        )
        self.make_due(key for (key,) in marked.fetchall())
        self._db.execute(
            "UPDATE records SET removal = 'unlisted'"
            f" WHERE item IN {gone} AND removal IS NOT 'unlisted'",
            listed,
        )

    def losses(self, source: int, first_new_key: int) -> dict[str, int]:
        """By group, how many records from before this run would take documents out of the index."""
        query = (
            f"SELECT i.grouping, count(*) FROM {_LEAVING} AND r.key < :new AND {_LOSES_DOCUMENTS}"
            " GROUP BY 1"
        )
        return dict(self._db.execute(query, {"source": source, "new": first_new_key}))

    def census(self, source: int, first_new_key: int) -> dict[str, tuple[int, int]]:
        """By group, how many records with documents there were, and how many are staying.

        Those that a run added and then broke off do not count as having been there.
        """
        settled = self._one("SELECT settled FROM sources WHERE key = ?", source)
        rows = self._db.execute(
            "SELECT i.grouping, sum(r.key < iif(r.removal IS NULL, :settled, :new)),"
            " sum(r.removal IS NULL)"
            " FROM items i CROSS JOIN records r ON r.item = i.key"
            f" WHERE i.source = :source AND {_HAS_DOCUMENTS} GROUP BY 1",
            {"source": source, "new": first_new_key, "settled": settled or first_new_key},
        )
        return {group: (before, staying) for group, before, staying in rows}

    def mark_settled(self, source: int) -> None:
        query = "UPDATE sources SET settled = ? WHERE key = ?"
        self._db.execute(query, (next(self.new_keys), source))

    def hold(self, source: int, group: str) -> None:
        self._db.execute(
            f"UPDATE records SET held = 1 WHERE key IN (SELECT r.key FROM {_LEAVING}"
            f" AND i.grouping = :group AND NOT r.held AND {_LOSES_DOCUMENTS})",
            {"source": source, "group": group},
        )

    def release(self, source: int, *, all_of_them: bool) -> None:
        """End the holds, or only those whose documents have turned up in other records."""
        self._db.execute(
            f"UPDATE records SET held = 0 WHERE key IN (SELECT r.key FROM {_LEAVING}"
            f" AND r.held AND (:all OR NOT {_LOSES_DOCUMENTS}))",
            {"source": source, "all": all_of_them},
        )

    def held(self, source: int) -> dict[str, int]:
        query = f"SELECT i.grouping, count(*) FROM {_LEAVING} AND r.held GROUP BY 1"
        return dict(self._db.execute(query, {"source": source}))

    def condemn(self, source: int) -> None:
        """Make the deletes due for the leaving records that are not held."""
        leaving, values = f"FROM {_LEAVING} AND NOT r.held", {"source": source}
        self._db.execute(
            f"UPDATE claims SET state = {STALE} WHERE record IN (SELECT r.key {leaving})", values
        )
        # If one of these returns, some of its documents may be gone by then.
        unlisted = f"{leaving} AND r.removal = 'unlisted'"
        self._db.execute(
            f"UPDATE items SET version = NULL WHERE key IN (SELECT r.item {unlisted})", values
        )
        self._db.execute(
            f"UPDATE records SET hash = NULL WHERE key IN (SELECT r.key {unlisted})", values
        )

    def finish_removals(self, source: int, run: int) -> None:
        """Forget the removed records. One that gives nothing is kept, with its hash and reason."""
        removed = (
            f"FROM {_LEAVING} AND NOT EXISTS (SELECT 1 FROM claims WHERE record = r.key)"
            " AND (r.removal = 'empty') = :empty AND (:empty OR r.input IS NULL OR NOT :holding)"
        )
        # A stream that is held as a whole may come back, and cannot give its records again.
        values = {"source": source, "empty": False, "holding": bool(self.held(source))}
        self._db.execute(
            f"DELETE FROM remarks WHERE (item, record) IN (SELECT r.item, r.key {removed})", values
        )
        self._db.execute(
            "UPDATE items SET version = NULL"
            f" WHERE key IN (SELECT r.item {removed} AND r.removal = 'unlisted')",
            values,
        )
        self._db.execute(
            "INSERT INTO departures (source, item, record, removal, run)"
            " SELECT (SELECT name FROM sources WHERE key = :source), i.id, r.id, r.removal, :run"
            f" {removed} LIMIT {_DEPARTURES_KEPT}",
            values | {"run": run},
        )
        self._db.execute(
            "DELETE FROM departures WHERE key <= (SELECT max(key) FROM departures) - ?",
            (_DEPARTURES_KEPT,),
        )
        self._db.execute(f"DELETE FROM records WHERE key IN (SELECT r.key {removed})", values)
        self._db.execute(
            f"UPDATE records SET removal = NULL, held = 0 WHERE key IN (SELECT r.key {removed})",
            values | {"empty": True},
        )
