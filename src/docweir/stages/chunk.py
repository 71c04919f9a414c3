"""The stage that splits a text into chunks."""

from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

from docweir.core.charset import looks_like_text
from docweir.core.component import Example
from docweir.core.document import Document, set_parent
from docweir.core.errors import ConfigError, DocumentError
from docweir.core.kinds import Stage
from docweir.core.options import option
from docweir.core.values import as_list, as_text, copy_value
from docweir.stages.chunk_bounds import split_text


class Chunk(Stage):
    """Split a text into chunks, each a document with the parent's other fields and `parent_id`.

    Cuts fall between paragraphs, else sentences, else words. They are chosen by the text around
    them, and a chunk's id is made from its text, so an edit changes only the chunks near it.

    A file with a blank text gives nothing. A document without the text passes unchanged, as does
    a row with a blank text and other fields. A parent with attached children always stays to carry
    them, with its text emptied unless `keep_parent`.
    """

    placement = "after"

    size: int = option(800, "Most characters in a chunk, the overlap included.", ge=1)
    overlap: int = option(0, "Most characters repeated from the end of the chunk before.", ge=0)
    field: str | None = option(
        None,
        "The field to split, which also takes each chunk's text. "
        "Without it the body is split, into `text`.",
        min_length=1,
    )
    keep_parent: bool = option(False, "Index the whole document as well as its chunks.")
    position_field: str | None = option(
        None,
        "A field for the chunk's number, from 1. "
        "With it, an edit that adds or removes a chunk rewrites all the later ones.",
        min_length=1,
    )

    _examples = (
        Example(
            config="chunk: {size: 50}",
            given={
                "id": "leave.md",
                "title": "Leave",
                "text": "Everyone has 30 days of leave a year.\n\nUnused days lapse in March.",
            },
            gives=[
                {
                    "id": "leave.md#19402e53717f",
                    "title": "Leave",
                    "text": "Everyone has 30 days of leave a year.",
                    "parent_id": "leave.md",
                },
                {
                    "id": "leave.md#4462a43a0730",
                    "title": "Leave",
                    "text": "Unused days lapse in March.",
                    "parent_id": "leave.md",
                },
            ],
        ),
    )

    def check(self) -> None:
        if self.overlap >= self.size:
            raise ConfigError(
                f"'overlap' ({self.overlap}) should be below 'size' ({self.size}).",
                option="overlap",
            )
        if self.position_field in (self.field or "text", "parent_id"):
            raise ConfigError(
                f"a chunk needs '{self.position_field}' for itself. Choose another field.",
                option="position_field",
            )

    def process(self, doc: Document) -> Iterator[Document]:
        text = self._text_of(doc)
        if text is None or (not text.strip() and self._has_other_content(doc)):
            return
        field = self.field or "text"
        shared: dict[str, Any] = {**doc.fields, field: ""}
        set_parent(shared, doc.id)
        has_mutable = any(isinstance(value, dict | list) for value in shared.values())
        repeats: dict[str, int] = {}
        for position, piece in enumerate(split_text(text, self.size, self.overlap), 1):
            name = blake2b(piece.encode("utf-8", "surrogatepass"), digest_size=6).hexdigest()
            repeat = repeats[name] = repeats.get(name, 0) + 1
            fields = copy_value(shared) if has_mutable else shared.copy()
            fields[field] = piece
            if self.position_field:
                fields[self.position_field] = position
            yield Document(f"{doc.id}#{name}" + (f"-{repeat}" if repeat > 1 else ""), fields)
        if self.keep_parent:
            return
        if doc.children:
            doc[field] = ""
        else:
            doc.replace_by_children()

    def _has_other_content(self, doc: Document) -> bool:
        """A product without a description is still a product. A file is its text."""
        bookkeeping = {self.field or "text", "id", "path", "parent_id", *self.context._inherit}
        return doc.blob is None and not bookkeeping.issuperset(doc.fields)

    def _text_of(self, doc: Document) -> str | None:
        value = doc.get(self.field or "text")
        if isinstance(value, str):
            return value
        if value is not None:
            return "\n\n".join(as_text(entry) for entry in as_list(value) if entry is not None)
        if self.field or doc.blob is None:
            return None
        head = doc.blob.read(4096)
        # A PDF often starts with pages of plain ASCII.
        if head.startswith(b"%PDF-") or not looks_like_text(head):
            raise DocumentError(
                "this is a binary file with no text yet. Put `parse` before `chunk`"
            )
        return doc.body
