"""The protocol between ledger and sink: intent, write, confirm, delete, confirm."""

import threading
import time

from docweir.core.errors import describe
from docweir.core.kinds import Entry, Sink
from docweir.sync.ledger.claims import Leftover
from docweir.sync.ledger.ledger import Ledger
from docweir.sync.ledger.schema import DOUBT, OWED, STALE
from docweir.sync.sending import is_transient, send
from docweir.sync.work import ItemWork, RecordWork, SourceWork
from docweir.workers.messages import Remark

MOST_DOCUMENTS = 4000
_MOST_BYTES = 8 << 20
_LONGEST_WAIT = 0.5


class Delivery:
    """Gathers planned writes into a batch. Rows planned in the ledger are committed only here,
    together with the intent that lists them."""

    def __init__(self, ledger: Ledger, sink: Sink, stop: threading.Event) -> None:
        self._ledger, self._sink, self._stop = ledger, sink, stop
        # By document, so that a better claim replaces a worse one that has not yet been sent.
        self._writes: dict[tuple[str, str], tuple[Entry, int, RecordWork]] = {}
        self._records: dict[int, RecordWork] = {}
        self._items: list[ItemWork] = []
        self._bytes = 0
        self._flushed = time.monotonic()

    def touch(self, record: RecordWork) -> None:
        self._records[record.key] = record

    def write(self, entry: Entry, claim: int, record: RecordWork) -> None:
        self._writes[entry.id, entry.place] = (entry, claim, record)
        self._bytes += len(entry.data)

    def finish(self, item: ItemWork) -> None:
        """Store the item's version once all that it has given is confirmed."""
        self._items.append(item)

    def flush_if_full(self) -> None:
        most = max(len(self._writes), len(self._records), len(self._items))
        if most >= MOST_DOCUMENTS or self._bytes >= _MOST_BYTES:
            self.flush()

    def flush_if_old(self) -> None:
        if not (self._records or self._items):
            self._flushed = time.monotonic()
        elif time.monotonic() - self._flushed >= _LONGEST_WAIT:
            self.flush()

    def flush(self) -> None:
        ledger = self._ledger
        writes, records, items = list(self._writes.values()), self._records, self._items
        self._writes, self._records, self._items, self._bytes = {}, {}, [], 0
        if writes:
            ledger.add_intent(records, (claim for _, claim, _ in writes))
            ledger.commit()
            entries = [entry for entry, _, _ in writes]
            for index, refusal in send(self._sink, self._sink.write, entries, self._stop).items():
                self._refuse(*writes[index], refusal)
            for _, _, record in writes:
                record.item.source.counts.written += 1
            ledger.clear_intents()
        with_stale = {}
        for record in records.values():
            if record.due:
                ledger.records.make_due([record.key])
            # The old documents are a refused record's last good ones.
            if record.stale and not record.refused:
                ledger.claims.set_state(record.stale, STALE)
                with_stale[record.item.source.key] = record.item.source
        ledger.items.mark_done(
            (i.version, i.source.fingerprint, i.records, i.job.key) for i in items
        )
        ledger.commit()
        for source in with_stale.values():
            self._delete(source, STALE)
        self._flushed = time.monotonic()

    def _refuse(self, entry: Entry, claim: int, record: RecordWork, refusal: Exception) -> None:
        transient = is_transient(refusal)
        record.refused = True
        record.due |= transient
        record.item.source.counts.written -= 1
        self._ledger.claims.doubt([claim])
        remark = Remark("failed", entry.id, "sink", describe(refusal))
        record.item.remark(remark, record.key, transient=transient)

    def delete_stale(self, source: SourceWork) -> None:
        self.flush()
        self._delete(source, STALE)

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
            refused = self._send_deletes(
                source, [o for o in batch if state == OWED or not o.claimed]
            )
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
        entries = [Entry(one.id, one.place, one.record_id, source.label) for one in distinct]
        refusals = send(self._sink, self._sink.delete, entries, self._stop) if entries else {}
        source.counts.deleted += len(entries) - len(refusals)
        for index, refusal in refusals.items():
            one = distinct[index]
            remark = Remark("failed", one.id, "delete", describe(refusal))
            source.remark(remark, one.item, one.item_id, one.record, transient=True)
        return {(distinct[index].id, distinct[index].place) for index in refusals}
