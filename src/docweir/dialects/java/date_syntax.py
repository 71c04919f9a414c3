"""The parts of a pattern of Java's DateTimeFormatter."""

import re
from typing import NamedTuple

from docweir.core.errors import ConfigError

_TOKEN = re.compile(r"([A-Za-z])\1*|'((?:[^']|'')*)'|.", re.DOTALL)
_MOST_LETTERS = {
    **dict.fromkeys("yuYnNp", 19),
    **dict.fromkeys("MLEecQqGXxZ", 5),
    **dict.fromkeys("dHhKkmswV", 2),
    **dict.fromkeys("aWF", 1),
    "D": 3,
    "S": 9,
    "z": 4,
    "O": 4,
    "A": 19,
}


class Part(NamedTuple):
    letter: str
    """Empty for a text, and `[` or `]` around what is optional."""
    size: int = 0
    text: str = ""
    width: int = 0
    """Spaces before it fill it up to this."""

    @property
    def is_name(self) -> bool:
        return self.letter in ("E", "a", "G") or (self.size > 2 and self.letter in "MLecQq")


def parts_of(pattern: str) -> list[Part]:
    parts: list[Part] = []
    depth = 0
    for token in _TOKEN.finditer(pattern):
        written, letter, quoted = token[0], token[1], token[2]
        depth += {"[": 1, "]": -1}.get(written, 0)
        if letter and len(written) <= _MOST_LETTERS.get(letter, 0):
            width = parts.pop().size if parts and parts[-1].letter == "p" else 0
            parts.append(Part(letter, len(written), width=width))
        elif quoted is not None:
            parts.append(Part("", text=quoted.replace("''", "'") or "'"))
        elif letter or written in "'{}#" or depth < 0:
            raise ConfigError(f"the date pattern '{pattern}' cannot be used, because of {written}.")
        else:
            parts.append(Part(written) if written in "[]" else Part("", text=written))
        if parts[-1].letter == "p" and not pattern[token.end() :][:1].isalpha():
            raise ConfigError(f"the date pattern '{pattern}' has a p, but nothing for it to pad.")
    return parts + [Part("]")] * depth
