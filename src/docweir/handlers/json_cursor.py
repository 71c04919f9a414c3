"""Walking through a JSON file of any size, one value at a time."""

import json
import re
from collections.abc import Iterator
from typing import Any

from docweir.core.errors import DocumentError
from docweir.core.json_values import (
    DECODER,
    MAX_DEPTH,
    NUMBER_TOO_LONG,
    TOO_DEEP,
    syntax_fault,
)
from docweir.handlers.text import MAX_ROW_CHARACTERS, bad_row

_NOT_SPACE = re.compile(r"[^ \t\n]")
_LONGEST_TOKEN = len(r"\ud83d\ude42")
_CUT_OFF = "the file ends in the middle of the JSON. It seems to be cut off"


class JsonCursor:
    """Steps over the outer punctuation itself, and leaves each value to the standard decoder."""

    def __init__(self, blocks: Iterator[str]) -> None:
        self._blocks = blocks
        self._text = ""
        self._at = 0
        self._value_start = 0
        self._line, self._counted_to = 1, 0

    def peek(self) -> str:
        """The next character that is no space, or nothing at the end of the file."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_more():
                return ""
        self._at = found.start()
        return found[0]

    def value(self) -> tuple[Any, str]:
        """The next value, and its text."""
        self.peek()
        while True:
            try:
                value, end = DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                self._read_past(error)
                continue
            except RecursionError:
                raise self.fault(TOO_DEEP) from None
            except ValueError:
                raise self.fault(NUMBER_TOO_LONG) from None
            # A number at the end of the text may go on in the next block.
            if end + _LONGEST_TOKEN < len(self._text) or not self._read_more():
                self._value_start, self._at = self._at, end
                return value, self._text[self._value_start : end]

    def elements(self) -> Iterator[None]:
        """Stop at each element of the array that comes next. The caller reads or skips it."""
        return self._entries("[", "]")

    def members(self) -> Iterator[str]:
        """Each key of the object that comes next. The caller reads or skips its value."""
        for _ in self._entries("{", "}"):
            if self.peek() != '"':
                raise self._expected("a key in double quotes")
            key, _text = self.value()
            self._step_over(":")
            yield key

    def skip(self, depth: int = 0) -> None:
        """Pass the next value by, without holding all of it in memory."""
        opening = self.peek()
        if depth > MAX_DEPTH:
            raise self.fault(TOO_DEEP)
        if opening in ("[", "{"):
            for _ in self.elements() if opening == "[" else self.members():
                self.skip(depth + 1)
        else:
            self.value()

    def fault(self, cause: str) -> DocumentError:
        return bad_row(self._line_at(self._at), cause)

    def fault_in_last_value(self, cause: str) -> DocumentError:
        return bad_row(self._line_at(self._value_start), cause)

    def _entries(self, opening: str, closing: str) -> Iterator[None]:
        self._step_over(opening)
        while self.peek() != closing:
            yield
            if self.peek() == ",":
                self._at += 1
            elif self.peek() != closing:
                raise self._expected(f"',' or '{closing}'")
        self._at += 1

    def _step_over(self, character: str) -> None:
        if self.peek() != character:
            raise self._expected(f"'{character}'")
        self._at += 1

    def _expected(self, what: str) -> DocumentError:
        found = self.peek()
        return self.fault(f"not valid JSON: expecting {what} at {found!r}" if found else _CUT_OFF)

    def _read_past(self, error: json.JSONDecodeError) -> None:
        """Read on if the end of the text may have caused the error. Otherwise raise it."""
        in_string = error.msg.startswith("Unterminated string")
        if in_string or error.pos + _LONGEST_TOKEN >= len(self._text):
            if self._read_more():
                return
            if in_string or error.pos >= len(self._text):
                raise self.fault(_CUT_OFF) from None
        raise bad_row(self._line_at(error.pos), syntax_fault(error)) from None

    def _read_more(self) -> bool:
        """Drop what is done with, and double the rest, so that a long value takes few tries."""
        held = len(self._text) - self._at
        if held > MAX_ROW_CHARACTERS + _LONGEST_TOKEN:
            raise self.fault(
                f"a value is longer than {MAX_ROW_CHARACTERS:,} characters, the limit for a row. "
                "If the rows are inside it, set `array` to their key"
            )
        more, added = [], 0
        for block in self._blocks:
            more.append(block)
            added += len(block)
            if added and added >= min(held, MAX_ROW_CHARACTERS - held):
                break
        if added:
            self._line_at(self._at)
            self._text = "".join([self._text[self._at :], *more])
            self._at = self._counted_to = 0
        return bool(added)

    def _line_at(self, place: int) -> int:
        self._line += self._text.count("\n", self._counted_to, place)
        self._counted_to = place
        return self._line
