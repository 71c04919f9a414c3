"""Sharing one long item between workers.

The worker that reads it cuts its records into lots, and lends some to workers that have nothing to
do. In each lot's place it sends a notice, by which the coordinator puts the results in order.
"""

import math
import pickle
from collections.abc import Iterator
from itertools import islice
from time import perf_counter

from docweir.core.blob import Blob
from docweir.core.document import Document
from docweir.pipeline.passage import Family, Passage
from docweir.workers.messages import POSITION_BITS, ItemEnd, Job, Lent, Lot, Origin, tag_of
from docweir.workers.outbox import Outbox
from docweir.workers.reading import condemn_if_guilty, notice

LOT_SECONDS = 0.04
MOST_RECORDS = 2000
BUSY_BEFORE_LENDING = 0.1
"""Seconds. An item that takes less is not worth starting another worker."""


class Lender:
    """Serves one task."""

    def __init__(self, outbox: Outbox, batch_size: int) -> None:
        self._outbox, self._batch_size = outbox, batch_size
        self.reading_seconds = 0.0
        self._lots_lent = 0

    def kept(self, records: Iterator[Passage]) -> Iterator[list[Passage]]:
        """The lots to process here, up to the first job that has been given back."""
        size, busy, to_lend = 1, 0.0, 0
        while True:
            began = self._clock()
            lot = _gathered(records, size)
            gathered = self._clock()
            self.reading_seconds += gathered - began
            if not (lot and self._outbox.admits(lot[0])):
                return
            if isinstance(lot[-1].family.origin, ItemEnd):
                size, busy, to_lend = 1, 0.0, 0
                yield lot
            elif to_lend and (lent := self._lend(lot)):
                to_lend -= 1
                yield [lent]
            else:
                yield lot
                spent = self._clock() - gathered
                busy += spent
                fitting = int(len(lot) * LOT_SECONDS / max(spent, 1e-6))
                size = max(min(fitting, 4 * size, MOST_RECORDS), 1)
                if busy >= BUSY_BEFORE_LENDING and (spare := self._outbox.spare_room()):
                    size = max(size, self._batch_size)
                    # More than that would only start workers that the reading cannot feed.
                    to_lend = min(spare, 1 + math.ceil(spent / max(gathered - began, 1e-6)))

    def _clock(self) -> float:
        """Stands still while the worker waits for the coordinator."""
        return perf_counter() - self._outbox.waited

    def _lend(self, lot: list[Passage]) -> Passage | None:
        """The notice for the lot, or None if it has to stay."""
        self._outbox.pause()
        try:
            records = pickle.dumps(list(map(_packed, lot)), pickle.HIGHEST_PROTOCOL)
        except Exception:  # a source may put anything in a field, and pickle raises anything
            return None
        self._lots_lent += 1
        number = lot[0].family.number
        lent = Lent(lot[0].family.origin.item, self._lots_lent)
        self._outbox.lend(Lot(lent.item, lent.lot, records))
        return notice(lent, number >> POSITION_BITS << POSITION_BITS)


def _gathered(records: Iterator[Passage], size: int) -> list[Passage]:
    """Records of one item. The time bounds their bytes too."""
    lot, deadline = [], perf_counter() + 2 * LOT_SECONDS
    for passage in islice(records, size):
        lot.append(passage)
        if type(passage.family.origin) is ItemEnd or perf_counter() > deadline:
            break
    return lot


def _packed(passage: Passage) -> object:
    """A plain row takes a fifth of the time as a tuple."""
    origin, doc = passage.family.origin, passage.doc
    if passage.next_step == 0 and doc._is_plain():
        return origin.position, origin.id, origin.hash, origin.inherited, doc.fields
    _refuse_files(doc)
    return passage


def _refuse_files(doc: Document) -> None:
    if doc._blob is not None and (type(doc._blob) is not Blob or doc._blob.path):
        raise pickle.PicklingError("the file may be gone, or on another machine")
    for child in doc.children:
        _refuse_files(child)


def borrowed(records: bytes, job: Job) -> list[Passage]:
    """The passages of a lot, as those of a task's only job."""
    passages = []
    for packed in pickle.loads(records):
        if type(packed) is tuple:
            position, doc_id, digest, inherited, fields = packed
            origin = Origin(job.key, position, doc_id, digest, inherited, job.known)
            passage = Passage(Document(doc_id, fields), Family(origin, tag_of(doc_id)), doc_id)
        else:
            passage = packed
            passage.family.number &= (1 << POSITION_BITS) - 1
        if job.guilty and isinstance(passage.family.origin, Origin):
            condemn_if_guilty(passage, job)
        passages.append(passage)
    return passages
