"""Turning finished passages into results: encoded, hashed, and gathered by family."""

import hashlib
import tempfile
import time
from typing import IO, Self

import msgspec

from docweir.core.document import claim_name
from docweir.core.errors import DocumentError, describe
from docweir.core.kinds import Sink
from docweir.core.values import to_json
from docweir.pipeline.passage import FAMILY, STEP, Lookout, Passage
from docweir.workers.frames import read_frame, write_frame
from docweir.workers.messages import (
    ENCODING,
    Coordinator,
    Ending,
    Output,
    Part,
    Question,
    Remark,
    Result,
)

HASH_BYTES = 16

_MOST_DOCUMENTS = 1000
_MOST_BYTES = 2 << 20
_LONGEST_WAIT = 0.2

_Piece = tuple[list[Output], list[Remark]]


def checked_id(doc_id: object) -> str:
    if isinstance(doc_id, str) and doc_id:
        return doc_id if doc_id.isascii() else _storable(doc_id)
    if isinstance(doc_id, int) and not isinstance(doc_id, bool):
        return str(doc_id)
    raise DocumentError(f"an id should be text that is not empty, not {doc_id!r:.40}")


def _storable(text: object) -> str:
    return str(text).encode(errors="backslashreplace").decode()


class Packer:
    """Sends nothing of a family until all of it is known, since a service going down holds back
    the whole record. A family that outgrows one message waits in a temporary file."""

    def __init__(self, sink: Sink, label: str, coordinator: Coordinator, lookout: Lookout) -> None:
        self._sink = sink
        self._label = label
        self._coordinator = coordinator
        self._lookout = lookout
        self._outputs: list[Output] = []
        self._remarks: list[Remark] = []
        self._family_bytes = 0
        self._spool: IO[bytes] | None = None
        self._results: list[Result] = []
        self._documents = self._bytes = 0
        self._send_by = time.monotonic() + _LONGEST_WAIT

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._forget_spool()

    def add(self, passage: Passage) -> None:
        origin = passage.family.origin
        if not isinstance(origin, Question):
            self._queue(origin, 1, 0)
            return
        if not passage.family.held_back:
            self._gather(passage, origin)
        if passage.parent is None:
            self._close_family(passage, origin)
        elif (
            len(self._outputs) + len(self._remarks) >= _MOST_DOCUMENTS
            or self._family_bytes >= _MOST_BYTES
        ):
            self._spool = self._spool or tempfile.TemporaryFile()  # noqa: SIM115
            write_frame(self._spool, msgspec.msgpack.encode((self._outputs, self._remarks)))
            self._outputs, self._remarks, self._family_bytes = [], [], 0

    def send(self) -> None:
        if self._results:
            self._coordinator.take(self._results)
        self._results, self._documents, self._bytes = [], 0, 0
        self._send_by = time.monotonic() + _LONGEST_WAIT

    def _gather(self, passage: Passage, origin: Question) -> None:
        doc = passage.doc
        if passage.fate in (None, "skipped") and doc.action != "delete":
            whereabouts = self._lookout.whereabouts
            whereabouts[FAMILY], whereabouts[STEP] = passage.family.number, ENCODING
            try:
                self._outputs.append(self._encode(passage, origin.id))
            except Exception as error:
                passage.end("failed", "sink", describe(error))
        for stage, note in passage.notes:
            self._remarks.append(Remark("note", _storable(doc.id), stage, _storable(note)))
        if passage.fate == "dropped" or passage.fate == "failed":
            doc_id, born_as = _storable(doc.id), _storable(passage.born_as)
            reason = _storable(doc.reason)
            self._remarks.append(Remark(passage.fate, doc_id, passage.stage, reason, born_as))

    def _encode(self, passage: Passage, record_id: str) -> Output:
        doc = passage.doc
        doc.id = checked_id(doc.id)
        # A copy: a stage that is still yielding may share the dict, or the document, with others.
        fields = doc.fields
        doc.fields = fields.copy()
        claim_name(doc.fields, "record_id", record_id)
        claim_name(doc.fields, "docweir_source", self._label)
        place, data = self._sink.locate(doc), self._sink.encode(doc)
        doc.fields = fields
        if not (isinstance(place, str) and isinstance(data, bytes)):
            raise DocumentError("the sink's `encode` should give bytes, and its `locate` text")
        self._family_bytes += len(data)
        digest = hashlib.sha256(data).digest()[:HASH_BYTES]
        return Output(doc.id, place, digest, data, _lineage(passage))

    def _close_family(self, record: Passage, origin: Question) -> None:
        family = record.family
        item, position, record_id = origin.item, origin.position, origin.id
        ending: Ending = "done"
        if family.held_back:
            ending = "held back"
            self._outputs, self._remarks = [], [Remark("failed", record_id, *family.held_back)]
        elif record.fate == "failed":
            ending = "failed"
        elif record.doc.action == "delete":
            ending, self._outputs = "deleted", []
        if self._spool and ending in ("done", "failed"):
            self._spool.seek(0)
            while frame := read_frame(self._spool):
                outputs, remarks = msgspec.msgpack.decode(frame, type=_Piece)
                part = Part(item, position, record_id, None, outputs, remarks, "more")
                self._queue(part, _MOST_DOCUMENTS, len(frame))
        self._forget_spool()
        digest = None if family.held_back or family.uses_clock else origin.hash
        part = Part(item, position, record_id, digest, self._outputs, self._remarks, ending)
        size = self._family_bytes
        self._outputs, self._remarks, self._family_bytes = [], [], 0
        self._queue(part, len(part.outputs) or 1, size)

    def _queue(self, result: Result, documents: int, size: int) -> None:
        self._results.append(result)
        self._documents += documents
        self._bytes += size
        if (
            self._documents >= _MOST_DOCUMENTS
            or self._bytes >= _MOST_BYTES
            or time.monotonic() >= self._send_by
        ):
            self.send()

    def _forget_spool(self) -> None:
        if self._spool:
            self._spool.close()
            self._spool = None


def _lineage(passage: Passage) -> str | None:
    parent = passage.parent
    if parent is None or (parent.parent is None and passage.born_as == passage.doc.id):
        return None
    ids = []
    while passage.parent is not None:
        ids.append(_storable(passage.born_as))
        passage = passage.parent
    return to_json(ids[::-1]).decode()
