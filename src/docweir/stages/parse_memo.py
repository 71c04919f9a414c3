"""Keeping what a parser found, so that a touched or renamed file is not parsed again."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from docweir.core.blob import Blob
from docweir.core.document import Document
from docweir.core.errors import DocumentError
from docweir.core.kinds import Parsed, Parser
from docweir.core.memo import Memo
from docweir.core.values import pack, unpack

_MOST_ATTACHED_BYTES = 16 << 20

_Files = list[tuple[bytes, str | None]]


def remembered_parse(memo: Memo, key: bytes, parser: Parser, doc: Document, stage: str) -> Parsed:
    if (kept := memo.get(key)) is not None:
        text, fields, notes, files = unpack(kept)
        doc._notes += tuple(notes)
        return Parsed(text, fields, [Blob(content, name) for content, name in files])

    memo.misses[stage] += 1
    earlier_notes = len(doc._notes)
    parsed = parser.parse(doc)
    notes = doc._notes[earlier_notes:]

    def keep(files: _Files) -> None:
        with suppress(DocumentError):
            memo.put({key: pack((parsed.text, parsed.fields, notes, files))})

    if not parsed.attachments:
        keep([])
        return parsed
    return Parsed(parsed.text, parsed.fields, _passing(parsed.attachments, keep))


def _passing(attachments: Iterable[Blob], keep: Callable[[_Files], None]) -> Iterator[Blob]:
    """The attachments, still lazily. They are kept only if all could be read, and are small."""
    files: _Files = []
    size = 0
    for blob in attachments:
        size += blob.size if isinstance(blob, Blob) else _MOST_ATTACHED_BYTES
        if size < _MOST_ATTACHED_BYTES:
            files.append((blob.read(), blob.name))
        yield blob
    if size < _MOST_ATTACHED_BYTES:
        keep(files)
