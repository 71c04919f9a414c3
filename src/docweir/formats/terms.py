"""Finding many terms in a text at once."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from docweir.core.extras import require


class Hit(NamedTuple):
    start: int
    end: int
    term: str


def lowered(text: str) -> str:
    """In small letters, with every character at its old offset."""
    return text.replace("İ", "i").lower().replace("ς", "σ")


class Terms:
    def __init__(self, terms: Iterable[str]) -> None:
        self._automaton = require("ahocorasick", "entities").Automaton()
        for term in terms:
            self._automaton.add_word(term, term)
        self._automaton.make_automaton()

    def find(self, text: str, may_not_touch: Callable[[str], bool] | None = None) -> Iterator[Hit]:
        """By their ends, the longer first. `may_not_touch` is asked of their neighbours."""
        for last, term in self._automaton.iter(text) if len(self._automaton) else ():
            start, end = last + 1 - len(term), last + 1
            beside = text[max(start - 1, 0) : start] + text[end : end + 1]
            if not (may_not_touch and any(map(may_not_touch, beside))):
                yield Hit(start, end, term)


def leftmost_longest(hits: Iterable[Hit]) -> Iterator[Hit]:
    reached = 0
    for hit in sorted(hits, key=lambda hit: (hit.start, -hit.end)):
        if hit.start >= reached:
            reached = hit.end
            yield hit
