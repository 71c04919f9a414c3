"""What the index keeps of one document: its JSON, and the words that it is found by.

The content is a JSON array: the flat document; the four columns of the text index, as
`folding.indexable` gave them; and the names of the fields. Removing a document from the text
index takes the very words that were put in, so they are kept and never worked out again.
The column `text` is null when it equals the document's `text`, which halves most contents.
"""

import struct
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import msgspec

from docweir.core.document import Document
from docweir.core.values import as_text, to_json
from docweir.index.folding import BREAK, indexable

UNSEARCHED = frozenset(
    {
        *("id", "record_id", "parent_id", "docweir_source", "path", "acl", "vector"),
        *("content_type", "size", "modified", "created", "pages", "page", "anchor"),
        *("links", "meta", "language", "message_id"),
    }
)
"""Fields that say nothing of a document's subject. Filters still work on them."""

_OWN_COLUMN = UNSEARCHED | {"title", "text"}
_SHORTEST_VECTOR = 32
# No text can hold this, as its quotes would be escaped.
_VECTOR_OPENS = b',"vector":['

Columns = tuple[str, str, str, str]
"""The words of the title, the file name, the text, and all other fields."""


def encode(doc: Document, flat: Mapping[str, Any]) -> bytes:
    """`flat` is what is to be kept of `doc.to_dict()`."""
    # First, as this is what refuses a value that cannot be written.
    document = to_json(flat)
    text, path = flat.get("text"), flat.get("path")
    text_words = _words(text)
    others = list(other_fields(flat).values())
    if "id" in doc.fields:
        # A row's own key is worth finding, unlike an id that was made from a path.
        others.append(doc.id)
    rest = (
        _words(flat.get("title")),
        _name_words(path) if isinstance(path, str) else _words(list(map(file_name, texts(path)))),
        None if text_words is text else text_words,
        _words(others) if others else "",
        _field_names(flat),
    )
    return b"[%b,%b" % (document, to_json(rest)[1:])


def other_fields(flat: Mapping[str, Any]) -> dict[str, Any]:
    """The searchable fields besides the title and the text."""
    return {name: value for name, value in flat.items() if name not in _OWN_COLUMN}


def file_name(path: str) -> str:
    """The last part of a path. Its folders are not searched, as most documents share them."""
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2]


def texts(value: Any) -> Iterator[str]:
    """The searchable values within a value, at any depth."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from texts([inner for name, inner in value.items() if name not in UNSEARCHED])
    elif isinstance(value, list | tuple):
        if len(value) < _SHORTEST_VECTOR or not all(isinstance(one, float) for one in value):
            for inner in value:
                yield from (inner,) if isinstance(inner, str) else texts(inner)
    elif value is not None and not isinstance(value, bool | bytes):
        yield as_text(value)


def _words(value: Any) -> str:
    if isinstance(value, str):
        return indexable(value)
    if value is None:
        return ""
    return f" {BREAK} ".join(map(indexable, filter(None, texts(value))))


@lru_cache(maxsize=16)
def _name_words(path: str) -> str:
    """A file's chunks or rows come one after another."""
    return indexable(file_name(path))


def _field_names(fields: Mapping[Any, Any]) -> list[str]:
    names = list(map(str, fields))
    for name, value in fields.items():
        if isinstance(value, dict):
            names += [f"{name}.{inner}" for inner in _field_names(value)]
    return names


class _Text(msgspec.Struct, gc=False):
    text: Any = None


class _Words(msgspec.Struct, array_like=True, gc=False):
    document: _Text
    title: str
    name: str
    text: str | None
    other: str
    field_names: msgspec.Raw


class _Json(msgspec.Struct, array_like=True, gc=False):
    document: msgspec.Raw


class _Fields(msgspec.Struct, array_like=True, gc=False):
    document: dict[str, Any]


class _Vector(msgspec.Struct, gc=False):
    vector: list[float] = []


class _WithVector(msgspec.Struct, array_like=True, gc=False):
    document: _Vector


_decode_vector = msgspec.json.Decoder(_WithVector).decode
_decode_words = msgspec.json.Decoder(_Words).decode
_decode_json = msgspec.json.Decoder(_Json).decode
_decode_fields = msgspec.json.Decoder(_Fields).decode


def columns_and_shape(content: bytes) -> tuple[Columns, bytes]:
    """The shape is the field names, undecoded: most documents of a batch have the same."""
    words = _decode_words(content)
    text = words.document.text if words.text is None else words.text
    return (words.title, words.name, text, words.other), bytes(words.field_names)


def packed_vector(content: bytes) -> bytes | None:
    """The field `vector` as little-endian float32, if it is a list of numbers with a direction."""
    try:
        numbers = _decode_vector(content).document.vector
        return struct.pack(f"<{len(numbers)}f", *numbers) if any(numbers) else None
    except (msgspec.ValidationError, OverflowError):
        return None


def names_in(shape: bytes) -> list[str]:
    return msgspec.json.decode(shape, type=list[str])


def document_json(content: bytes) -> bytes:
    return bytes(_decode_json(content).document)


def document_fields(content: bytes) -> dict[str, Any]:
    return _decode_fields(content).document


def fields_but_vector(content: bytes) -> dict[str, Any]:
    """Several times as quick where there is one. A list of that name in a map may go instead."""
    start = content.find(_VECTOR_OPENS)
    if start >= 0:
        end = content.find(b"]", start)
        inside = content[start + len(_VECTOR_OPENS) : end]
        if b'"' not in inside and b"[" not in inside:
            content = content[:start] + content[end + 1 :]
    return document_fields(content)


def patched(content: bytes, changes: Mapping[str, Any]) -> bytes:
    """The content with these fields set, or removed where the value is None."""
    fields = document_fields(content)
    doc_id = fields["id"]
    if not _is_found_by_id(content, fields):
        del fields["id"]
    for name, value in changes.items():
        if value is None:
            fields.pop(name, None)
        else:
            fields[name] = value
    doc = Document(doc_id, fields)
    return encode(doc, doc.to_dict())


def _is_found_by_id(content: bytes, flat: Mapping[str, Any]) -> bool:
    """Whether the id was also a field, which only the stored words still show."""
    stored = _decode_words(content).other
    without_id = _words(list(other_fields(flat).values()))
    return stored != without_id and stored.endswith(indexable(flat["id"]))
