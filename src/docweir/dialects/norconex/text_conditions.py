"""Norconex's conditions on text."""

from docweir.core.conditions import Check
from docweir.core.document import Document
from docweir.core.options import option
from docweir.dialects.java.strings import is_blank
from docweir.dialects.norconex.base import NORCONEX, NorconexOptions
from docweir.dialects.norconex.habits import NorconexReads
from docweir.dialects.norconex.matcher import Matcher
from docweir.dialects.norconex.metadata import names_matching, values_of
from docweir.dialects.translation import Entry, entry


@NORCONEX.offers("text")
class NorconexText(NorconexReads, Check):
    """Some value of a matching field, or else the content, matches."""

    matches: Matcher | None = option(None, "Without it, any value will do.")

    def test(self, doc: Document) -> bool:
        texts = self._all_texts(doc)
        return any(self.matches is None or self.matches.matches(text) for text in texts)


@NORCONEX.translates("condition", "TextCondition")
def _text(options: NorconexOptions) -> Entry:
    return entry("norconex.text", **options.reading(), matches=options.matcher("valueMatcher"))


@NORCONEX.offers("reference")
class NorconexReference(Check):
    """The id matches."""

    matches: Matcher | None = option(None, "Without it, any id will do.")

    def test(self, doc: Document) -> bool:
        return self.matches is None or self.matches.matches(doc.id)


@NORCONEX.translates("condition", "ReferenceCondition")
def _reference(options: NorconexOptions) -> Entry:
    return entry("norconex.reference", matches=options.matcher("valueMatcher"))


@NORCONEX.offers("blank")
class NorconexBlank(Check):
    """The matching fields have only blank values, or none. Or else the content has no bytes."""

    field: Matcher | None = option(None, "The fields' names. Without it, the content.")
    any_value: bool = option(False, "One blank value is enough.")

    def test(self, doc: Document) -> bool:
        if self.field is None:
            return doc.blob is None or doc.blob.size == 0
        names = names_matching(doc, self.field)
        blanks = [is_blank(text) for name in names for text in values_of(doc, name)]
        return all(blanks) or (self.any_value and any(blanks))


@NORCONEX.translates("condition", "BlankCondition")
def _blank(options: NorconexOptions) -> Entry:
    return entry(
        "norconex.blank",
        field=options.matcher("fieldMatcher"),
        any_value=options.flag("matchAnyBlank", False),
    )
