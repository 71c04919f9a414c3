"""The stage that starts every import."""

from contextlib import suppress

from docweir.core import sniff
from docweir.core.document import Document
from docweir.core.errors import DocumentError
from docweir.core.kinds import Stage
from docweir.dialects.norconex.base import NORCONEX
from docweir.dialects.norconex.content_types import as_by_tika, detected, family_of, is_text
from docweir.dialects.norconex.metadata import content_of, values_of
from docweir.dialects.tika.metadata import charset_of

_VAGUE = ("text/plain", sniff.UNKNOWN)


@NORCONEX.offers("begin")
class NorconexBegin(Stage):
    """Make the blob the body and each field a list of texts, and set the `document.*` fields."""

    def process(self, doc: Document) -> None:
        content = content_of(doc)
        assert doc.blob is not None
        is_given = isinstance(doc.fields.get("content_type"), str)
        content.type = doc.fields.pop("content_type") if is_given else sniff.UNKNOWN
        with suppress(DocumentError):  # the name promises a format that the bytes do not have
            if content.type in _VAGUE:
                content.type = detected(doc.blob, doc.id)
            elif content.type == sniff.content_type(doc.blob, doc.blob.name or doc.id):
                # No source has stated it.
                content.type = as_by_tika(doc.blob, content.type)
        for name in doc.fields:
            doc.fields[name] = values_of(doc, name)
        doc["document.reference"] = [doc.id]
        doc["document.contentType"] = [content.type]
        doc["document.contentFamily"] = [family_of(content.type)]
        if is_text(content.type):
            doc["document.contentEncoding"] = [charset_of(doc.blob)]
