"""Reading a stream: its changes go into the ledger, and from there, in order, to the workers."""

import time
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

from docweir.core.document import Document, action_named
from docweir.core.errors import DocumentError, describe
from docweir.core.kinds import LULL, Entry, Item, Stream
from docweir.core.values import as_json_values, pack, unpack
from docweir.sync.delivery import Delivery
from docweir.sync.ledger.changes import AGAIN, Change, StreamRecord
from docweir.sync.order import Order
from docweir.sync.work import ItemWork, RecordWork, SourceWork
from docweir.workers.messages import Job, Remark
from docweir.workers.packing import checked_id

_MOST_AT_ONCE = 1000
_MOST_IN_ORDER = 200_000
_MOST_IN_FLIGHT = 10_000
_MOST_BYTES = 32 << 20
_LONGEST_WAIT = 0.2


def history_lost(source_name: str) -> str:
    """The name of a fact in the ledger: the index may hold records that it never saw passing."""
    return f"history lost: {source_name}"


class StreamReading:
    """With `only_owed`, the stream itself is not read."""

    def __init__(
        self,
        work: SourceWork,
        stream: Stream,
        delivery: Delivery,
        owed: Collection[int],
        *,
        only_owed: bool,
    ) -> None:
        self._work, self._stream, self._delivery = work, stream, delivery
        self._ledger = ledger = work.ledger
        self._owed, self._only_owed = owed, only_owed
        self._order = Order()
        self._admitted = 0
        self._in_flight = self._bytes = 0
        self._clean = True
        self._more_in_ledger = True
        self._queued_due = False
        self.error: str | None = None

        stored = ledger.items.find(work.key, [work.name]).get(work.name)
        self._item = stored.key if stored else next(ledger.items.new_keys)
        ledger.items.hand_out([(self._item, work.key, work.name, "", work.run)])
        if not only_owed and (
            work.process_all or (stored and stored.fingerprint != work.fingerprint)
        ):
            ledger.changes.make_all_due(self._item)
        ledger.items.mark_done([(None, work.fingerprint, 0, self._item)])
        ledger.records.make_due(owed)

        self._position = ledger.changes.position(work.key) if stored else None
        self._replay_fact = f"replaying: {work.name}"
        self._replaying = False
        if ledger.fact(self._replay_fact) or (stored is None and work.found_in_index):
            self._begin_replay()
        stream._is_replaying = self._replaying
        if stored is None and work.found_in_index != 0:
            ledger.swap(history_lost(work.name), True)
        self._incoming = iter(()) if only_owed else self._read(self._position)
        self._read_to_end, self._has_moved = only_owed, False
        self._gathered: list[tuple[str, str, bytes | None] | DocumentError] = []

    @property
    def ended(self) -> bool:
        return self._queued_due and not (self._more_in_ledger or len(self._order))

    @property
    def has_more_now(self) -> bool:
        admits = self._more_in_ledger and len(self._order) < _MOST_IN_ORDER
        return not self._queued_due or admits or bool(self._order.ready and self._has_room())

    @property
    def awaits_sink(self) -> bool:
        return bool(self._order.waiting or self._queued_due)

    def _begin_replay(self) -> None:
        """It lasts until the stream has been read to its end, over as many runs as that takes."""
        self._replaying = True
        self._ledger.swap(self._replay_fact, True)

    def _has_room(self) -> bool:
        return self._in_flight < _MOST_IN_FLIGHT and self._bytes < _MOST_BYTES

    def _read(self, position: Any) -> Iterator[tuple[Document | DocumentError, Any]]:
        try:
            yield from self._stream.changes(position)
        except Exception as error:
            self.error = describe(error)
        self._read_to_end = True

    def gather(self) -> None:
        deadline, size = time.monotonic() + _LONGEST_WAIT, 0
        for found in self._incoming:
            if found is LULL:
                break
            change, self._position = found
            self._has_moved = True
            if change is LULL:
                break
            try:
                if isinstance(change, DocumentError):
                    raise change
                action = action_named(change.action)
                fields = None if action == "delete" else pack(change.fields)
                self._gathered.append((checked_id(change.id), action, fields))
                size += len(fields or b"")
            except DocumentError as error:
                self._gathered.append(error)
            if (
                len(self._gathered) >= _MOST_AT_ONCE
                or size >= _MOST_BYTES
                or time.monotonic() > deadline
            ):
                break

    def wind_up(self) -> bool:
        stream = self._stream
        if not (stream._lingers and stream.context._watching) or self._replaying:
            return False
        self._incoming, self._read_to_end = iter(()), True
        return True

    def due(self) -> list[ItemWork]:
        changes, work = self._ledger.changes, self._work
        if self._stream._rereading and not (self._replaying or self._only_owed):
            self._begin_replay()
            self._ledger.remarks.forget_failed_changes(work.key)
        self._take_in()
        # History must not reach the index again, or deleted records and old rights would be back.
        if self._replaying and self.error:
            self._queued_due, self._more_in_ledger = True, False
        if self._replaying and (self.error or not self._read_to_end):
            return []
        if self._read_to_end and not self._queued_due:
            if self._replaying:
                changes.fold(self._item, _updated)
                self._ledger.swap(self._replay_fact, None)
            changes.append_due(self._item, work.run, self._owed)
            self._queued_due = self._more_in_ledger = True
        if self._more_in_ledger and len(self._order) < _MOST_IN_ORDER:
            waiting = changes.after(self._item, self._admitted, _MOST_AT_ONCE)
            for record_id, self._admitted in waiting:
                self._order.admit(record_id, self._admitted)
            self._more_in_ledger = len(waiting) == _MOST_AT_ONCE
        return self._start_ready()

    def _take_in(self) -> None:
        gathered, self._gathered = self._gathered, []
        for error in gathered:
            if isinstance(error, DocumentError):
                self._fail(self._work.name, "read", describe(error))
        if self._has_moved:
            self._has_moved = False
            good = (change for change in gathered if not isinstance(change, DocumentError))
            self._ledger.changes.append(self._work.key, self._item, good, self._position)
            self._more_in_ledger = True
            # The ledger of a plan or of a rebuild may yet be thrown away.
            context = self._stream.context
            if not (context.read_only or context._generation):
                self._delivery.then(partial(self._stream._release, self._position))
            if self._stream._is_fleeting:
                self._delivery.flush()

    def _fail(self, document: str, stage: str, cause: str) -> None:
        self._work.remark(Remark("failed", document, stage, cause), self._item, self._work.name)

    def _start_ready(self) -> list[ItemWork]:
        due = []
        applied: list[int] = []
        passing: list[Change] = []
        ready = self._order.ready
        while ready and self._has_room() and len(applied) + len(passing) < _MOST_AT_ONCE:
            change, record = self._ledger.changes.load(self._item, ready.popleft())
            unknown = record is None or record.input is None
            if unknown and self._stream.pass_unknown and change.action in ("update", "delete"):
                passing.append(change)
                continue
            if self._work.passes and change.action == "delete":
                if record:
                    self._ledger.changes.delete(record.key, self._work.run)
                passing.append(change)
                continue
            applied.append(change.sequence)
            if one := self._apply(change, record):
                due.append(one)
        self._ledger.changes.forget(applied)
        if passing:
            self._pass_on(passing)
        return due

    def _apply(self, change: Change, record: StreamRecord | None) -> ItemWork | None:
        before = record.input if record else None
        if record and before is not None and change.action == "delete":
            self._ledger.changes.delete(record.key, self._work.run)
            self._work.counts.processed += 1
            self._delivery.delete_soon(self._work)
            self._delivery.then(partial(self._order.release, change.id))
            return None
        after = _merged(change, before)
        # With no account of documents, the same add may undo a delete that came between.
        is_repeated = self._work.passes and change.action == "add"
        if after is None:
            if change.action == "update":
                self._fail(change.id, "read", "an update of an id that has not been added")
        elif record and record.done and after == before and not is_repeated:
            self._work.counts.unchanged += change.action != AGAIN
        else:
            return self._hand_out(change, record, after)
        self._order.release(change.id)
        return None

    def _hand_out(self, change: Change, old: StreamRecord | None, fields: bytes) -> ItemWork:
        key = old.key if old else next(self._ledger.records.new_keys)
        position = old.position if old and old.input is not None else change.sequence
        record = StreamRecord(key, position, False, fields)
        self._ledger.changes.store(self._item, change.id, record, self._work.run)
        job = Job(change.sequence, Item(change.id, data=fields), known=False)
        item = ItemWork(self._work, self._item, self._work.name, job, "read", self._only_owed)
        item.subject = partial(RecordWork, item, key, change.id, position, old is not None)
        item.on_done = partial(self._end, item)
        self._in_flight += 1
        self._bytes += len(fields)
        return item

    def _end(self, item: ItemWork) -> None:
        self._clean &= item.version is not None
        self._in_flight -= 1
        self._bytes -= len(item.job.item.data)
        self._order.release(item.job.item.id)
        # They point back at the item, which would otherwise wait for the garbage collector.
        item.subject = item.on_done = None

    def _pass_on(self, changes: list[Change]) -> None:
        """The changes stay in the ledger until the sink has answered."""
        work = self._work
        entries = [
            Entry(
                doc_id := self._stream.id_prefix + change.id,
                "",
                doc_id,
                work.label,
                b"",
                None if change.input is None else as_json_values(unpack(change.input)),
            )
            for change in changes
        ]
        for index, cause in self._delivery.pass_on(work, entries).items():
            self._fail(entries[index].id, "sink", cause)
        self._ledger.changes.forget([change.sequence for change in changes])
        for change in changes:
            self._order.release(change.id)

    def conclude(self) -> list[int]:
        """Mark the stream as read. Returns the items of an earlier source of the same name."""
        version, records = "read" if self._clean else None, self._ledger.changes.records(self._item)
        self._ledger.items.mark_done([(version, self._work.fingerprint, records, self._item)])
        return [key for key, _ in self._ledger.items.all_of(self._work.key) if key != self._item]


def _merged(change: Change, before: bytes | None) -> bytes | None:
    """The record's fields after the change, or None if there is no record."""
    if change.action == "add":
        return change.input
    if change.action != "update" or before is None or change.input is None:
        return before
    return _updated(before, change.input)


def _updated(before: bytes, update: bytes) -> bytes:
    fields = unpack(before)
    for name, value in unpack(update).items():
        if value is None:
            fields.pop(name, None)
        else:
            fields[name] = value
    return pack(fields)
