"""Rewriting a Java regular expression for the library `regex`.

Flags are worked into the result, since `.`, `$`, `\\w` and letter case each mean something else in
Java. The result is compiled with V1 and without full case folding.
"""

import re
from dataclasses import dataclass, field

from docweir.dialects.java.regex_classes import named_class, shorthand_class

_MOST_DEPTH = 100
_LINE_END = r"\n\r\x85\u2028\u2029"
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "a": "\a", "e": "\x1b"}
_QUOTED = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\.", re.DOTALL)
_CODED = re.compile(
    r"0([0-3][0-7]{2}|[0-7]{1,2})|x([0-9a-fA-F]{2})|x\{([0-9a-fA-F]{1,6})\}|c(.)|N\{([^}]+)\}"
    r"|u([dD][89abAB][0-9a-fA-F]{2})\\u([dD][c-fC-F][0-9a-fA-F]{2})|u([0-9a-fA-F]{4})",
    re.DOTALL,
)
_PROPERTY = re.compile(r"([pP])(?:\{([^}]*)\}|(.))")
_FLAGS = re.compile(r"\?([idmsuxUc]*)(?:-([idmsuxUc]*))?([:)])")
_OPENER = re.compile(r"\?(?:<[=!]|[=!>]|<([a-zA-Z][a-zA-Z0-9]*)>)")
_QUANTIFIER = re.compile(r"(?:[*+?]|\{\d+(?:,\d*)?\})[?+]?")
_PADDING = re.compile(r"(?:[ \t\n\v\f\r]|#[^\n\r]*)*")
_NAMED_REFERENCE = re.compile(r"k<([a-zA-Z][a-zA-Z0-9]*)>")


def translated(pattern: str, flags: str) -> str:
    """`flags` are the letters of Java's `(?...)`. Raises ValueError for a wrong pattern."""
    unquoted = _QUOTED.sub(lambda found: found[0] if found[1] is None else quote(found[1]), pattern)
    return _Reader(unquoted, _with_implied(set(flags))).pattern()


def quote(text: str) -> str:
    return "".join(f"\\x{{{ord(character):x}}}" for character in text)


def _with_implied(flags: set[str]) -> set[str]:
    return flags | {"u"} if "U" in flags else flags


def _plain(character: str) -> str:
    return character if character.isalnum() else f"\\U{ord(character):08x}"


@dataclass
class _Reader:
    text: str
    flags: set[str]
    at: int = 0
    groups: int = 0
    outer_flags: list[set[str]] = field(default_factory=list)

    def pattern(self) -> str:
        pieces: list[str] = []
        repeatable = False
        while character := self._peek():
            if quantifier := self._take(_QUANTIFIER):
                if not (repeatable or character == "{"):
                    raise self._fault(f"'{character}' has nothing to repeat")
                pieces.append(quantifier[0] if repeatable else "")
                repeatable = False
            else:
                self.at += 1
                pieces.append(self._piece(character))
                repeatable = character not in "(|"
        if self.outer_flags:
            raise self._fault("a group is not closed")
        return "".join(pieces)

    def _fault(self, cause: str) -> ValueError:
        return ValueError(f"{cause}, near position {self.at}")

    def _peek(self) -> str:
        if "x" in self.flags:
            self._take(_PADDING)
        return self.text[self.at : self.at + 1]

    def _take(self, token: re.Pattern[str]) -> re.Match[str] | None:
        if found := token.match(self.text, self.at):
            self.at = found.end()
        return found

    def _piece(self, character: str) -> str:
        ends = r"\n" if "d" in self.flags else _LINE_END
        match character:
            case "(":
                return self._open_group()
            case ")" if self.outer_flags:
                self.flags = self.outer_flags.pop()
                return ")"
            case ")" | "{":
                raise self._fault(f"'{character}' needs a backslash before it")
            case "|":
                return "|"
            case "[":
                return self._cased(self._set(0))
            case ".":
                return "(?s:.)" if "s" in self.flags else f"[^{ends}]"
            case "^" if "m" in self.flags:
                return rf"(?:(?<![^{ends}]){self._not_within_crlf()}(?!\Z))"
            case "^":
                return r"(?:\A)"
            case "$" if "m" in self.flags:
                return f"(?:(?![^{ends}]){self._not_within_crlf()})"
            case "$":
                return self._end_of_last_line()
            case "\\":
                return self._escape()
        return self._literal(character)

    def _not_within_crlf(self) -> str:
        return "" if "d" in self.flags else r"(?!(?<=\r)\n)"

    def _end_of_last_line(self) -> str:
        last = r"\n" if "d" in self.flags else rf"\r\n|[{_LINE_END}]"
        return rf"(?:(?=(?:{last})?\Z){self._not_within_crlf()})"

    def _open_group(self) -> str:
        outer = self.flags
        if change := self._take(_FLAGS):
            off = _with_implied(set(change[2] or ""))
            self.flags = (outer | _with_implied(set(change[1]))) - off
            if change[3] == ")":
                return ""
            opener = "(?:"
        elif found := self._take(_OPENER):
            self.groups += bool(found[1])
            opener = f"({found[0]}"
        elif self.text.startswith("?", self.at):
            raise self._fault("unknown kind of group")
        else:
            self.groups += 1
            opener = "("
        self.outer_flags.append(outer)
        if len(self.outer_flags) > _MOST_DEPTH:
            raise self._fault(f"groups are nested deeper than {_MOST_DEPTH}")
        return opener

    def _cased(self, piece: str) -> str:
        return f"(?i:{piece})" if {"i", "u"} <= self.flags else piece

    def _literal(self, character: str) -> str:
        if "i" in self.flags and "u" not in self.flags:
            return f"[{self._range(character, character)}]"
        return self._cased(_plain(character))

    def _range(self, low: str, high: str) -> str:
        """With the other case of its ASCII letters, if case is ignored for those alone."""
        written = _plain(low) if low == high else f"{_plain(low)}-{_plain(high)}"
        if "i" in self.flags and "u" not in self.flags:
            for first, last in ("az", "AZ"):
                if (start := max(low, first)) <= (end := min(high, last)):
                    written += f"{start.swapcase()}-{end.swapcase()}"
        return written

    def _escape(self) -> str:
        if named := self._take(_NAMED_REFERENCE):
            return self._reference(f"(?P={named[1]})")
        letter = self.text[self.at : self.at + 1]
        if "1" <= letter <= "9":
            return self._numbered_reference()
        word = r"\w" if "U" in self.flags else r"[\p{L}\p{Nd}\p{Mn}_]"
        fixed = {
            "A": r"(?:\A)",
            "G": r"(?:\G)",
            "z": r"(?:\Z)",
            "Z": self._end_of_last_line(),
            "R": r"(?:\r\n|[\n-\r\x85\u2028\u2029])",
            "X": r"\X",
            "b": f"(?:(?<={word})(?!{word})|(?<!{word})(?={word}))",
            "B": f"(?:(?<={word})(?={word})|(?<!{word})(?!{word}))",
        }
        if letter in fixed:
            self.at += 1
            return fixed[letter]
        return self._class_escape() or self._literal(self._escaped_character())

    def _numbered_reference(self) -> str:
        number = int(self.text[self.at])
        self.at += 1
        while (digit := self.text[self.at : self.at + 1]).isdecimal():
            if number * 10 + int(digit) > self.groups:
                break
            number, self.at = number * 10 + int(digit), self.at + 1
        return self._reference(f"\\g<{number}>") if number <= self.groups else "(?:(?!))"

    def _reference(self, written: str) -> str:
        return f"(?i:{written})" if "i" in self.flags else written

    def _class_escape(self) -> str | None:
        is_unicode = "U" in self.flags
        if found := self._take(_PROPERTY):
            members = named_class(found[2] or found[3] or "", is_unicode, "i" in self.flags)
            return f"[{'^' * (found[1] == 'P')}{members}]"
        letter = self.text[self.at : self.at + 1]
        if shorthand := shorthand_class(letter.lower(), is_unicode):
            self.at += 1
            return f"[{'^' * letter.isupper()}{shorthand}]"
        return None

    def _escaped_character(self) -> str:
        if coded := self._take(_CODED):
            return _decoded(coded)
        letter = self.text[self.at : self.at + 1]
        if letter not in _CONTROLS and (not letter or (letter.isascii() and letter.isalnum())):
            raise self._fault(f"unknown escape '\\{letter}'")
        self.at += 1
        return _CONTROLS.get(letter, letter)

    def _set(self, depth: int) -> str:
        if depth > _MOST_DEPTH:
            raise self._fault(f"sets are nested deeper than {_MOST_DEPTH}")
        negated = self.text.startswith("^", self.at)
        self.at += negated
        operands = [""]
        while (character := self._peek()) != "]" or operands == [""]:
            if not character:
                raise self._fault("a set is not closed")
            if self.text.startswith("&&", self.at):
                self.at += 2
                operands.append("")
            else:
                operands[-1] += self._member(depth)
        self.at += 1
        sets = [f"[{operand}]" for operand in operands if operand]
        return f"[{'^' * negated}{'&&'.join(sets)}]"

    def _member(self, depth: int) -> str:
        low = self.text[self.at]
        self.at += 1
        if low == "[":
            return self._set(depth + 1)
        if low == "\\":
            if whole_class := self._class_escape():
                return whole_class
            low = self._escaped_character()
        high = low
        if self._peek() == "-" and self.text[self.at + 1 : self.at + 2] not in ("]", "[", ""):
            high, self.at = self.text[self.at + 1], self.at + 2
            high = self._escaped_character() if high == "\\" else high
            if high < low:
                raise self._fault("a range runs backwards")
        return self._range(low, high)


def _decoded(coded: re.Match[str]) -> str:
    import unicodedata

    octal, short, long, control, name, high, low, unit = coded.groups()
    if name:
        try:
            return unicodedata.lookup(name)
        except KeyError:
            raise ValueError(f"no character is named '{name}'") from None
    if high:
        return bytes.fromhex(high + low).decode("utf-16-be")
    if control:
        return chr(ord(control) ^ 64)
    return chr(int(octal, 8) if octal else int(short or long or unit, 16))
