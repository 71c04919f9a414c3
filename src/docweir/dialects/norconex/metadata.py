"""How Norconex reads and writes a document: every field is a list of texts."""

from collections.abc import Sequence
from typing import Any

from docweir.core.blob import Blob
from docweir.core.charset import codec_named
from docweir.core.document import Content, Document
from docweir.core.values import as_list, as_text
from docweir.dialects.java.strings import double_text
from docweir.dialects.norconex.matcher import Matcher


def content_of(doc: Document) -> Content:
    """What is known of the document's content. From here on that is its body."""
    if doc._content is None:
        if doc.blob is None:
            doc.blob = Blob(b"")
        doc._content = Content()
    return doc._content


def content_text(doc: Document, encoding: str | None = None) -> str:
    """`encoding` is a handler's `sourceCharset`. It holds for bytes that nothing has rewritten."""
    if encoding and not content_of(doc).is_rewritten and doc.blob:
        return doc.blob.read().decode(codec_named(encoding) or encoding, "replace")
    return doc.body


def text_of(value: Any) -> str:
    if value is None:
        return ""
    return double_text(value) if isinstance(value, float) else as_text(value)


def values_of(doc: Document, name: str) -> list[str]:
    return list(map(text_of, as_list(doc.fields.get(name, []))))


def names_matching(doc: Document, matcher: Matcher | None) -> list[str]:
    """In the order in which the fields were made. Without a matcher, all of them."""
    return [name for name in doc.fields if matcher is None or matcher.matches(name)]


def store(doc: Document, name: str, values: Sequence[str], if_exists: str = "replace") -> None:
    """A field that is replaced by no values is removed."""
    old = [] if if_exists == "replace" else values_of(doc, name)
    if if_exists == "keep" and old:
        return
    if merged := [*values, *old] if if_exists == "prepend" else [*old, *values]:
        doc.fields[name] = merged
    elif if_exists == "replace":
        doc.fields.pop(name, None)
