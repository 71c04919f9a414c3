"""Parsing a file, with the text and properties of its embedded files merged in."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field

from docweir.core import sniff
from docweir.core.blob import Blob
from docweir.core.document import Document
from docweir.core.errors import DocumentError, UnsupportedError, describe
from docweir.dialects.tika.layout import laid_out
from docweir.dialects.tika.metadata import properties
from docweir.formats.expansion import Budget, LimitError
from docweir.stages.parse import Parse
from docweir.stages.parse_types import built_in_parser


@dataclass
class Extraction:
    content_type: str
    text: str = ""
    metadata: dict[str, list[str]] = field(default_factory=dict)
    embedded: Iterable[Blob] = ()

    @property
    def is_archive(self) -> bool:
        return built_in_parser(self.content_type) == "archive"


def has_tesseract() -> bool:
    """Tika reads pictures wherever the program is installed."""
    return shutil.which("tesseract") is not None


class TikaLike(Parse):
    def _extract(self, doc: Document, blob: Blob, content_type: str | None = None) -> Extraction:
        """A type that cannot be read has no text. `doc` gets the notes."""
        content_type = content_type or sniff.content_type(blob, blob.name or "")
        parser = built_in_parser(content_type) if blob.size else None
        parsed = Document(doc.id, {"content_type": content_type, "text": ""}, blob)
        embedded: Iterable[Blob] = ()
        if parser:
            try:
                embedded = self._read(parsed, blob)
            except UnsupportedError as error:
                raise DocumentError(describe(error)) from None
        elif blob.size:
            parsed.note(f"no text: unsupported type {content_type}")
        doc._notes += parsed._notes
        text = laid_out(parsed, parser)
        return Extraction(content_type, text, properties(parsed, parser), embedded)

    def _budget(self, blob: Blob) -> Budget:
        return Budget(self._reading.limits, blob.size)

    def _is_skipped(self, container_type: str, content_type: str, depth: int) -> bool:
        return False

    def _merged(self, doc: Document, outer: Extraction, budget: Budget, depth: int = 1) -> str:
        """The text with that of the embedded files. One that cannot be read is noted."""
        texts = [outer.text]
        for blob in outer.embedded:
            budget.spend(files=1, size=blob.size)
            if outer.is_archive:
                outer.metadata.setdefault("embeddedRelationshipId", []).append(blob.name or "")
                texts.append(f"\n{blob.name or ''}\n")
            try:
                budget.require_depth(depth)
                content_type = sniff.content_type(blob, blob.name or "")
                if not self._is_skipped(outer.content_type, content_type, depth):
                    inner = self._extract(doc, blob, content_type)
                    texts += [self._merged(doc, inner, budget, depth + 1), "\n"]
                    self._adopt(outer, inner)
            except LimitError:
                raise
            except DocumentError as error:
                doc.note(f"the embedded file {blob.name} is left out: {describe(error)}")
        return "".join(texts)

    def _adopt(self, outer: Extraction, inner: Extraction) -> None:
        """Tika itself keeps none of an embedded file's properties."""
