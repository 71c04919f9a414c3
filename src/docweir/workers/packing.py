"""Turning finished passages into results: encoded, hashed, and gathered by family."""

import hashlib
import tempfile
from contextlib import suppress
from typing import IO

import msgspec

from docweir.core.document import MATCHING, Document, claim_name
from docweir.core.errors import DocumentError, describe
from docweir.core.heritage import Heritage
from docweir.core.kinds import Sink
from docweir.core.values import to_json
from docweir.pipeline.passage import FAMILY, STEP, Lookout, Passage
from docweir.workers.frames import read_frame, write_frame
from docweir.workers.messages import (
    ENCODING,
    HASH_BYTES,
    Ending,
    Origin,
    Output,
    Part,
    Recipe,
    Remark,
    Result,
)
from docweir.workers.outbox import Outbox

_NOT_PATCHED = ("text", "vector")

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

    def __init__(self, sink: Sink, recipe: Recipe, outbox: Outbox, lookout: Lookout) -> None:
        self._sink = sink
        self._recipe = recipe
        self._outbox = outbox
        self._lookout = lookout
        self._outputs: list[Output] = []
        self._remarks: list[Remark] = []
        self._family_bytes = 0
        self._carried: set[bytes] = set()
        self._has_children = False
        self._spool: IO[bytes] | None = None

    def add(self, passages: list[Passage]) -> None:
        plain: list[Result] = []
        for passage in passages:
            family = passage.family
            origin = family.origin
            # The short way is for a record that has come through as one document and no more.
            if (
                type(origin) is Origin
                and not (passage.fate or passage.parent or passage.notes or self._has_children)
                and not (family.held_back or origin.inherited or passage.doc.action != "add")
                and (output := self._output(passage, origin))
            ):
                digest = None if family.uses_clock else origin.hash
                part = Part(origin.item, origin.position, origin.id, digest, [output], [], "done")
                plain.append(part)
            else:
                if plain:
                    self._put(plain, len(plain))
                    plain = []
                self._add_any(passage)
        if plain:
            self._put(plain, len(plain))

    def _put(self, results: list[Result], documents: int) -> None:
        size, self._family_bytes = self._family_bytes, 0
        self._outbox.put(results, documents, size)

    def _add_any(self, passage: Passage) -> None:
        origin = passage.family.origin
        if not isinstance(origin, Origin):
            self._outbox.put([origin], 1, 0)
            return
        if not passage.family.held_back:
            self._gather(passage, origin)
        if passage.parent is None:
            self._close_family(passage, origin)
            return
        self._has_children = True
        if (
            len(self._outputs) + len(self._remarks) >= Outbox.MOST_DOCUMENTS
            or self._family_bytes >= Outbox.MOST_BYTES
        ):
            self._spool = self._spool or tempfile.TemporaryFile()  # noqa: SIM115
            write_frame(self._spool, msgspec.msgpack.encode((self._outputs, self._remarks)))
            self._outputs, self._remarks, self._family_bytes = [], [], 0

    def _output(self, passage: Passage, origin: Origin) -> Output | None:
        """None if the sink cannot take the document, which has then failed."""
        whereabouts = self._lookout.whereabouts
        whereabouts[FAMILY], whereabouts[STEP] = passage.family.number, ENCODING
        try:
            return self._encode(passage, origin)
        except Exception as error:
            passage.end("failed", "sink", describe(error))
            return None

    def _gather(self, passage: Passage, origin: Origin) -> None:
        doc = passage.doc
        is_sent = doc.action != "delete" or self._recipe.passes or MATCHING in doc.fields
        is_sent = is_sent and passage.fate in (None, "skipped")
        if is_sent and (output := self._output(passage, origin)):
            self._outputs.append(output)
        for stage, note in passage.notes:
            self._remarks.append(Remark("note", _storable(doc.id), stage, _storable(note)))
        if passage.fate == "dropped" or passage.fate == "failed":
            doc_id, born_as = _storable(doc.id), _storable(passage.born_as)
            reason = _storable(doc.reason)
            self._remarks.append(Remark(passage.fate, doc_id, passage.stage, reason, born_as))

    def _encode(self, passage: Passage, origin: Origin) -> Output:
        doc = passage.doc
        doc.id = checked_id(doc.id)
        if doc.action == "delete":
            return self._delete(doc)
        # A copy: a stage that is still yielding may share the dict, or the document, with others.
        fields, sink, recipe = doc.fields, self._sink, self._recipe
        if sink.own_fields:
            doc.fields = own = fields.copy()
            if own.setdefault("record_id", origin.id) is not origin.id:
                claim_name(own, "record_id", origin.id)
            if own.setdefault("docweir_source", recipe.label) is not recipe.label:
                claim_name(own, "docweir_source", recipe.label)
        place, data = sink.locate(doc), sink.encode(doc)
        shape = others = None
        if recipe.patches:
            shape, others = _shape_and_others(doc, origin.seen_before)
        doc.fields = fields
        if origin.inherited and len(self._carried) < 2:
            self._carried.add(self._inherited(doc))
        if not (isinstance(place, str) and isinstance(data, bytes)):
            raise DocumentError("the sink's `encode` should give bytes, and its `locate` text")
        self._family_bytes += len(data) + len(others) if others else len(data)
        digest = b"" if recipe.passes else hashlib.sha256(data).digest()[:HASH_BYTES]
        lineage = _lineage(passage) if passage.parent else None
        return Output(doc.id, place, digest, data, lineage, shape, others)

    def _delete(self, doc: Document) -> Output:
        matching = doc.fields.pop(MATCHING, None)
        if not self._recipe.passes:
            raise DocumentError("a delete by field needs a source with `pass_through`")
        others = to_json(matching) if matching else None
        return Output(doc.id, self._sink.locate(doc), b"", b"", None, None, others)

    def _inherited(self, doc: Document) -> bytes:
        return to_json({name: doc.fields.get(name) for name in self._recipe.inherit})

    def _heritage(self, record: Passage, origin: Origin) -> Heritage:
        carried, has_children = self._carried, self._has_children
        self._carried = set()
        final = None
        if has_children or not (record.family.held_back or record.fate in ("failed", "dropped")):
            with suppress(DocumentError):
                final = self._inherited(record.doc)
        return Heritage.of(origin.inherited, final, carried <= {final})

    def _close_family(self, record: Passage, origin: Origin) -> None:
        family = record.family
        item, position, record_id = origin.item, origin.position, origin.id
        heritage = self._heritage(record, origin) if origin.inherited else None
        self._has_children = False
        ending: Ending = "done"
        if family.held_back:
            ending = "held back"
            self._outputs, self._remarks = [], [Remark("failed", record_id, *family.held_back)]
        elif record.fate == "failed":
            ending = "failed"
        elif record.doc.action == "delete" and not self._recipe.passes:
            ending, self._outputs = "deleted", []
        elif record.fate == "dropped":
            ending = "dropped"
        if self._spool and ending not in ("held back", "deleted"):
            self._spool.seek(0)
            while frame := read_frame(self._spool):
                outputs, remarks = msgspec.msgpack.decode(frame, type=_Piece)
                part = Part(item, position, record_id, None, outputs, remarks, "more", heritage)
                self._outbox.put([part], Outbox.MOST_DOCUMENTS, len(frame))
        self.close()
        digest = None if family.held_back or family.uses_clock else origin.hash
        part = Part(
            item, position, record_id, digest, self._outputs, self._remarks, ending, heritage
        )
        self._outputs, self._remarks = [], []
        self._put([part], len(part.outputs) or 1)
        if family.held_back:
            # At once, so that the run can stop before many more calls are made in vain.
            self._outbox.send()

    def close(self) -> None:
        if self._spool:
            self._spool.close()
            self._spool = None


def _shape_and_others(doc: Document, with_others: bool) -> tuple[bytes, bytes | None]:
    others = doc.to_dict()
    del others["id"]
    # To a patch, null means removal, so a field that is null counts with those it cannot change.
    fixed = {name: value for name, value in others.items() if value is None or name in _NOT_PATCHED}
    if doc.children:
        fixed["children"] = others["children"]
    shape = hashlib.sha256(to_json((list(others), fixed))).digest()[:HASH_BYTES]
    if not with_others:
        return shape, None
    return shape, to_json({name: value for name, value in others.items() if name not in fixed})


def _lineage(passage: Passage) -> str | None:
    parent = passage.parent
    if parent is None or (parent.parent is None and passage.born_as == passage.doc.id):
        return None
    ids = []
    while passage.parent is not None:
        ids.append(_storable(passage.born_as))
        passage = passage.parent
    return to_json(ids[::-1]).decode()
