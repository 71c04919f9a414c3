"""A source with `pass_through`: its documents go to the sink as they come, and none is claimed."""

import sqlite3
from functools import cached_property
from itertools import count

import msgspec

from docweir.core.errors import describe
from docweir.core.kinds import Entry
from docweir.sync.delivery import MOST_BYTES, MOST_DOCUMENTS, Delivery
from docweir.sync.differences import Differences
from docweir.sync.sending import Sender
from docweir.sync.work import ItemWork, SourceWork
from docweir.workers.messages import (
    BadRecord,
    ItemEnd,
    Output,
    Part,
    Question,
    Remark,
    Result,
    tag_of,
)


class Passing(Differences):
    """An item counts as done once the sink has answered for all that it gave."""

    def __init__(self, source: SourceWork, delivery: Delivery, sender: Sender) -> None:
        super().__init__(source, delivery, ())
        self._sender = sender
        self._turns: dict[int, int] = {}
        """By job, its place in the listing."""
        self._next_turn = count()
        self._race = _Race()
        self._entries: list[Entry] = []
        self._owners: list[ItemWork] = []
        self._bytes = 0
        self._ended: list[ItemWork] = []
        self._stream_records: list[tuple[int, int, str, int, bytes | None, None, int]] = []
        self._is_scheduled = False

    def close(self) -> None:
        self._race.close()

    def begin(self, item: ItemWork) -> None:
        if item.job.key not in self.in_hand:
            self._turns[item.job.key] = next(self._next_turn)
            self.in_hand[item.job.key] = item
            remarks = self._ledger.remarks
            if item.subject:
                item.attempts = remarks.clear(item.key, item.subject().key)
            elif item.job.known:
                item.attempts = remarks.clear_all(item.key)
            item.job.known = False

    def wanted(self, questions: list[Question]) -> list[bool]:
        """Asked only when a lost worker's task is done again."""
        return [one.position > self.in_hand[one.item].position for one in questions]

    def take(self, results: list[Result]) -> None:
        for result in results:
            item = self.in_hand[result.item]
            if isinstance(result, ItemEnd):
                self._take_end(item, result)
            elif isinstance(result, BadRecord) and result.position > item.position:
                self._take_bad_record(item, result)
            elif isinstance(result, Part) and result.position > item.position:
                self._pass_part(item, result)
        if not self._is_scheduled:
            self._is_scheduled = True
            self._delivery.then(self._send)
        if max(len(self._entries), len(self._ended)) >= MOST_DOCUMENTS or self._bytes >= MOST_BYTES:
            self._delivery.flush()
        self._stop_if_all_fail_alike()

    def _pass_part(self, item: ItemWork, part: Part) -> None:
        for remark in part.remarks:
            is_outage = part.ending == "held back" and remark.stage != "read"
            is_first = self._remark(item, remark, transient=part.ending == "held back")
            is_systemic = is_outage or tag_of(part.id) in item.job.guilty
            if remark.kind == "failed" and is_first and is_systemic:
                self._outages.failure(remark)
        turn, is_first_in_hand = self._turns[item.job.key], item.job.key == next(iter(self._turns))
        for output in self._race.standing(part.outputs, turn, is_first_in_hand):
            matching = msgspec.json.decode(output.others) if output.others else None
            label = self._source.label
            self._entries.append(
                Entry(output.id, output.place, part.id, label, output.data, matching)
            )
            self._owners.append(item)
            self._bytes += len(output.data)
        if part.outputs:
            self._outages.success()
        if part.ending != "more":
            item.position, item.records = part.position, item.records + 1
            self._source.counts.processed += 1
            if part.hash is None:
                item.version = None
            if item.subject:
                record, run = item.subject(), self._source.run
                row = (record.key, item.key, record.id, record.position, part.hash, None, run)
                self._stream_records.append(row)

    def _remark(self, item: ItemWork, remark: Remark, *, transient: bool = False) -> bool:
        record = item.subject() if item.subject else None
        if record:
            record.attempts = item.attempts
        return item.remark(remark, record, transient=transient)

    def _take_end(self, item: ItemWork, end: ItemEnd) -> None:
        if end.cause is not None:
            self.unread = end.cause
            remark = Remark("failed", item.job.item.id, "read", end.cause)
            if self._remark(item, remark, transient=end.transient) and end.outage:
                self._outages.failure(remark)
        for note in end.notes:
            self._remark(item, Remark("note", item.name, "read", note))
        del self.in_hand[item.job.key], self._turns[item.job.key]
        self._ended.append(item)
        self._bytes += item.job.item._size()
        self.items_done += 1

    def _send(self) -> None:
        """Called just after a commit, so the items are known to be in hand."""
        entries, owners, ended = self._entries, self._owners, self._ended
        self._entries, self._owners, self._ended = [], [], []
        self._bytes, self._is_scheduled = 0, False
        refusals, source = self._sender.forward(entries), self._source
        for index, refusal in refusals.items():
            self._remark(
                owners[index], Remark("failed", entries[index].id, "sink", describe(refusal))
            )
        taken = [entry for index, entry in enumerate(entries) if index not in refusals]
        deleted = sum(not entry.data for entry in taken)
        source.counts.written += len(taken) - deleted
        source.counts.deleted += deleted
        self._ledger.records.put(self._stream_records)
        self._stream_records = []
        done = (item for item in ended if not item.on_done)
        self._ledger.items.mark_done(
            (i.version, source.fingerprint, i.records, i.key) for i in done
        )
        for item in ended:
            if item.on_done:
                item.on_done()


class _Race:
    """Of two items that give one id the later in the listing wins, even if it was the faster."""

    def __init__(self) -> None:
        self._furthest = -1

    @cached_property
    def _db(self) -> sqlite3.Connection:
        db = sqlite3.connect("", check_same_thread=False)
        db.execute("CREATE TABLE ahead (id, place, turn, PRIMARY KEY (id, place)) WITHOUT ROWID")
        return db

    def standing(self, outputs: list[Output], turn: int, is_first_in_hand: bool) -> list[Output]:
        """The outputs that no later item has overtaken."""
        if turn < self._furthest:
            query = "SELECT 1 FROM ahead WHERE id = ? AND place = ? AND turn > ?"
            outputs = [
                one
                for one in outputs
                if one.others or not self._db.execute(query, (one.id, one.place, turn)).fetchone()
            ]
        if not is_first_in_hand:
            self._furthest = max(self._furthest, turn)
            rows = ((one.id, one.place, turn) for one in outputs if not one.others)
            self._db.executemany("INSERT OR REPLACE INTO ahead VALUES (?, ?, ?)", rows)
        return outputs

    def close(self) -> None:
        if db := vars(self).pop("_db", None):
            db.close()
