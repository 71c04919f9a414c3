"""Lucille's way with values, for the stages that work on each text."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from docweir.core.document import Document
from docweir.dialects.lucille.values import RESERVED, first_text, has, texts, update
from docweir.stages.each_value import Extracts, Rewrites


class LucilleRewrites(Rewrites):
    """Names are literal, every value is read as text, and each field's results are one update of
    the target."""

    def process(self, doc: Document) -> None:
        fields = doc.fields
        for name, into, is_plain in self._moves:
            if is_plain and type(text := fields.get(name)) is str:
                fields[into] = self._change(text)
            elif has(doc, name):
                update(doc, into, self.if_exists, self._results(doc, name))

    @cached_property
    def _moves(self) -> list[tuple[str, str, bool]]:
        """Each field, its target, and whether that is simply overwritten."""
        pairs = [(name, self.into or name) for name in self.field]
        return [(*one, self.if_exists == "replace" and one[1] not in RESERVED) for one in pairs]

    def _results(self, doc: Document, name: str) -> Sequence[Any]:
        return [self._change(text) for text in texts(doc, name)]


class LucilleRewritesFirst(LucilleRewrites):
    """The same, but the values after the first are lost."""

    def _results(self, doc: Document, name: str) -> Sequence[Any]:
        return [self._change(first_text(doc, name))]


class LucilleExtracts(Extracts):
    """The same for a stage that finds values in texts."""

    def process(self, doc: Document) -> None:
        for name in self.field:
            found = [one for text in texts(doc, name) for one in self._extract(text)]
            update(doc, self.into or name, self.if_exists, found)
