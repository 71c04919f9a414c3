"""The stage that starts every import."""

from docweir.core.document import Document
from docweir.core.kinds import Stage
from docweir.dialects.norconex.base import NORCONEX
from docweir.dialects.norconex.metadata import content_of, values_of


@NORCONEX.offers("begin")
class NorconexBegin(Stage):
    """Make the blob the body and each field a list of texts, and set the `document.*` fields."""

    def process(self, doc: Document) -> None:
        content = content_of(doc)
        if isinstance(doc.fields.get("content_type"), str):
            content.type = doc.fields.pop("content_type")
        for name in doc.fields:
            doc.fields[name] = values_of(doc, name)
        doc["document.reference"] = [doc.id]
        doc["document.contentType"] = [content.type]
