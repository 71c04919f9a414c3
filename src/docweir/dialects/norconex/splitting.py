"""What Norconex's splitters share."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar

from docweir.core.document import Content, Document
from docweir.core.identity import digest, identity
from docweir.core.kinds import Stage
from docweir.core.options import option
from docweir.core.values import copy_value
from docweir.dialects.norconex.base import NorconexOptions
from docweir.dialects.norconex.matcher import Matcher
from docweir.dialects.norconex.metadata import content_of

XML_TYPES = frozenset(
    {"text/html", "text/xml", "application/xml", "application/x-asp", "image/svg+xml"}
    | {
        f"application/{name}+xml"
        for name in ("xhtml", "vnd.wap.xhtml", "atom", "rdf", "rss", "xslt", "mathml")
    }
)


def is_of_type(doc: Document, chosen: Matcher | None, usual: frozenset[str] | None) -> bool:
    """Without a matcher or usual types, every type will do."""
    content_type = content_of(doc).type
    return chosen.matches(content_type) if chosen else usual is None or content_type in usual


class NorconexSplitter(Stage):
    """A splitter passes over what it has made itself, since a child meets every handler again."""

    types: Matcher | None = option(None, "The content types to split, if not the usual ones.")
    keep_parent: bool = option(True, "With false, a document that has children is dropped.")

    _usual_types: ClassVar[frozenset[str] | None] = None

    def _split(self, doc: Document) -> Iterator[Document]:
        """Gives what `_child` makes."""
        raise NotImplementedError

    @cached_property
    def _mark(self) -> str:
        return digest(identity(self)).hex()

    def process(self, doc: Document) -> Iterator[Document]:
        content = content_of(doc)
        if self._mark not in content.made_by and is_of_type(doc, self.types, self._usual_types):
            for child in self._split(doc):
                content.has_children = True
                yield child
        if content.has_children and not self.keep_parent:
            doc.drop("split, and the original is discarded")

    def _child(self, parent: Document, name: str, data: bytes, separator: str = "!") -> Document:
        fields = copy_value(parent.fields) | {"document.embedded.reference": [name]}
        child = Document(f"{parent.id}{separator}{name}", fields, data)
        child._content = Content(made_by=(*content_of(parent).made_by, self._mark))
        return child


def splitter_options(options: NorconexOptions, *, has_types: bool = True) -> dict[str, Any]:
    options.translation.emits = True
    return {
        "types": options.matcher("contentTypeMatcher") if has_types else None,
        "keep_parent": not options.flag("discardOriginal", False),
    }
