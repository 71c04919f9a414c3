"""Lucille's way with values, for the native stages that work on each text."""

from collections.abc import Sequence
from typing import Any

from docweir.core.document import Document
from docweir.dialects.lucille.values import has, texts, update
from docweir.stages.each_value import Extracts, Rewrites


class LucilleRewrites(Rewrites):
    """Stands before a native stage among the bases. Names are literal, every value is read as
    text, and each field's results are one update of the target."""

    def process(self, doc: Document) -> None:
        for name in self.field:
            if has(doc, name):
                update(doc, self.into or name, self.if_exists, self._results(doc, name))

    def _results(self, doc: Document, name: str) -> Sequence[Any]:
        return [self._change(text) for text in texts(doc, name)]


class LucilleExtracts(Extracts):
    """The same for a stage that finds values in texts."""

    def process(self, doc: Document) -> None:
        for name in self.field:
            found = [one for text in texts(doc, name) for one in self._extract(text)]
            update(doc, self.into, self.if_exists, found)
