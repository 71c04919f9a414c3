"""Made-up text that is the same every time, with words as unevenly common as a language's."""

import random
from functools import cache
from itertools import product

_WORDS = 20_000
_SYLLABLES = ["".join(pair) for pair in product("bdfgklmnprstvz", "aeiou")]


@cache
def vocabulary():
    """The commonest word comes first."""
    chance, words = random.Random("vocabulary"), {}
    while len(words) < _WORDS:
        words.setdefault("".join(chance.choices(_SYLLABLES, k=chance.randint(2, 4))))
    return list(words)


@cache
def _urn():
    """By Zipf's law: the nth word is there 1/n times as often as the first."""
    ranked = enumerate(vocabulary(), 1)
    return [word for rank, word in ranked for _ in range(round(5 * _WORDS / rank))]


class Prose(random.Random):
    def words(self, fewest, most):
        return " ".join(self.choices(_urn(), k=self.randint(fewest, most))).capitalize()

    def paragraph(self):
        return " ".join(f"{self.words(6, 16)}." for _ in range(self.randint(2, 5)))
