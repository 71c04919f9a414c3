"""The ledger's claims: which record gives which document, and what the index holds of it."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import msgspec

from docweir.sync.ledger.schema import DOUBT, LIVE, OWED, SHADOWED, STALE
from docweir.sync.ledger.table import KEYS, Table, key_list

Rank = tuple[int, str, int]
"""The source's place in the config, the item's id and the record's position. The least wins."""

_ORIGIN = (
    "CROSS JOIN records r ON r.key = c.record CROSS JOIN items i ON i.key = r.item"
    " CROSS JOIN sources s ON s.key = i.source"
)


def _in_state(state: int) -> str:
    # The first test lets SQLite use the small index of the claims that are not live.
    return f"c.state != {LIVE} AND c.state = {state}"


_CONTESTED = (
    f"FROM claims c {_ORIGIN} WHERE c.state != {STALE}"
    f" AND (c.id, c.place) IN (SELECT c.id, c.place FROM claims c WHERE {_in_state(SHADOWED)})"
)


class Claim(msgspec.Struct, gc=False):
    key: int
    record: int
    id: str
    place: str
    hash: bytes | None
    state: int
    lineage: str | None
    shape: bytes | None
    inherited: bytes | None
    rank: Rank
    # What was true before the write that is now planned. These are not stored.
    inherited_before: bytes | None = None
    patchable: bool = False


class Leftover(NamedTuple):
    """A claim whose document may have to leave the index."""

    key: int
    id: str
    place: str
    record: int
    record_id: str
    item: int
    item_id: str
    claimed: bool
    """Another record still gives this document."""


class Claims(Table):
    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self.new_keys = self._keys("claims")

    def to(self, ids: Sequence[str]) -> dict[str, list[Claim]]:
        """Every claim to these ids, in any place."""
        query = (
            "SELECT c.key, c.record, c.id, c.place, c.hash, c.state, c.lineage, c.shape,"
            f" c.inherited, s.rank, i.id, r.position FROM claims c {_ORIGIN} WHERE c.id IN"
        )
        found: dict[str, list[Claim]] = {}
        for row in self._among(query, list(dict.fromkeys(ids))):
            found.setdefault(row[2], []).append(Claim(*row[:9], row[9:]))  # type: ignore[call-arg]
        return found

    def of(self, record: int) -> Iterator[tuple[int, str, str | None]]:
        """The key, id and lineage of each claim that the record still makes."""
        query = f"SELECT key, id, lineage FROM claims WHERE record = ? AND state != {STALE}"
        return self._db.execute(query, (record,))

    def put(self, claims: Iterable[Claim]) -> None:
        self._db.executemany(
            "INSERT INTO claims (key, record, id, place, hash, state, lineage, shape, inherited)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE"
            " SET hash = excluded.hash, state = excluded.state, lineage = excluded.lineage,"
            " shape = excluded.shape, inherited = excluded.inherited",
            [
                (c.key, c.record, c.id, c.place, c.hash, c.state, c.lineage, c.shape, c.inherited)
                for c in claims
            ],
        )

    def set_state(self, keys: Iterable[int], state: int) -> None:
        self._db.executemany(
            "UPDATE claims SET state = ? WHERE key = ?", ((state, k) for k in keys)
        )

    def doubt(self, keys: Iterable[int], inherited: bytes | None = None) -> None:
        """`inherited` is what the index is known to hold of those fields, if that is known."""
        self._db.execute(
            f"UPDATE claims SET state = {DOUBT}, hash = NULL, inherited = ?"
            f" WHERE key IN {KEYS} AND state IN ({LIVE}, {DOUBT})",
            (inherited, key_list(keys)),
        )

    def outdated(
        self, record: int, mark: bytes, limit: int
    ) -> list[tuple[int, str, str, bytes | None]]:
        """The key, id, place and mark of the record's documents with other `inherit` values."""
        return self._db.execute(
            "SELECT key, id, place, inherited FROM claims WHERE record = ?"
            f" AND state IN ({LIVE}, {DOUBT}) AND substr(inherited, 2) IS NOT ? LIMIT ?",
            (record, mark[1:], limit),
        ).fetchall()

    def mark_patched(self, keys: Iterable[int], mark: bytes) -> None:
        self._db.execute(
            f"UPDATE claims SET inherited = ?, hash = NULL, shape = NULL WHERE key IN {KEYS}",
            (mark, key_list(keys)),
        )

    def forget(self, keys: Iterable[int]) -> None:
        self._db.execute(f"DELETE FROM claims WHERE key IN {KEYS}", (key_list(keys),))

    def count(self, source: int) -> tuple[int, int]:
        """How many of the source's documents the index is sure to hold, and how many it may."""
        sure, possible = self._db.execute(
            f"SELECT total(c.state = {LIVE}), count(*) FROM items i CROSS JOIN records r"
            " ON r.item = i.key CROSS JOIN claims c ON c.record = r.key WHERE i.source = ?",
            (source,),
        ).fetchone()
        return int(sure), possible

    def leftovers(self, source: int, state: int, after: int, limit: int) -> list[Leftover]:
        """The source's claims in that state, by key. Owed ones are spared while a removal waits."""
        rows = self._db.execute(
            "SELECT c.key, c.id, c.place, r.key, r.id, i.key, i.id, EXISTS (SELECT 1 FROM claims o"
            f" WHERE o.id = c.id AND o.place = c.place AND o.state != {STALE} AND o.key != c.key)"
            f" FROM claims c INDEXED BY claims_unsettled {_ORIGIN} WHERE {_in_state(state)}"
            f" AND c.key > ? AND s.key = ? AND (c.state = {STALE} OR r.removal IS NULL)"
            " ORDER BY c.key LIMIT ?",
            (after, source, limit),
        )
        return [Leftover(*row) for row in rows]

    def owed(self, source: int) -> Iterator[tuple[int, int, int]]:
        """The keys of each owed claim, of its record and of its item."""
        return self._db.execute(
            f"SELECT c.key, r.key, i.key FROM claims c INDEXED BY claims_unsettled {_ORIGIN}"
            f" WHERE {_in_state(OWED)} AND s.key = ?",
            (source,),
        )

    def any_unsettled(self, source: int | None) -> bool:
        """Whether the source, or any source, has a claim that has lost or has only just won."""
        query = (
            f"SELECT 1 FROM claims c INDEXED BY claims_unsettled {_ORIGIN} WHERE c.state != {LIVE}"
            f" AND c.state IN ({SHADOWED}, {OWED}) AND s.key = coalesce(?, s.key)"
        )
        return bool(self._one(query, source))

    def settle_contests(self) -> None:
        """Where a shadowed claim has become the least, it wins, and its document is owed."""
        self._db.execute(
            f"""WITH ranked AS MATERIALIZED (
                SELECT c.key, c.state, row_number() OVER (
                    PARTITION BY c.id, c.place ORDER BY s.rank, i.id, r.position, r.key) AS place
                {_CONTESTED})
            UPDATE claims SET state = iif(ranked.place = 1, {OWED}, {SHADOWED}) FROM ranked
            WHERE ranked.key = claims.key AND (ranked.place = 1) = (ranked.state = {SHADOWED})"""
        )

    def contests(self) -> Iterator[tuple[str, list[tuple[str, str, int]]]]:
        """Each contested id with its claims' sources, items and positions, the winner first."""
        rows = self._db.execute(
            f"SELECT c.id, c.place, s.name, i.id, r.position {_CONTESTED}"
            " ORDER BY c.id, c.place, s.rank, i.id, r.position"
        )
        for (doc_id, _), claims in groupby(rows, key=lambda row: row[:2]):
            if len(origins := [row[2:] for row in claims]) > 1:
                yield doc_id, origins
