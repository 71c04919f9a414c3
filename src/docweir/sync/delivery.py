"""The protocol between ledger and sink: intent, write, confirm, delete, confirm."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

import msgspec

from docweir.core.errors import DocweirError, describe
from docweir.core.heritage import Heritage
from docweir.core.kinds import Entry
from docweir.core.stopwatch import spent_on
from docweir.sync.ledger.claims import Claim, Leftover
from docweir.sync.ledger.ledger import Ledger
from docweir.sync.ledger.schema import DOUBT, OWED, STALE
from docweir.sync.outages import LIKE_FAILURES
from docweir.sync.sending import Sender, is_transient
from docweir.sync.work import ItemWork, RecordWork, SourceWork
from docweir.workers.messages import Remark

MOST_DOCUMENTS = 4000
MOST_BYTES = 8 << 20
_LONGEST_WAIT = 0.5


class _Batch(NamedTuple):
    writes: list[tuple[Entry, Claim, RecordWork]]
    records: dict[int, RecordWork]
    items: list[ItemWork]


class Delivery:
    """Gathers planned writes into a batch. Rows planned in the ledger are committed only here,
    together with the intent that lists them."""

    def __init__(self, ledger: Ledger, sender: Sender) -> None:
        self._ledger, self._sender = ledger, sender
        self._lock = threading.RLock()
        self._fault: BaseException | None = None
        # By document, so that a better claim replaces a worse one that has not yet been sent.
        self._writes: dict[tuple[str, str], tuple[Entry, Claim, RecordWork]] = {}
        self._records: dict[int, RecordWork] = {}
        self._items: list[ItemWork] = []
        self._with_stale: dict[int, SourceWork] = {}
        self._afterwards: list[Callable[[], None]] = []
        self._bytes = 0
        self._flushed = time.monotonic()
        self._courier = ThreadPoolExecutor(1, "docweir-courier")
        self._on_its_way: tuple[_Batch, Future[dict[int, Exception]]] | None = None

    def close(self) -> None:
        """Wait for a batch that a failed run has left on its way. Its intent stands."""
        self._courier.shutdown()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Sources take turns at the ledger and the sink. A fault within a turn may leave rows half
        planned, so from then on nobody gets one, and nothing more is committed."""
        # A long wait is for another source's batch at the sink.
        with spent_on("sink"), self._lock:
            if self._fault:
                raise DocweirError(describe(self._fault))
            try:
                with spent_on("ledger"):
                    yield
            except BaseException as error:
                self._fault = error
                raise

    def touch(self, record: RecordWork) -> None:
        self._records[record.key] = record

    def write(self, entry: Entry, claim: Claim, record: RecordWork) -> None:
        self._writes[entry.id, entry.place] = (entry, claim, record)
        self._bytes += len(entry.data)

    def write_all(
        self, records: list[RecordWork], writes: list[tuple[Entry, Claim, RecordWork]]
    ) -> None:
        self._records.update({record.key: record for record in records})
        self._writes.update({(one[0].id, one[0].place): one for one in writes})
        self._bytes += sum([len(entry.data) for entry, _, _ in writes])

    def finish(self, item: ItemWork) -> None:
        """Store the item's version once all that it has given is confirmed."""
        if item.on_done:
            self.then(item.on_done)
        else:
            self._items.append(item)
            self._bytes += item.job.item._size()

    def delete_soon(self, source: SourceWork) -> None:
        """Send the source's due deletes with this batch."""
        self._with_stale[source.key] = source

    def then(self, call: Callable[[], None]) -> None:
        """Call this once the sink has answered for the batch, deletes included."""
        self._afterwards.append(call)

    def flush_if_full(self) -> None:
        most = max(len(self._writes), len(self._records), len(self._items), len(self._afterwards))
        if most >= MOST_DOCUMENTS or self._bytes >= MOST_BYTES:
            self.flush(wait=False)

    def flush_if_old(self, *, awaited: bool) -> None:
        if not (self._records or self._items or self._afterwards or self._on_its_way):
            self._flushed = time.monotonic()
        elif awaited or time.monotonic() - self._flushed >= _LONGEST_WAIT:
            self.flush(wait=awaited)

    def flush(self, *, wait: bool = True) -> None:
        """Without `wait`, plain writes may stay on their way while the next batch is planned.
        They are confirmed before that one is sent, so only one batch is ever with the sink."""
        ledger = self._ledger
        batch = _Batch(list(self._writes.values()), self._records, self._items)
        self._writes, self._records, self._items, self._bytes = {}, {}, [], 0
        outage = None
        if self._on_its_way:
            (earlier, answer), self._on_its_way = self._on_its_way, None
            with spent_on("sink"):
                refused = answer.result()
            outage = self._take_answer(earlier, refused)
            self._mark_done(earlier)
            # Their access lists are seen to with this batch, whose intent covers them.
            batch.records.update((k, one) for k, one in earlier.records.items() if one.refused)
        refusals: dict[int, Exception] = {}
        if batch.writes:
            ledger.add_intent(batch.records, [claim.key for _, claim, _ in batch.writes])
            ledger.commit()
            if outage:
                raise outage
            entries = [entry for entry, _, _ in batch.writes]
            if not wait and self._needs_nothing_after(batch):
                self._on_its_way = batch, self._courier.submit(self._sender.write, entries)
                self._flushed = time.monotonic()
                return
            refusals = self._sender.write(entries)
        outage = self._take_answer(batch, refusals) or outage
        for record in batch.records.values():
            # The old documents are a refused record's last good ones.
            if record.stale and not record.refused:
                ledger.claims.set_state(record.stale, STALE)
                self.delete_soon(record.item.source)
        self._keep_access_current(batch.records)
        self._mark_done(batch)
        ledger.commit()
        if outage:
            raise outage
        while self._with_stale:
            self._delete(self._with_stale.popitem()[1], STALE)
        afterwards, self._afterwards = self._afterwards, []
        for call in afterwards:
            call()
        self._flushed = time.monotonic()

    def _needs_nothing_after(self, batch: _Batch) -> bool:
        if self._with_stale or self._afterwards or not self._sender.overlaps:
            return False
        return not any(one.stale or one.keeps_old or one.refused for one in batch.records.values())

    def _take_answer(self, batch: _Batch, refusals: dict[int, Exception]) -> DocweirError | None:
        """Returns the error to stop with, if the sink seems to be down."""
        new_outages = 0
        for index, (entry, claim, record) in enumerate(batch.writes):
            if index in refusals:
                new_outages += self._refuse(entry, claim, record, refusals[index])
            else:
                record.item.source.counts.written += 1
        if due := [record.key for record in batch.records.values() if record.due]:
            self._ledger.records.make_due(due)
        return self._outage(refusals, len(batch.writes), new_outages)

    def _mark_done(self, batch: _Batch) -> None:
        self._ledger.clear_intents()
        self._ledger.items.mark_done(
            (item.version, item.source.fingerprint, item.records, item.key) for item in batch.items
        )

    def _refuse(self, entry: Entry, claim: Claim, record: RecordWork, refusal: Exception) -> bool:
        """Returns whether it is only for now, and the first time."""
        transient = is_transient(refusal)
        record.refused = True
        record.due |= transient
        self._ledger.claims.doubt([claim.key], claim.inherited_before)
        remark = Remark("failed", entry.id, "sink", describe(refusal))
        return record.item.remark(remark, record, transient=transient) and transient

    def _outage(
        self, refusals: dict[int, Exception], sent: int, new_outages: int
    ) -> DocweirError | None:
        """What earlier runs saw refused does not count, or no run would ever get past it."""
        if len(refusals) == sent and new_outages >= LIKE_FAILURES:
            return self._sender.stays_down(next(filter(is_transient, refusals.values())))
        return None

    def _keep_access_current(self, records: dict[int, RecordWork]) -> None:
        """What a record keeps of its old documents must not keep a permission that it has lost."""
        listed = False
        for record in records.values():
            if (heritage := record.heritage) and (record.keeps_old or record.refused):
                has_values = any(
                    value is not None for value in msgspec.json.decode(heritage.fields).values()
                )
                while old := self._ledger.claims.outdated(
                    record.key, heritage.decisive, has_values, MOST_DOCUMENTS
                ):
                    self._ledger.add_intent(() if listed else records, (key for key, *_ in old))
                    self._ledger.commit()
                    listed = True
                    self._patch_or_condemn(record, heritage, old)

    def _patch_or_condemn(
        self, record: RecordWork, heritage: Heritage, old: list[tuple[int, str, str, bytes | None]]
    ) -> None:
        source, fields = record.item.source, msgspec.json.decode(heritage.fields)
        entries = {
            key: Entry(doc_id, place, source.record_prefix + record.id, source.label, b"", fields)
            for key, doc_id, place, mark in old
            if self._sender.can_patch and heritage.can_replace(mark)
        }
        refusals = self._sender.patch(list(entries.values()))
        patched = {key for index, key in enumerate(entries) if index not in refusals}
        source.counts.written += len(patched)
        self._ledger.claims.mark_patched(patched, heritage.mark)
        self._ledger.claims.set_state((key for key, *_ in old if key not in patched), STALE)
        self.delete_soon(source)

    def pass_on(self, source: SourceWork, entries: list[Entry]) -> dict[int, str]:
        """Send patches and deletes of documents that the ledger does not know. Returns the causes
        of the refusals, by index. One that is only for now ends the run, to keep the order."""
        self.flush()
        causes = {}
        for send, is_delete in ((self._sender.patch, False), (self._sender.delete, True)):
            indexes = [n for n, entry in enumerate(entries) if (entry.fields is None) == is_delete]
            refusals = send([entries[index] for index in indexes])
            for position, refusal in refusals.items():
                if is_transient(refusal):
                    raise self._sender.stays_down(refusal)
                causes[indexes[position]] = describe(refusal)
            if is_delete:
                source.counts.deleted += len(indexes) - len(refusals)
            else:
                source.counts.written += len(indexes) - len(refusals)
        return causes

    def delete_stale(self, source: SourceWork) -> None:
        self.delete_soon(source)
        self.flush()

    def delete_owed(self, source: SourceWork) -> None:
        """Take out what a former winner left under ids whose new winner could not be redone."""
        self.flush()
        self._delete(source, OWED)

    def _delete(self, source: SourceWork, state: int) -> None:
        """The claims' state is their intent: it is committed, and stands until confirmed."""
        claims, after = self._ledger.claims, 0
        while batch := claims.leftovers(source.key, state, after, MOST_DOCUMENTS):
            after = batch[-1].key
            batch = [one for one in batch if one.key not in source.refused_deletes]
            unwanted = [one for one in batch if state == OWED or not one.claimed]
            refused = self._send_deletes(source, unwanted)
            done = [one for one in batch if (one.id, one.place) not in refused]
            source.refused_deletes.update(o.key for o in batch if (o.id, o.place) in refused)
            if state == STALE:
                claims.forget(one.key for one in done)
            else:
                claims.set_state((one.key for one in done), DOUBT)
                self._ledger.records.make_due(one.record for one in done)
            self._ledger.commit()

    def _send_deletes(self, source: SourceWork, leftovers: list[Leftover]) -> set[tuple[str, str]]:
        """Returns the documents whose delete was refused."""
        distinct = list({(one.id, one.place): one for one in leftovers}.values())
        entries = [
            Entry(one.id, one.place, source.record_prefix + one.record_id, source.label)
            for one in distinct
        ]
        refusals = self._sender.delete(entries)
        source.counts.deleted += len(entries) - len(refusals)
        new_outages = 0
        for index, refusal in refusals.items():
            one = distinct[index]
            remark = Remark("failed", one.id, "delete", describe(refusal))
            is_first = source.remark(remark, one.item, one.item_id, one.record, transient=True)
            new_outages += is_first and is_transient(refusal)
        if new_outages:
            self._ledger.commit()
            if outage := self._outage(refusals, len(entries), new_outages):
                raise outage
        return {(distinct[index].id, distinct[index].place) for index in refusals}
