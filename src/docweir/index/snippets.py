"""The line of a document's own text that is shown with a hit."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from docweir.index import folding
from docweir.index.content import other_fields, texts
from docweir.index.query import MOST_TOKENS_IN_A_PHRASE, Term

_LENGTH = 200
_LEAD = 50
_LONGEST_WORD = 25
_BLOCK = 2000
# Control characters count as spaces, so that no document can send commands to a terminal.
_SPACES = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")

_Phrase = tuple[str, ...]


class _Span(NamedTuple):
    start: int
    end: int
    phrase: _Phrase


def one_line(text: str) -> str:
    return _SPACES.sub(" ", text).strip()


def snippet(fields: Mapping[str, Any], terms: Sequence[Term]) -> tuple[str, list[tuple[int, int]]]:
    """The passage with the most of the terms, and where they start and end in it."""
    phrases = {term.tokens[:MOST_TOKENS_IN_A_PHRASE] for term in terms}
    text, start, end = _best_block(_passages(fields), phrases)
    spans = list(_spans(text, start, end, phrases))
    start, end = _window(text, spans)
    before, after = "…" if start else "", "…" if end < len(text) else ""
    shift = len(before) - start
    highlights: list[tuple[int, int]] = []
    for span in spans:
        low, high = max(span.start, start) + shift, min(span.end, end) + shift
        if low < high:
            if highlights and low <= highlights[-1][1]:
                low, last_high = highlights.pop()
                high = max(high, last_high)
            highlights.append((low, high))
    return before + text[start:end] + after, highlights


def _passages(fields: Mapping[str, Any]) -> list[str]:
    """The text and the other fields. The title is shown anyway, so it serves only for want."""
    named = ((name, ", ".join(texts(value))) for name, value in other_fields(fields).items())
    others = " · ".join(f"{name}: {value}" for name, value in named if value)
    passages = [" ".join(texts(fields.get("text"))), others]
    return [line for line in map(one_line, passages) if line] or [
        one_line(" ".join(texts(fields.get("title"))))
    ]


def _best_block(passages: list[str], phrases: set[_Phrase]) -> tuple[str, int, int]:
    """Where the most phrases lie together. A whole book is too long to locate every token."""
    needles = [f" {' '.join(phrase)} " for phrase in phrases]
    best, most = (passages[0], 0, 0), 0
    for text in passages:
        for at in range(0, len(text), _BLOCK):
            # Blocks overlap, so that a phrase on the border is whole in one of them.
            start, end = _word_start(text, at), _word_start(text, at + _BLOCK + _LENGTH)
            haystack = f" {' '.join(folding.tokens(text[start:end]))} "
            if (found := sum(needle in haystack for needle in needles)) > most:
                best, most = (text, start, end), found
            if most == len(needles):
                return best
    return best


def _spans(text: str, start: int, end: int, phrases: set[_Phrase]) -> Iterator[_Span]:
    located = list(folding.located_tokens(text[start:end]))
    tokens = tuple(token for token, _, _ in located)
    firsts = {phrase[0] for phrase in phrases}
    for at, (token, low, _) in enumerate(located):
        for phrase in sorted(phrases) if token in firsts else ():
            if tokens[at : at + len(phrase)] == phrase:
                yield _Span(start + low, start + located[at + len(phrase) - 1][2], phrase)


def _window(text: str, spans: list[_Span]) -> tuple[int, int]:
    def near(first: _Span) -> list[_Span]:
        reach = max(first.end, first.start + _LENGTH - _LEAD)
        return [span for span in spans if first.start <= span.start and span.end <= reach]

    def worth(group: list[_Span]) -> tuple[int, int]:
        return len({span.phrase for span in group}), len(group)

    group = max(map(near, spans), key=worth, default=[_Span(0, 0, ())])
    start = _word_start(text, max(0, min(group[0].start - _LEAD, len(text) - _LENGTH)))
    end = max(_word_start(text, start + _LENGTH), *(span.end for span in group))
    end = min(end, start + 2 * _LENGTH)
    return start, end - text.endswith(" ", 0, end)


def _word_start(text: str, at: int) -> int:
    """The start of the word at this place, or the place itself where there are no spaces."""
    if at >= len(text):
        return len(text)
    space = text.rfind(" ", max(0, at - _LONGEST_WORD), at)
    return space + 1 if space >= 0 or at < _LONGEST_WORD else at
