"""Norconex's way with values, for the native stages that work on each text."""

from collections.abc import Iterator

from docweir.core.component import Component
from docweir.core.document import Document
from docweir.core.options import option
from docweir.dialects.norconex.matcher import Matcher
from docweir.dialects.norconex.metadata import content_text, names_matching, store, values_of
from docweir.stages.each_value import Extracts, Rewrites


class NorconexReads(Component):
    """Stands first among the bases of a stage or a condition."""

    field: Matcher | None = option(None, "The fields' names. Without it, the content.")
    encoding: str | None = option(None, "The content's encoding, if it is not to be detected.")

    def _each(self, doc: Document) -> Iterator[tuple[str | None, list[str]]]:
        """Each matching field with its values, or else None with the content."""
        if self.field is None:
            yield None, [content_text(doc, self.encoding)]
        else:
            yield from ((name, values_of(doc, name)) for name in names_matching(doc, self.field))


class NorconexRewrites(NorconexReads, Rewrites):  # type: ignore[misc]
    """Stands before a native stage among the bases. A change to None leaves the value out."""

    def process(self, doc: Document) -> None:
        for name, texts in self._each(doc):
            results = [result for result in map(self._change, texts) if result is not None]
            if self.into:
                store(doc, self.into, results, self.if_exists)
            elif name is not None:
                store(doc, name, results)
            elif results != texts:
                doc.body = "".join(results)


class NorconexExtracts(NorconexReads, Extracts):  # type: ignore[misc]
    """The same for a stage that finds values in texts. Finding none changes nothing."""

    def process(self, doc: Document) -> None:
        texts = [text for _, some in self._each(doc) for text in some]
        if found := [one for text in texts for one in self._extract(text)]:
            store(doc, self.into, found, self.if_exists)
