"""Norconex's TitleGeneratorTransformer."""

import re
from collections import Counter

from docweir.core.options import option
from docweir.dialects.java import strings
from docweir.dialects.java.sentences import sentences
from docweir.dialects.norconex.base import NORCONEX, NorconexOptions
from docweir.dialects.norconex.habits import NorconexExtracts
from docweir.dialects.translation import Entry, entry

_FIRST_LINE = re.compile(r"([^\r\n]++)[\r\n]")
_WORD = re.compile(r"\w++(?:['.-]\w++)*+")
_PART = re.compile(r"\w+")
_LEAST_LENGTH, _LEAST_COUNT, _LONGEST_SENTENCE = 4, 3, 500


@NORCONEX.offers("guess_title")
class NorconexGuessTitle(NorconexExtracts):
    """Write a text's heading, or else the short sentence that has most of its frequent words."""

    max_length: int = option(150, "A longer title is cut, and ends in `[...]`. -1 is no limit.")
    heading: tuple[int, int] | None = option(None, "The least and most length of a heading.")

    def _extract(self, texts: list[str]) -> list[str]:
        titles = (self._heading(text) or _best_sentence(text) for text in map(strings.trim, texts))
        return [self._cut(title) for title in titles if title]

    def _heading(self, text: str) -> str | None:
        if not (self.heading and (found := _FIRST_LINE.match(text))):
            return None
        line, (least, most) = strings.trim(found[1]), self.heading
        is_one_sentence = len(re.findall(r"[^.?!]+", line)) == 1
        return line if is_one_sentence and least <= strings.length(line) <= most else None

    def _cut(self, title: str) -> str:
        if 0 <= self.max_length < strings.length(title):
            return f"{strings.substring(title, 0, self.max_length)}[...]"
        return title


def _best_sentence(text: str) -> str | None:
    lines = (strings.trim(line) for one in sentences(text) for line in re.split(r"[\r\n]+", one))
    candidates = [line for line in lines if line[:1].isalnum()]
    words = (word for line in candidates for word in _WORD.findall(line))
    counts = Counter(word for word in words if len(word) >= _LEAST_LENGTH)

    def score(sentence: str) -> int:
        # A term also scores as a part of a word, as `harbour` does in `harbour's`.
        compounds = (word for word in _WORD.findall(sentence) if not _PART.fullmatch(word))
        found = (counts[word] for word in (*_PART.findall(sentence), *compounds))
        weight = sum(count for count in found if count >= _LEAST_COUNT)
        return max(weight * (_LONGEST_SENTENCE - strings.length(sentence)), 0)

    return max(candidates, key=score, default=None)


@NORCONEX.translates("handler", "TitleGeneratorTransformer", differs="`fromField` is honoured.")
def _title_generator(options: NorconexOptions) -> Entry:
    reading, named = options.reading(), options.maybe_text("fromField")
    least = options.whole("detectHeadingMinLength", 10)
    most = options.whole("detectHeadingMaxLength", 150)
    return entry(
        "norconex.guess_title",
        **reading | {"field": reading["field"] or named},
        max_length=options.maybe_whole("titleMaxLength"),
        heading=[least, most] if options.flag("detectHeading", False) else None,
        **options.target("document.generatedTitle"),
    )
