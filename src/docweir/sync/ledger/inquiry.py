"""What the ledger knows of one scope. Only reads."""

import sqlite3
from typing import Any, NamedTuple

from docweir.sync.ledger.schema import DOUBT, LIVE, OWED, SHADOWED, STALE
from docweir.sync.ledger.scopes import Scope, family_of

_MANY_RECORDS = 50_000

_SOURCE = "(SELECT name FROM sources WHERE key = i.source)"
_OWNERS = "CROSS JOIN records r ON r.key = c.record CROSS JOIN items i ON i.key = r.item"
_INTENDED = "(SELECT value FROM intents, json_each(intents.claims))"
_CONFIRMED = f"c.state = {LIVE} AND c.key NOT IN {_INTENDED}"
_UNFINISHED_RUNS = (
    "(SELECT key FROM runs WHERE summary IS NULL OR json_extract(summary, '$.status') = 'failed')"
)
_FAILURE = "SELECT 1 FROM remarks m WHERE m.kind = 'failed' AND m.item = i.key"
_IS_STREAM = "((i.source, i.id) IN (SELECT key, name FROM sources WHERE position IS NOT NULL))"


class KnownItem(NamedTuple):
    source: str
    id: str
    version: str | None
    run: int


class Row(NamedTuple):
    """An item, a record or a document, and the last run that had it in hand."""

    source: str
    item: str
    id: str
    run: int
    detail: Any = None


class Said(NamedTuple):
    """A remark."""

    source: str
    item: str
    id: str
    run: int
    stage: str
    cause: str
    transient: bool
    attempts: int
    record: int | None
    record_id: str | None
    records_read: int
    """How many records its item gave when it was last read."""
    streamed: bool


class Some(NamedTuple):
    first: list[Any]
    total: int


class Inquiry:
    """Where there can be many rows, a method gives the first `most` and the total."""

    def __init__(self, db: sqlite3.Connection, scope: Scope, most: int) -> None:
        self._db, self._scope, self._most = db, scope, most

    def items(self) -> Some:
        columns = f"{_SOURCE}, i.id, i.version, i.run"
        return self._some(KnownItem, columns, f"items i WHERE {self._scope.items}")

    def last_run(self) -> int | None:
        scope = self._scope
        if scope.record_keys is None:
            return self._number(f"SELECT max(i.run) FROM items i WHERE {scope.items}")
        return self._number(f"SELECT max(r.run) FROM {scope.records}")

    def record_count(self) -> int:
        return self._number(f"SELECT count(*) FROM {self._scope.records}")

    def record_ids(self, most: int) -> list[str]:
        return [row[0] for row in self._ask(f"SELECT r.id FROM {self._scope.records} LIMIT {most}")]

    def documents(self, most: int) -> Some:
        """The ids of the documents that the index has confirmed."""
        scope = self._scope
        claims = (
            f"{scope.records} CROSS JOIN claims c ON c.record = r.key"
            f" WHERE {scope.has_document('c.id')}"
        )
        first = self._ask(f"SELECT c.id FROM {claims} AND {_CONFIRMED} LIMIT {most}").fetchall()
        ids = [doc_id for (doc_id,) in first]
        if len(ids) < most:
            return Some(ids, len(ids))
        shortcut = {"item": self._claims_by_span, "items": self._claims_by_rest}.get(scope.kind)
        made = (shortcut and shortcut()) or self._number(f"SELECT count(*) FROM {claims}")
        unsettled = self._number(f"SELECT count(*) FROM {self._unsettled('1')}")
        return Some(ids, made - unsettled - self.intended().total)

    def _claims_by_span(self) -> int | None:
        """A large file's records have neighbouring keys, so its claims are counted in one sweep."""
        scope = self._scope
        query = f"SELECT min(r.key), max(r.key), count(*) FROM {scope.records}"
        low, high, records = self._ask(query).fetchone()
        if records < _MANY_RECORDS or high - low >= 2 * records:
            return None
        span = f"BETWEEN {low} AND {high}"
        within = self._number(f"SELECT count(*) FROM claims WHERE record {span}")
        if high - low + 1 == records:
            return within
        return within - self._number(
            "SELECT count(*) FROM records r CROSS JOIN claims c ON c.record = r.key"
            f" WHERE r.key {span} AND r.item NOT IN (SELECT key FROM items i WHERE {scope.items})"
        )

    def _claims_by_rest(self) -> int | None:
        """A folder that holds most of the ledger is counted by what it does not hold."""
        inside = self._number(f"SELECT sum(i.records) FROM items i WHERE {self._scope.items}")
        if 2 * inside <= self._number("SELECT count(*) FROM records"):
            return None
        return self._number("SELECT count(*) FROM claims") - self._number(
            "SELECT count(*) FROM items i CROSS JOIN records r ON r.item = i.key"
            f" CROSS JOIN claims c ON c.record = r.key WHERE NOT ({self._scope.items})"
        )

    def remarks(self, kind: str) -> Some:
        scope = self._scope
        about, tables = "1", "items i CROSS JOIN remarks m INDEXED BY remarks_on ON m.item = i.key"
        if scope.kind == "items":
            # Most of a large folder's items have no remark.
            tables = "remarks m CROSS JOIN items i ON i.key = m.item"
        if scope.record_keys is not None:
            # What befell its record as a whole, or an item that gave nothing, befell it too.
            own = f"{scope.has_document('m.document')} OR m.kind = 'failed' AND m.document = r.id"
            unread = f"m.document = i.id AND i.records = 0 AND NOT {_IS_STREAM}"
            # A stream's update of an unknown id is past once the record has been added.
            unknown = f"m.document = :id AND NOT EXISTS ({self._record_ids})"
            loose = f"{unread} OR {unknown}" if kind == "failed" else "m.document = :id"
            about = (
                f"(m.record IN {scope.record_keys} OR m.record IS NULL)"
                f" AND iif(m.record, {own}, {loose})"
            )
        return self._some(
            Said,
            f"{_SOURCE}, i.id, m.document, m.run, m.stage, m.cause, m.transient, m.attempts,"
            f" m.record, r.id, i.records, {_IS_STREAM}",
            f"{tables} LEFT JOIN records r ON r.key = m.record"
            f" WHERE {scope.items} AND m.kind = '{kind}' AND {about}",
        )

    def keeps_documents(self, failure: Said) -> bool:
        """Whether the index still holds documents of what has failed."""
        if failure.record is None:
            where = (
                f"{self._scope.records} CROSS JOIN claims c ON c.record = r.key WHERE i.id = :of"
            )
        elif failure.id == failure.record_id:
            where = f"claims c WHERE c.record = {failure.record}"
        else:
            where = f"claims c WHERE +c.record = {failure.record} AND {family_of('c.id')}"
        values = self._scope.values | {"id": failure.id, "of": failure.item}
        return bool(self._db.execute(f"SELECT 1 FROM {where} AND {_CONFIRMED}", values).fetchone())

    def leaving(self, *, held: bool) -> Some:
        """The records whose removal waits. `detail` is its reason."""
        return self._some(
            Row,
            f"{_SOURCE}, i.id, r.id, r.run, r.removal",
            "records r INDEXED BY records_leaving CROSS JOIN items i ON i.key = r.item"
            f" WHERE r.removal IS NOT NULL AND r.held = {int(held)} AND {self._scope.has_record}",
        )

    def shadowed(self) -> Some:
        """The documents whose id another claim has won. `detail` is the claim's key."""
        columns = f"{_SOURCE}, i.id, c.id, r.run, c.key"
        return self._some(Row, columns, self._unsettled(f"c.state = {SHADOWED}"))

    def origins(self, claim: int) -> list[tuple[str, str, int]]:
        """The source, item and position of the claim that has won, if any, and of this one."""
        return self._db.execute(
            f"SELECT {_SOURCE}, i.id, r.position FROM claims own CROSS JOIN claims c"
            f" ON c.id = own.id AND c.place = own.place {_OWNERS} WHERE own.key = ?"
            f" AND (c.key = own.key OR c.state NOT IN ({SHADOWED}, {STALE}))"
            " ORDER BY c.key = own.key",
            (claim,),
        ).fetchall()

    def intended(self) -> Some:
        """The documents that were sent, or were about to be, and are not confirmed."""
        scope = self._scope
        return self._some(
            Row,
            f"{_SOURCE}, i.id, c.id, r.run",
            f"claims c {_OWNERS} WHERE c.key IN {_INTENDED} AND c.state = {LIVE}"
            f" AND {scope.has_record} AND {scope.has_document('+c.id')}",
        )

    def unsettled(self) -> Some:
        """The documents that are still to be written or deleted, other than the refused ones.
        `detail` is the claim's state."""
        refused = f"{_FAILURE} AND m.record = r.key AND m.document = c.id"
        due = f"c.state IN ({DOUBT}, {OWED}, {STALE}) AND NOT EXISTS ({refused})"
        return self._some(Row, f"{_SOURCE}, i.id, c.id, r.run, c.state", self._unsettled(due))

    def changes(self) -> Some:
        """A stream's changes that are stored and not yet applied."""
        scope = self._scope
        mine = "1" if scope.record_keys is None else f"x.id = :id OR x.id IN ({self._record_ids})"
        return self._some(
            Row,
            f"{_SOURCE}, i.id, x.id, i.run",
            f"changes x CROSS JOIN items i ON i.key = x.item WHERE {scope.items} AND ({mine})",
        )

    def unfinished_items(self) -> Some:
        """The items that a run began and did not finish. A stream has its changes instead."""
        return self._some(
            Row,
            f"{_SOURCE}, i.id, i.id, i.run",
            f"items i WHERE {self._scope.items} AND i.version IS NULL"
            f" AND i.run IN {_UNFINISHED_RUNS} AND NOT EXISTS ({_FAILURE} AND m.transient)"
            f" AND NOT {_IS_STREAM}",
        )

    def unprocessed_inputs(self) -> Some:
        """A stream's records whose input a run has stored and has not processed."""
        return self._some(
            Row,
            f"{_SOURCE}, i.id, r.id, r.run",
            f"{self._scope.records} AND {_IS_STREAM} AND (SELECT max(key) FROM runs)"
            f" IN {_UNFINISHED_RUNS} WHERE r.hash IS NULL AND r.removal IS NULL"
            f" AND NOT EXISTS ({_FAILURE} AND m.record = r.key)",
        )

    def transient_failures(self) -> int:
        query = f"SELECT count(*) FROM items i WHERE {self._scope.items}"
        return self._number(f"{query} AND EXISTS ({_FAILURE} AND m.transient)")

    @property
    def _record_ids(self) -> str:
        return f"SELECT r.id FROM {self._scope.records}"

    def _unsettled(self, condition: str) -> str:
        scope = self._scope
        return (
            f"claims c INDEXED BY claims_unsettled {_OWNERS} WHERE c.state != {LIVE}"
            f" AND {scope.has_record} AND {scope.has_document('c.id')} AND {condition}"
        )

    def _some(self, row_type: Any, columns: str, tables: str) -> Some:
        rows = self._ask(f"SELECT {columns} FROM {tables} LIMIT {self._most}").fetchall()
        all_there = len(rows) < self._most
        total = len(rows) if all_there else self._number(f"SELECT count(*) FROM {tables}")
        return Some([row_type(*row) for row in rows], total)

    def _number(self, query: str) -> int:
        return self._ask(query).fetchone()[0] or 0

    def _ask(self, query: str) -> sqlite3.Cursor:
        return self._db.execute(query, self._scope.values)
