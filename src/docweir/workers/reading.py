"""Reading a task's items into records, and passing over those that have not changed."""

import itertools
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from time import perf_counter
from typing import Any

from docweir.core.document import Document, action_named
from docweir.core.errors import OUTAGES, DocumentError, ItemUnavailableError, describe
from docweir.core.kinds import Source, Stream
from docweir.core.values import each_to_json, to_json
from docweir.pipeline.passage import END, FAMILY, STEP, Family, Lookout, Passage
from docweir.pipeline.steps import Groups
from docweir.workers.messages import (
    HASH_BYTES,
    POSITION_BITS,
    READING,
    BadRecord,
    ItemEnd,
    Job,
    Origin,
    Recipe,
    Result,
    Task,
    tag_of,
)
from docweir.workers.outbox import Outbox
from docweir.workers.packing import checked_id

_QUESTIONS_AT_ONCE = 1000
_BYTES_AT_ONCE = 8 << 20
MOST_IN_A_GROUP = 200
"""More would not stay in the processor's cache from one stage to the next."""
_GROUP_SECONDS = 0.005


class Reader:
    def __init__(self, source: Source, recipe: Recipe, lookout: Lookout) -> None:
        self._source, self._recipe, self._lookout = source, recipe, lookout
        self._is_stream = isinstance(source, Stream)
        self._hashes_rows = self._is_stream or not recipe.passes
        self._bytes_read = 0

    def changed(self, task: Task, outbox: Outbox) -> Groups:
        """The records to process, the bad ones and each item's end, in order. A group is of one
        item."""
        groups = self._wanted(task, outbox)
        has_guilty = any(job.guilty for job in task.jobs)
        return _with_failures_sent(groups, outbox) if has_guilty else groups

    def _wanted(self, task: Task, outbox: Outbox) -> Groups:
        """It reads on while the coordinator looks up which of the last batch have changed."""
        asking: list[list[Passage]] = []
        asked: Groups | None = None
        count = self._bytes_read = 0
        for index, job in enumerate(task.jobs):
            if index >= outbox.jobs_kept:
                break
            for group in self._read(index, job):
                if not (job.known or asking or asked):
                    yield group
                    continue
                asking.append(group)
                count += len(group)
                must_wait = _ends_in_a_file(group)
                if must_wait or count >= _QUESTIONS_AT_ONCE or self._bytes_read >= _BYTES_AT_ONCE:
                    yield from asked or ()
                    asked, asking = outbox.wanted(asking), []
                    count = self._bytes_read = 0
                    if must_wait:
                        yield from asked
                        asked = None
        yield from asked or ()
        yield from outbox.wanted(asking)

    def _read(self, index: int, job: Job) -> Groups:
        whereabouts, first = self._lookout.whereabouts, index << POSITION_BITS
        end, found = ItemEnd(job.key), list[Any]()
        position, activity = 1, self._lookout.activity
        group: list[Passage] = []
        try:
            self._approach(job, position, first)
            deadline = perf_counter() + _GROUP_SECONDS
            for one in self._source.read(job.item):
                position += 1
                if type(one) is Document and one._blob is None and not (one.children or job.guilty):
                    found.append(one)
                else:
                    group += self._rows(found, job, position - 1, first)
                    found = []
                    group.append(self._record(one, job, position - 1, first))
                    if _ends_in_a_file(group):
                        yield group
                        group, deadline = [], perf_counter() + _GROUP_SECONDS
                    self._approach(job, position, first)
                if position % MOST_IN_A_GROUP == 1 or perf_counter() > deadline:
                    if group := group + self._rows(found, job, position, first):
                        yield group
                    group, found, deadline = [], [], perf_counter() + _GROUP_SECONDS
                    self._approach(job, position, first)
                whereabouts[FAMILY] = first + position
        except (Exception, SystemExit) as error:
            outage = isinstance(error, OUTAGES)
            is_transient = outage or isinstance(error, OSError | ItemUnavailableError)
            end = ItemEnd(job.key, describe(error), is_transient, outage)
        end.inherited, end.notes, activity.notes = job.item.inherited, activity.notes, []
        yield [*group, *self._rows(found, job, position, first), notice(end, first)]

    def _rows(self, docs: list[Document], job: Job, end: int, first: int) -> list[Passage]:
        """The records before the position `end`, which are fields alone. If none needs a closer
        look, as most often, they are hashed side by side."""
        start = end - len(docs)
        if not (self._source.id_prefix or self._recipe.inherit) and _are_usual(docs):
            with suppress(DocumentError, UnicodeError):
                return self._usual_rows(docs, job, start, first)
        return [self._record(doc, job, position, first) for position, doc in enumerate(docs, start)]

    def _usual_rows(self, docs: list[Document], job: Job, start: int, first: int) -> list[Passage]:
        digests: Iterable[bytes] = itertools.repeat(b"")
        if self._hashes_rows or job.known:
            contents = each_to_json([(doc.id, "add", doc.fields, 0) for doc in docs])
            self._bytes_read += sum(map(len, contents))
            fingerprint = self._recipe.fingerprint
            digests = [sha256(fingerprint + one).digest()[:HASH_BYTES] for one in contents]
        key, is_old = job.key, job.known or self._is_stream
        return [
            Passage(
                doc,
                Family(Origin(key, position, doc.id, digest, b"", is_old), first + tag_of(doc.id)),
                doc.id,
            )
            for position, doc, digest in zip(itertools.count(start), docs, digests, strict=False)
        ]

    def _approach(self, job: Job, position: int, first: int) -> None:
        if (verdict := job.guilty.get(position)) and verdict.in_reading:
            raise DocumentError(verdict.cause)
        self._lookout.activity.document = None
        whereabouts = self._lookout.whereabouts
        whereabouts[FAMILY], whereabouts[STEP] = first + position, READING

    def _record(self, found: object, job: Job, position: int, first: int) -> Passage:
        try:
            doc = self._checked(found)
            inherit = self._recipe.inherit
            inherited = to_json({name: doc.get(name) for name in inherit}) if inherit else b""
        except DocumentError as error:
            return notice(BadRecord(job.key, position, describe(error)), first + position)
        origin = Origin(job.key, position, doc.id, b"", inherited, job.known or self._is_stream)
        passage = Passage(doc, Family(origin, first + tag_of(doc.id)), doc.id)
        # From here on a fault is the record's, so that its old documents get its access list.
        try:
            if self._hashes_rows or doc._blob is not None or job.known:
                content = self._content(doc)
                origin.hash = sha256(self._recipe.fingerprint + content).digest()[:HASH_BYTES]
        except (DocumentError, OSError) as error:
            passage.end("failed", "read", describe(error))
            content = to_json(doc.id) + inherited + doc.reason.encode()
            origin.hash = sha256(self._recipe.fingerprint + content).digest()[:HASH_BYTES]
            if isinstance(error, OSError):
                passage.family.held_back = ("read", doc.reason)
        if job.guilty:
            condemn_if_guilty(passage, job)
        return passage

    def _checked(self, found: object) -> Document:
        if not isinstance(found, Document):
            if isinstance(found, BaseException):
                raise found
            raise DocumentError(f"`read` gave a {type(found).__name__}, not a Document")
        found.id = self._source.id_prefix + checked_id(found.id)
        if found.action != "add":
            found.action = action_named(found.action)
            if found.action == "update":
                raise DocumentError(f"'{found.id}' is an update, which only a stream can give")
        return found

    def _content(self, doc: Document) -> bytes:
        """What stands for all of a record in its hash."""
        content = to_json((doc.id, doc.action, doc.fields, len(doc.children)))
        self._bytes_read += len(content)
        if doc._blob is not None:
            content += doc._blob.digest()
            self._bytes_read += doc._blob.size
        return b"".join([content, *map(self._content, doc.children)]) if doc.children else content


def _are_usual(docs: list[Document]) -> bool:
    return len(docs) > 1 and all(type(d.id) is str and d.id and d.action == "add" for d in docs)


def _ends_in_a_file(group: list[Passage]) -> bool:
    """Whether the last record needs a file, which its source may remove once it reads on."""
    blob = group[-1].doc._blob
    return blob is not None and blob.path is not None and blob._data is None


def _with_failures_sent(groups: Groups, outbox: Outbox) -> Groups:
    """A record that has killed a worker is reported before the next can kill this one. Otherwise
    the coordinator could not stop a run in which they all do."""
    for group in groups:
        start = 0
        for end in [place for place, one in enumerate(group, 1) if one.fate == "failed"]:
            yield group[start:end]
            outbox.send()
            start = end
        if start < len(group):
            yield group[start:]


def condemn_if_guilty(record: Passage, job: Job) -> None:
    if verdict := job.guilty.get(tag_of(record.born_as)):
        record.end("failed", verdict.stage, verdict.cause)


def notice(result: Result, number: int) -> Passage:
    """A result that travels through the pipeline untouched, so as to keep its place."""
    return Passage(Document(""), Family(result, number), "", next_step=END)
