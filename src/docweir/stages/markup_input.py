"""What the stages that read HTML or XML share."""

import re

from docweir.core import sniff
from docweir.core.document import Document

HTML_TYPES = ("text/html", "application/xhtml+xml")

# A fragment without a telling name passes for plain text.
_MARKUP_TYPE = re.compile(r"text/(html|plain)|.*[/+]xml")


def file_type(doc: Document) -> str | None:
    """That of the blob, without its charset. None if there is no blob."""
    if doc.blob is None:
        return None
    kind = doc.get("content_type") or sniff.content_type(doc.blob, doc.blob.name or doc.id)
    return str(kind).partition(";")[0].strip().lower()


def may_be_markup(content_type: str) -> bool:
    return bool(_MARKUP_TYPE.fullmatch(content_type))
