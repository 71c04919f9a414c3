"""Norconex's way with values, for the stages that work on each text."""

from collections.abc import Iterator
from typing import Literal

from docweir.core.component import Component
from docweir.core.document import Document
from docweir.core.kinds import Stage
from docweir.core.options import option
from docweir.dialects.norconex.matcher import Matcher
from docweir.dialects.norconex.metadata import content_text, names_matching, store, values_of

IfExists = Literal["replace", "keep", "append", "prepend"]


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

    def _all_texts(self, doc: Document) -> list[str]:
        return [text for _, some in self._each(doc) for text in some]


class NorconexWrites(Stage):
    into: str = option(..., "The field for the result.")
    if_exists: IfExists = option("append", "What to do when that field has a value.")


class NorconexRewrites(NorconexReads, Stage):
    """Changes each text by itself. The results of all fields are one write to the target."""

    into: str | None = option(None, "The field for the result. Default: where it was read.")
    if_exists: IfExists = option("append", "What to do when that field has a value.")

    def _change(self, text: str) -> str:
        raise NotImplementedError

    def _results(self, text: str) -> list[str]:
        """For a stage that may make none or several of one."""
        return [self._change(text)]

    def _all_results(self, texts: list[str]) -> list[str]:
        return [result for text in texts for result in self._results(text)]

    def process(self, doc: Document) -> None:
        if self.into:
            store(doc, self.into, self._all_results(self._all_texts(doc)), self.if_exists)
            return
        for name, texts in list(self._each(doc)):
            if (results := self._all_results(texts)) == texts:
                continue
            if name is None:
                doc.body = "".join(results)
            else:
                store(doc, name, results)


class NorconexExtracts(NorconexReads, NorconexWrites):
    """Finds values in all the texts together. Finding none changes nothing."""

    def _extract(self, texts: list[str]) -> list[str]:
        raise NotImplementedError

    def process(self, doc: Document) -> None:
        if found := self._extract(self._all_texts(doc)):
            store(doc, self.into, found, self.if_exists)
