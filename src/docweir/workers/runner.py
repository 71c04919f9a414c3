"""Doing a task: reading items, passing over unchanged records, and running the pipeline."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import cast

from docweir.core import registry
from docweir.core.component import Context, bind, start_on
from docweir.core.document import Document, action_named
from docweir.core.errors import OUTAGES, DocumentError, ItemUnavailableError, describe
from docweir.core.kinds import Sink, Source, Stream
from docweir.core.memo import Memo
from docweir.core.options import relative_to
from docweir.core.values import to_json
from docweir.pipeline.passage import END, FAMILY, STEP, Family, Lookout, Passage
from docweir.pipeline.tree import StageTree
from docweir.workers.messages import (
    POSITION_BITS,
    READING,
    BadRecord,
    Coordinator,
    Costs,
    ItemEnd,
    Job,
    Question,
    Recipe,
    Task,
    tag_of,
)
from docweir.workers.outbox import Origin, Outbox
from docweir.workers.packing import HASH_BYTES, Packer, checked_id

_QUESTIONS_AT_ONCE = 1000
_BYTES_AT_ONCE = 16 << 20

_Read = tuple[Passage, int]
"""A record's passage, and about how much memory it holds."""


class Runner:
    def __init__(self, recipe: Recipe, lookout: Lookout) -> None:
        self._recipe = recipe
        self._lookout = lookout
        with relative_to(recipe.folder):
            self._source = cast(Source, registry.build_entry("source", recipe.source))
            self._sink = cast(Sink, registry.build_entry("sink", recipe.sink))
            self.tree = StageTree(recipe.pipeline, recipe.inherit)
        self._memo = Memo(recipe.state_folder, recipe.memo_size, read_only=recipe.read_only)
        self._is_stream = isinstance(self._source, Stream)
        self._outbox: Outbox | None = None

    def start(self, stack: ExitStack) -> None:
        recipe = self._recipe
        context = Context(
            recipe.folder,
            recipe.run_id,
            recipe.state_folder,
            recipe.read_only,
            _memo=stack.enter_context(closing(self._memo)),
            _inherit=recipe.inherit,
            _activity=self._lookout.activity,
        )
        bind(self._sink, context)
        start_on(stack, self._source, context)
        self.tree.start(stack, context)

    def run(self, task: Task, coordinator: Coordinator) -> Costs:
        began, lookout = time.perf_counter(), self._lookout
        lookout.singly = task.singly
        with closing(Outbox(task, coordinator, lookout)) as outbox:
            self._outbox = outbox
            with closing(Packer(self._sink, self._recipe, outbox, lookout)) as packer:
                records = outbox.admitted(self._changed(task, outbox))
                for passage in self.tree.run(records, lookout):
                    packer.add(passage)
            outbox.send()
        lookout.activity.document = None
        misses = self._memo.misses
        stages = [(*cost, misses.pop(cost[0], 0)) for cost in self.tree.take_costs()]
        return Costs(time.perf_counter() - began, stages)

    def relieve(self) -> None:
        """Called now and then from another thread, so that a slow record delays no other."""
        if outbox := self._outbox:
            outbox.relieve()

    def _changed(self, task: Task, outbox: Outbox) -> Iterator[Passage]:
        asking: list[Passage] = []
        held = 0
        for index, job in enumerate(task.jobs):
            if index >= outbox.jobs_kept:
                break
            for passage, size in self._read(index, job):
                if not (job.known or asking):
                    yield passage
                    continue
                asking.append(passage)
                held += size
                if len(asking) >= _QUESTIONS_AT_ONCE or held >= _BYTES_AT_ONCE:
                    yield from outbox.wanted(asking)
                    asking, held = [], 0
        yield from outbox.wanted(asking)

    def _read(self, index: int, job: Job) -> Iterator[_Read]:
        """The item's records and bad records, then its end. All travel as passages, in order."""
        whereabouts, first = self._lookout.whereabouts, index << POSITION_BITS
        end = ItemEnd(job.key)
        position, activity = 1, self._lookout.activity
        try:
            self._approach(job, position, first)
            for found in self._source.read(job.item):
                yield self._record(found, job, position, first)
                position += 1
                if job.guilty:
                    self._approach(job, position, first)
                activity.document = None
                whereabouts[FAMILY], whereabouts[STEP] = first + position, READING
        except (Exception, SystemExit) as error:
            outage = isinstance(error, OUTAGES)
            is_transient = outage or isinstance(error, OSError | ItemUnavailableError)
            end = ItemEnd(job.key, describe(error), is_transient, outage)
        end.inherited, end.notes, activity.notes = job.item.inherited, activity.notes, []
        yield _notice(end, first), 0

    def _approach(self, job: Job, position: int, first: int) -> None:
        if (verdict := job.guilty.get(position)) and verdict.in_reading:
            raise DocumentError(verdict.cause)
        self._lookout.activity.document = None
        whereabouts = self._lookout.whereabouts
        whereabouts[FAMILY], whereabouts[STEP] = first + position, READING

    def _record(self, found: object, job: Job, position: int, first: int) -> _Read:
        try:
            if isinstance(found, BaseException):
                raise found
            if not isinstance(found, Document):
                raise DocumentError(f"`read` gave a {type(found).__name__}, not a Document")
            found.id = self._source.id_prefix + checked_id(found.id)
            if found.action != "add":
                found.action = action_named(found.action)
                if found.action == "update":
                    raise DocumentError(f"'{found.id}' is an update, which only a stream can give")
            inherit = self._recipe.inherit
            inherited = to_json({name: found.get(name) for name in inherit}) if inherit else b""
        except DocumentError as error:
            return _notice(BadRecord(job.key, position, describe(error)), first + position), 0
        tag = tag_of(found.id)
        passage = Passage(found, family := Family(None, first + tag))
        digest, size = hashlib.sha256(self._recipe.fingerprint), 0
        # From here on a fault is the record's, so that its old documents get its access list.
        try:
            size = _absorb(digest, found)
        except (DocumentError, OSError) as error:
            passage.end("failed", "read", describe(error))
            digest.update(inherited + found.reason.encode())
            if isinstance(error, OSError):
                family.held_back = ("read", found.reason)
        if job.guilty and (verdict := job.guilty.get(tag)):
            passage.end("failed", verdict.stage, verdict.cause)
        question = Question(job.key, position, found.id, digest.digest()[:HASH_BYTES])
        family.origin = Origin(question, inherited, job.known or self._is_stream)
        return passage, size


def _absorb(digest: "hashlib._Hash", doc: Document) -> int:
    """Feed all of a record to its hash. Returns its size."""
    encoded = to_json((doc.id, doc.action, doc.fields, len(doc.children)))
    digest.update(encoded)
    size = len(encoded)
    if doc._blob is not None:
        digest.update(doc._blob.digest())
        size += doc._blob.size
    for child in doc.children:
        size += _absorb(digest, child)
    return size


def _notice(result: BadRecord | ItemEnd, number: int) -> Passage:
    passage = Passage(Document(""), Family(result, number))
    passage.next_step = END
    return passage
