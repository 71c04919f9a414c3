"""Norconex's TextMatcher."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

import pydantic

from docweir.dialects.java import patterns, strings

Method = Literal["basic", "csv", "wildcard", "regex"]
METHODS = get_args(Method)

_WILDCARDS = {"*": ".*", "?": "."}


class Folded(NamedTuple):
    """A text as it is compared."""

    text: str
    places: Sequence[int]
    """For each of its offsets, the offset in the original."""

    def span(self, found: patterns.Match, group: int = 0) -> tuple[int, int] | None:
        start, end = found.span(group)
        return None if start < 0 else (self.places[start], self.places[end])


def folded(text: str, *, trim: bool = False, ignore_accents: bool = False) -> Folded:
    kept = strings.trim(text) if trim else text
    start = text.find(kept) if kept else 0
    if not ignore_accents or kept.isascii():
        return Folded(kept, range(start, start + len(kept) + 1))
    characters: list[str] = []
    places = []
    for offset, character in enumerate(kept, start):
        for part in unicodedata.normalize("NFD", character):
            follows_ascii = characters and characters[-1].isascii() and characters[-1].isalnum()
            if not (follows_ascii and unicodedata.category(part).startswith("M")):
                characters.append(part)
                places.append(offset)
    return Folded("".join(characters), [*places, start + len(kept)])


class Matcher(pydantic.BaseModel):
    """A config may shorten it to its pattern."""

    model_config = pydantic.ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True
    )

    pattern: str
    method: Method = "basic"
    partial: bool = False
    ignore_case: bool = False
    ignore_accents: bool = False
    trim: bool = False
    match_empty: bool = False
    negate: bool = False
    replace_all: bool = False

    @pydantic.model_validator(mode="before")
    @classmethod
    def _from_pattern(cls, written: Any) -> Any:
        return written if isinstance(written, dict | Matcher) else {"pattern": written}

    @cached_property
    def compiled(self) -> patterns.Pattern:
        pattern = folded(self.pattern, ignore_accents=self.ignore_accents).text
        if self.method == "basic":
            pattern = patterns.quote(pattern)
        elif self.method == "csv":
            pattern = "|".join(map(patterns.quote, re.split(r"\s*,\s*", pattern)))
        elif self.method == "wildcard":
            pattern = "".join(_WILDCARDS.get(one) or patterns.quote(one) for one in pattern)
        return patterns.compiled(pattern, "siu" if self.ignore_case else "s")

    def _folded(self, text: str) -> Folded:
        return folded(text, trim=self.trim, ignore_accents=self.ignore_accents)

    def matches(self, text: str) -> bool:
        if not (compared := self._folded(text).text):
            return self.match_empty != self.negate
        test = self.compiled.search if self.partial else self.compiled.fullmatch
        return bool(test(compared)) != self.negate

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Every occurrence, whatever `partial` and `negate` say."""
        compared = self._folded(text)
        for found in patterns.matches(self.compiled, compared.text) if compared.text else ():
            yield compared.places[found.start()], compared.places[found.end()]

    def finder(self, text: str) -> Callable[[int], tuple[int, int] | None]:
        """Gives the first occurrence at or after an offset."""
        compared = self._folded(text)

        def find(offset: int) -> tuple[int, int] | None:
            at = bisect_left(compared.places, offset)
            is_within = compared.text and at <= len(compared.text)
            found = self.compiled.search(compared.text, at) if is_within else None
            return compared.span(found) if found else None

        return find

    def replaced(self, text: str, replacement: str) -> str:
        """Only what has matched is changed."""
        compared = self._folded(text)
        if not compared.text:
            return replacement if self.match_empty else text
        pieces, at = [], 0
        for found in self._to_replace(compared.text):
            pieces.append(text[at : compared.places[found.start()]])
            pieces.append(self._filled(replacement, text, compared, found))
            at = compared.places[found.end()]
        return "".join([*pieces, text[at:]])

    def _to_replace(self, text: str) -> Iterator[patterns.Match]:
        if self.partial and self.replace_all:
            yield from patterns.matches(self.compiled, text)
        elif found := (self.compiled.search if self.partial else self.compiled.fullmatch)(text):
            yield found

    def _filled(self, replacement: str, text: str, compared: Folded, found: patterns.Match) -> str:
        def group(number: int) -> str | None:
            span = compared.span(found, number)
            return text[slice(*span)] if span else None

        if self.method != "regex":
            return replacement
        return patterns.Replacement(replacement, self.compiled).filled(group)
