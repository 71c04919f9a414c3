"""Java's regular expressions: compiling them, splitting by them, and their replacements."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

import regex

from docweir.core.errors import ConfigError, DocumentError
from docweir.dialects.java.regex_syntax import quote, translated

__all__ = [
    "Match",
    "Pattern",
    "Replacement",
    "compiled",
    "matches",
    "quote",
    "replaced",
    "split",
    "split_plain",
]

Pattern = regex.Pattern[str]
Match = regex.Match[str]

_REPLACEMENT_TOKEN = re.compile(r"\\(.)|\$([0-9]+)|\$\{([a-zA-Z][a-zA-Z0-9]*)\}|([^\\$]+)|.", re.S)


@lru_cache(1024)
def compiled(pattern: str, flags: str = "") -> Pattern:
    """`flags` are the letters of Java's `(?...)`: i, u (Unicode case), m, s, x, d and U."""
    try:
        return regex.compile(f"(?-f){translated(pattern, flags)}", regex.V1)
    except (ValueError, OverflowError, regex.error) as error:
        cause = getattr(error, "msg", error)
        raise ConfigError(f"'{pattern}' is not a valid Java regular expression: {cause}.") from None


def matches(pattern: Pattern, text: str) -> Iterator[Match]:
    """Unlike `finditer`, this never tries again at the place of an empty match."""
    at = 0
    while at <= len(text) and (found := pattern.search(text, at)):
        yield found
        at = found.end() + (found.end() == found.start())


def split(pattern: Pattern, text: str) -> list[str]:
    """As `String.split`: no groups, and no empty pieces at the end."""
    pieces, at = [], 0
    for found in matches(pattern, text):
        if found.end():
            pieces.append(text[at : found.start()])
            at = found.end()
    if not at:
        return [text]
    return _without_empty_end([*pieces, text[at:]])


def split_plain(separator: str, text: str) -> list[str]:
    """The same for a pattern that is plain text."""
    pieces = text.split(separator)
    return pieces if pieces[-1] or not text else _without_empty_end(pieces)


def _without_empty_end(pieces: list[str]) -> list[str]:
    while pieces and not pieces[-1]:
        pieces.pop()
    return pieces


class Replacement:
    """`$1` and `${name}` are groups, and a backslash escapes. As in Java, a wrong one is a fault
    only once it is used."""

    def __init__(self, written: str, pattern: Pattern) -> None:
        self._parts: list[str | int] = []
        self._fault: str | None = None
        for token in _REPLACEMENT_TOKEN.finditer(written):
            escaped, digits, name, plain = token.groups()
            if digits and int(digits[0]) <= pattern.groups:
                # A number takes as many digits as still name a group.
                size = max(n for n in (1, 2, 3) if int(digits[:n]) <= pattern.groups)
                self._parts += [int(digits[:size]), digits[size:]]
            elif name in pattern.groupindex:
                self._parts.append(pattern.groupindex[name])
            elif escaped or plain:
                self._parts.append(escaped or plain)
            else:
                self._fault = f"'{token[0]}' in the replacement names no group of the pattern"

    def filled(self, group: Callable[[int], str | None]) -> str:
        if self._fault:
            raise DocumentError(self._fault)
        return "".join(part if isinstance(part, str) else group(part) or "" for part in self._parts)


def replaced(pattern: Pattern, replacement: Replacement, text: str) -> str:
    """As `replaceAll`."""
    pieces, at = [], 0
    for found in matches(pattern, text):
        pieces += [text[at : found.start()], replacement.filled(found.group)]
        at = found.end()
    return "".join([*pieces, text[at:]])
