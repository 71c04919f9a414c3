"""Norconex's transformers that remove or take the text at markers."""

from collections.abc import Iterator
from typing import Any

from docweir.core.document import Document
from docweir.core.errors import DocumentError
from docweir.core.options import option
from docweir.dialects.norconex.base import NORCONEX, NorconexOptions
from docweir.dialects.norconex.habits import NorconexRewrites
from docweir.dialects.norconex.matcher import Matcher
from docweir.dialects.norconex.metadata import store
from docweir.dialects.translation import Entry, entry

# Spans that overlap repeat the text, once for each start that shares an end.
_MOST_REPEATS = 20
_HARMLESS_CHARACTERS = 10_000_000

Span = tuple[int, int]


class _Between(NorconexRewrites):
    after: Matcher | None = option(None, "The opening marker. Default: the start.")
    before: Matcher | None = option(None, "The closing marker. Default: the end.")
    inclusive: bool = option(False, "The markers belong to the span.")

    def _pairs(self, text: str, *, overlapping: bool) -> Iterator[Span]:
        """From each opening marker to the first closing one after it."""
        next_closing = self.before.finder(text) if self.before else lambda _: (len(text),) * 2
        next_opening = self.after.finder(text) if self.after else lambda at: None if at else (0, 0)
        at, closing = 0, None
        while opening := next_opening(at):
            if closing is None or closing[0] < opening[1]:
                closing = next_closing(opening[1])
            if closing is None:
                return
            yield (opening[0], closing[1]) if self.inclusive else (opening[1], closing[0])
            at = max(opening[1] if overlapping else closing[1], opening[0] + 1)


@NORCONEX.offers("strip")
class NorconexStrip(_Between):
    """Remove the text between two markers, before the first of one, or after it."""

    def _change(self, text: str) -> str:
        stripped = self._stripped(text)
        # Where a pair has gone with its markers, the text around it may form another.
        while self.after and self.before and self.inclusive and stripped != text:
            text, stripped = stripped, self._stripped(stripped)
        return stripped

    def _stripped(self, text: str) -> str:
        pieces, at = [], 0
        for start, end in self._pairs(text, overlapping=False):
            pieces.append(text[at:start])
            at = end
        return "".join([*pieces, text[at:]])


@NORCONEX.offers("extract_between")
class NorconexExtractBetween(_Between):
    """Write the texts between two markers, the last first. Without `into`, to the field read."""

    def _results(self, text: str) -> list[str]:
        spans = list(self._pairs(text, overlapping=True))
        if sum(end - start for start, end in spans) > max(
            _HARMLESS_CHARACTERS, _MOST_REPEATS * len(text)
        ):
            raise DocumentError(
                f"too large: the spans overlap, and hold the text more than {_MOST_REPEATS} times"
            )
        return [text[start:end] for start, end in reversed(spans)]

    def process(self, doc: Document) -> None:
        groups = [(self.into, self._all_texts(doc))] if self.into else list(self._each(doc))
        for name, texts in groups:
            if found := self._all_results(texts):
                store(doc, name or "", found, self.if_exists)


def _strip_one_side(options: NorconexOptions, name: str, own_name: str) -> list[Entry]:
    marker, inclusive = options.matcher(name), options.flag("inclusive", False)
    made = entry("norconex.strip", **options.reading(), **{own_name: marker}, inclusive=inclusive)
    return [] if marker is None else [made]


@NORCONEX.translates("handler", "StripBeforeTransformer")
def _strip_before(options: NorconexOptions) -> list[Entry]:
    return _strip_one_side(options, "stripBeforeMatcher", "before")


@NORCONEX.translates("handler", "StripAfterTransformer")
def _strip_after(options: NorconexOptions) -> list[Entry]:
    return _strip_one_side(options, "stripAfterMatcher", "after")


def _markers(operation: NorconexOptions) -> dict[str, Any]:
    return {
        "after": operation.matcher("startMatcher", required=True),
        "before": operation.matcher("endMatcher", required=True),
        "inclusive": operation.flag("inclusive", False),
    }


@NORCONEX.translates("handler", "StripBetweenTransformer")
def _strip_between(options: NorconexOptions) -> list[Entry]:
    reading, operations = options.reading(), options.sections("operations")
    return [entry("norconex.strip", **reading, **_markers(one)) for one in operations]


@NORCONEX.translates("handler", "TextBetweenTransformer")
def _text_between(options: NorconexOptions) -> list[Entry]:
    usual, entries = options.reading(), []
    for one in options.sections("operations"):
        reading = usual | {"field": one.matcher("fieldMatcher") or usual["field"]}
        target = one.target() if reading["field"] is None else one.target(None)
        target["if_exists"] = one.if_exists()
        entries.append(entry("norconex.extract_between", **reading, **_markers(one), **target))
    return entries
