"""Merging a document into the one before it, for `collapse`."""

from docweir.core.document import Document
from docweir.core.values import as_list
from docweir.dialects.lucille.values import RESERVED, update


def collapse_into(first: Document, other: Document) -> None:
    for name, value in other.fields.items():
        if name and name not in RESERVED:
            update(first, name, "append", as_list(value) if name in first else [value])
