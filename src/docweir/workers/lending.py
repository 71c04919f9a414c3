"""Sharing one long item between workers.

The worker that reads it cuts its records into lots, and lends some to workers that have nothing to
do. In each lot's place it sends a notice, by which the coordinator puts the results in order.
"""

import io
import math
import pickle
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from docweir.core.blob import Blob
from docweir.core.document import Document
from docweir.pipeline.passage import Family, Passage
from docweir.pipeline.steps import Groups
from docweir.workers.messages import POSITION_BITS, ItemEnd, Job, Lent, Lot, Origin, tag_of
from docweir.workers.outbox import Outbox
from docweir.workers.reading import condemn_if_guilty, notice

LOT_SECONDS = 0.04
BUSY_BEFORE_LENDING = 0.1
"""Seconds. An item that takes less is not worth starting another worker."""
_RELIABLE = {"builtins", "datetime", "decimal", "zoneinfo", "docweir"}
"""The packages whose objects are known to come out of a pickle again."""


class Lender:
    """Serves one task. It keeps a lot's worth of work, lends some lots as large, and so on."""

    def __init__(self, outbox: Outbox, batch_size: int) -> None:
        self._outbox, self._batch_size = outbox, batch_size
        self.reading_seconds = 0.0
        self._lots_lent = 0

    def kept(self, groups: Groups) -> Groups:
        """The groups to process here, up to the first job that has been given back."""
        groups = self._timed(groups)
        busy, own = 0.0, _Turn(self.reading_seconds)
        for group in groups:
            began = self._clock()
            yield group
            own.seconds += self._clock() - began
            own.records += len(group)
            if _ends_item(group):
                busy, own = 0.0, _Turn(self.reading_seconds)
            elif own.seconds >= LOT_SECONDS:
                busy += own.seconds
                if busy >= BUSY_BEFORE_LENDING and (yield from self._lend_some(groups, own)):
                    busy = 0.0
                own = _Turn(self.reading_seconds)

    def _timed(self, groups: Groups) -> Iterator[list[Passage]]:
        began = self._clock()
        for group in groups:
            self.reading_seconds += self._clock() - began
            if not self._outbox.admits(group[0]):
                return
            yield group
            began = self._clock()

    def _clock(self) -> float:
        """Stands still while the worker waits for the coordinator."""
        return perf_counter() - self._outbox.waited

    def _lend_some(self, groups: Groups, own: "_Turn") -> Generator[list[Passage], None, bool]:
        """Yields the notices, and a group that has to stay. Returns whether the item has ended."""
        # More would only start workers that the reading cannot feed.
        fed = 1 + math.ceil(own.seconds / max(self.reading_seconds - own.read_before, 1e-6))
        size = max(own.records, self._batch_size)
        for _ in range(min(self._outbox.spare_room(), fed)):
            lot, count, staying = [], 0, None
            for group in groups:
                self._outbox.pause()
                if _ends_item(group) or not (pickled := _pickled(group)):
                    staying = group
                    break
                lot.append(pickled)
                first, count = group[0], count + len(group)
                if count >= size or sum(map(len, lot)) >= Outbox.MOST_BYTES:
                    break
            if lot:
                yield [self._lend(lot, first.family)]
            if staying:
                yield staying
                return _ends_item(staying)
        return False

    def _lend(self, records: list[bytes], first: Family) -> Passage:
        self._lots_lent += 1
        self._outbox.lend(Lot(first.origin.item, self._lots_lent, records))
        job = first.number >> POSITION_BITS << POSITION_BITS
        return notice(Lent(first.origin.item, self._lots_lent), job)


@dataclass
class _Turn:
    """What the worker has processed itself since it last looked for others."""

    read_before: float
    seconds: float = 0.0
    records: int = 0


def _ends_item(group: list[Passage]) -> bool:
    return type(group[-1].family.origin) is ItemEnd


class _Pickler(pickle.Pickler):
    has_met_strangers = False

    def reducer_override(self, value: object) -> Any:
        """Not called for text, numbers, lists and maps."""
        if type(value).__module__.partition(".")[0] not in _RELIABLE:
            self.has_met_strangers = True
        return NotImplemented


def _pickled(group: list[Passage]) -> bytes | None:
    """None if another worker could not make the records again."""
    pickler = _Pickler(stream := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
    try:
        pickler.dump(list(map(_packed, group)))
        if pickler.has_met_strangers:
            pickle.loads(stream.getvalue())
    except Exception:  # a source may put anything in a field, and pickle raises anything
        return None
    return stream.getvalue()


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
    """A group of a lot, as records of a task's only job."""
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
