"""Calling a stage that declares `memoize` only for inputs that it has not seen."""

import hashlib
from collections.abc import Callable
from functools import cached_property
from typing import Any

from docweir.core.blob import Blob
from docweir.core.document import Document
from docweir.core.errors import DocumentError
from docweir.core.identity import identity
from docweir.core.kinds import Stage
from docweir.core.values import copy_value, pack, unpack
from docweir.pipeline.passage import NOT_CALLED


class Memoized:
    """The stage works on a stand-in that has only the declared inputs, so it cannot come to depend
    on any other, and all that it writes shows. The changes are then made to the real document."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        declared: Any = stage.memoize
        names = "text" if declared is True else declared
        self._names = [names] if isinstance(names, str) else list(names)

    @cached_property
    def _identity(self) -> bytes:
        return identity(self._stage)

    def process(self, doc: Document) -> None:
        self._serve([doc], self._one_by_one)

    def process_batch(self, docs: list[Document]) -> None:
        self._serve(docs, self._stage.process_batch)

    def _one_by_one(self, docs: list[Document]) -> None:
        for doc in docs:
            result: object = self._stage.process(doc)
            if result is not None and result is not doc:
                raise DocumentError("a memoized stage cannot yield documents")

    def _serve(self, docs: list[Document], work: Callable[[list[Document]], None]) -> None:
        memo = self._stage.context._memo
        stand_ins = list(map(self._stand_in, docs))
        keys = list(map(self._key, stand_ins))
        kept = zip(keys, memo.get_many(keys), strict=True) if memo else ()
        results = {key: result for key, result in kept if result is not None}
        missing = {key: one for key, one in zip(keys, stand_ins, strict=True) if key not in results}
        # A plan counts the costly calls and does not make them.
        if missing and not (memo and memo.read_only):
            done = {key: given.copy() for key, given in missing.items()}
            try:
                work(list(done.values()))
            except KeyError as error:
                if not any(name in doc for name in error.args[:1] for doc in docs):
                    raise
                raise DocumentError(
                    f"the stage reads {error}, which `memoize` does not list"
                ) from error
            results |= {key: _changes(missing[key], doc) for key, doc in done.items()}
            if memo:
                memo.put({key: results[key] for key, doc in done.items() if doc._fate != "failed"})
        if memo:
            memo.misses[self._stage._label] += len(missing)
        for key, doc in zip(keys, docs, strict=True):
            if key in results:
                _apply(results[key], doc)
            else:
                doc.note(NOT_CALLED)

    def _stand_in(self, doc: Document) -> Document:
        fields = {name: copy_value(doc.fields[name]) for name in self._names if name in doc.fields}
        # Without `text`, the body is the blob.
        takes_blob = "blob" in self._names or ("text" in self._names and fields.get("text") is None)
        return Document(doc.id, fields, doc.blob if takes_blob else None)

    def _key(self, given: Document) -> bytes:
        # The id is there for log lines, and counts only for a stage that declares it.
        doc_id = given.id if "id" in self._names else None
        inputs = pack((doc_id, given.fields, given.blob.digest() if given.blob else None))
        return hashlib.sha256(self._identity + inputs).digest()[:16]


def _changes(given: Document, done: Document) -> bytes:
    if done.id != given.id or done.children or done.action != given.action:
        raise DocumentError("a memoized stage cannot change the id or action, or attach children")
    changed = {
        name: value
        for name, value in done.fields.items()
        if name not in given.fields or pack(value) != pack(given.fields[name])
    }
    removed = [name for name in given.fields if name not in done.fields]
    new_blob = [] if done.blob is given.blob else [done.blob and done.blob.read()]
    return pack((changed, removed, new_blob, done._fate, done._reason, done._notes))


def _apply(changes: bytes, doc: Document) -> None:
    changed, removed, new_blob, doc._fate, doc._reason, notes = unpack(changes)
    doc.fields.update(changed)
    for name in removed:
        del doc.fields[name]
    for content in new_blob:
        doc.blob = None if content is None else Blob(content, doc.blob.name if doc.blob else None)
    doc._notes += tuple(notes)
