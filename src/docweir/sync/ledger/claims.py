"""The ledger's claims: which record gives which document, and what the index holds of it."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec

from docweir.core.bulk_insert import insert
from docweir.core.heritage import DERIVED, UNKNOWN, UNTOUCHED
from docweir.sync.ledger.schema import DOUBT, LIVE, MOVED, OWED, SHADOWED, STALE
from docweir.sync.ledger.table import KEYS, Table, key_list

Rank = tuple[int, str, int]
"""The source's place in the config, the item's id and the record's position. The least wins."""

_ORIGIN = (
    "CROSS JOIN records r ON r.key = c.record CROSS JOIN items i ON i.key = r.item"
    " CROSS JOIN sources s ON s.key = i.source"
)
# An item that has been moved away comes after all that are present.
_ITEM_RANK = f"iif(i.grouping = '{MOVED}', char(1114111), i.id)"
_CLAIMS = (
    "SELECT c.key, c.record, c.id, c.place, c.hash, c.state, c.lineage, c.shape, c.inherited,"
    f" s.rank, {_ITEM_RANK}, r.position FROM claims c INDEXED BY claims_to_id {_ORIGIN} WHERE"
)
_STORED = "key record id place hash state lineage shape inherited"
_HOLDING = f"({LIVE}, {DOUBT}, {OWED})"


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


def _claim(row: Any) -> Claim:
    return Claim(*row[:9], row[9:])  # type: ignore[call-arg]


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
        found: dict[str, list[Claim]] = {}
        for row in self._among(f"{_CLAIMS} c.id IN", list(dict.fromkeys(ids))):
            found.setdefault(row[2], []).append(_claim(row))
        return found

    def holders(self, ids: Sequence[str]) -> dict[tuple[str, str], Claim]:
        """By id and place, the claims that have won."""
        if self._none_between("SELECT 1 FROM claims WHERE id BETWEEN", ids):
            return {}
        query = f"{_CLAIMS} c.state IN {_HOLDING} AND c.id IN"
        return {row[2:4]: _claim(row) for row in self._among(query, ids)}

    def set_aside(self, record: int, doc_id: str, place: str) -> Claim | None:
        """The record's shadowed or stale claim to that document."""
        query = f"{_CLAIMS} c.id = ? AND c.state IN ({SHADOWED}, {STALE})"
        query += " AND c.record = ? AND c.place = ?"
        row = self._db.execute(query, (doc_id, record, place)).fetchone()
        return _claim(row) if row else None

    def of(self, record: int) -> Iterator[tuple[int, str, str | None]]:
        """The key, id and lineage of each claim that the record still makes."""
        query = f"SELECT key, id, lineage FROM claims WHERE record = ? AND state != {STALE}"
        return self._db.execute(query, (record,))

    def put(self, claims: Iterable[Claim]) -> None:
        insert(
            self._db,
            "claims",
            _STORED,
            list(map(attrgetter(*_STORED.split()), claims)),
            "ON CONFLICT (key) DO UPDATE"
            " SET hash = excluded.hash, state = excluded.state, lineage = excluded.lineage,"
            " shape = excluded.shape, inherited = excluded.inherited",
        )

    def set_state(self, keys: Iterable[int], state: int) -> None:
        self._db.executemany(
            "UPDATE claims SET state = ? WHERE key = ?", ((state, k) for k in keys)
        )

    def doubt(self, keys: Iterable[int], inherited: bytes | None = UNKNOWN) -> None:
        """`inherited` is what the index is known to hold of those fields."""
        self._db.execute(
            f"UPDATE claims SET state = {DOUBT}, hash = NULL, inherited = ?"
            f" WHERE key IN {KEYS} AND state IN ({LIVE}, {DOUBT})",
            (inherited, key_list(keys)),
        )

    def outdated(
        self, record: int, decisive: bytes, unmarked_too: bool, limit: int
    ) -> list[tuple[int, str, str, bytes | None]]:
        """The key, id, place and mark of the record's documents with other `inherit` values."""
        return self._db.execute(
            f"SELECT key, id, place, inherited FROM claims WHERE record = ?"
            f" AND state IN ({LIVE}, {DOUBT})"
            " AND iif(inherited IS NULL, ?, substr(inherited, 2, ?) IS NOT ?) LIMIT ?",
            (record, unmarked_too, len(decisive), decisive, limit),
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
        if not self._one("SELECT 1 FROM items WHERE source < ? OR source > ?", source, source):
            # With one source, all claims are its own, and two indexes give the counts.
            possible = self._one("SELECT count(*) FROM claims")
            unsettled = self._one(f"SELECT count(*) FROM claims WHERE state != {LIVE}")
            return possible - unsettled, possible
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
            f" WHERE o.id = c.id AND o.place = c.place AND o.key != c.key AND o.state < {STALE}"
            # What was deleted by name must not stand in until a shadowed claim has been redone.
            f" AND (o.state IN ({LIVE}, {DOUBT}) OR r.removal IS NOT 'deleted'))"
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

    def owed_losses(self, source: int) -> dict[str, int]:
        """By group, how many staying records have a document that is still owed."""
        rows = self._db.execute(
            f"SELECT i.grouping, count(DISTINCT r.key) FROM claims c INDEXED BY claims_unsettled"
            f" {_ORIGIN} WHERE {_in_state(OWED)} AND s.key = ? AND r.removal IS NULL GROUP BY 1",
            (source,),
        )
        return dict(rows)

    def doubt_namesakes(self, keys: Iterable[int]) -> list[int]:
        """Under another routing on the same shard, a write takes the place of the same id.

        Returns the records of those other claims.
        """
        rows = self._db.execute(
            "SELECT other.key, other.record FROM claims own CROSS JOIN claims other"
            f" ON other.id = own.id AND other.place != own.place WHERE own.key IN {KEYS}",
            (key_list(keys),),
        ).fetchall()
        self.doubt(key for key, _ in rows)
        return [record for _, record in rows]

    def forget_placed(self) -> None:
        self._db.execute("DELETE FROM claims WHERE place != ''")

    def outdate_marks(self) -> None:
        """Take every document's `inherit` values for old, but keep what says if a patch will do."""
        self._db.execute(
            "UPDATE claims SET inherited = iif(substr(inherited, 1, 1) != :carried, :unknown,"
            " iif(substr(inherited, 2, 8) = substr(inherited, 10, 8), :untouched, :derived))"
            " WHERE inherited NOTNULL",
            {
                "carried": UNTOUCHED[:1],
                "unknown": UNKNOWN,
                "untouched": UNTOUCHED,
                "derived": DERIVED,
            },
        )

    def any_unsettled(self) -> bool:
        """Whether any claim has lost, or has only just won."""
        unsettled = f"c.state != {LIVE} AND c.state IN ({SHADOWED}, {OWED})"
        return bool(self._one(f"SELECT 1 FROM claims c WHERE {unsettled}"))

    def settle_contests(self) -> None:
        """Where a shadowed claim has become the least, it wins, and its document is owed."""
        self._db.execute(
            f"""WITH ranked AS MATERIALIZED (
                SELECT c.key, c.state, row_number() OVER (
                    PARTITION BY c.id, c.place ORDER BY s.rank, {_ITEM_RANK}, r.position, r.key
                ) AS place
                {_CONTESTED})
            UPDATE claims SET state = iif(ranked.place = 1, {OWED}, {SHADOWED}) FROM ranked
            WHERE ranked.key = claims.key AND (ranked.place = 1) = (ranked.state = {SHADOWED})"""
        )

    def contests(self) -> Iterator[tuple[str, list[tuple[str, str, int]]]]:
        """Each contested id with its claims' sources, items and positions, the winner first."""
        rows = self._db.execute(
            f"SELECT c.id, c.place, s.name, i.id, r.position {_CONTESTED}"
            f" ORDER BY c.id, c.place, s.rank, {_ITEM_RANK}, r.position"
        )
        for (doc_id, _), claims in groupby(rows, key=lambda row: row[:2]):
            if len(origins := [row[2:] for row in claims]) > 1:
                yield doc_id, origins
