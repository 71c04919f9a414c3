"""Reading a selector."""

import re
import sys
from functools import lru_cache

from docweir.core.errors import ConfigError
from docweir.dialects.jsoup import simple_selectors as simple
from docweir.dialects.jsoup.selecting import Selector, Step, Test

_MAX_NESTING = 32

_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6})\s?|(.))", re.DOTALL)
_NAME = r"(?:[\w\x80-\U0010ffff-]|\\[0-9a-fA-F]{1,6}\s?|\\.)++"
_SIMPLE = re.compile(rf"([#.:])({_NAME})|((?:\*|{_NAME})(?:\|(?:\*|{_NAME}))*)|\[")
_COMBINATOR = re.compile(r"\s*+([>+~]?)\s*+")
_COMMA_OR_END = re.compile(r"\s*+(,|\Z)")
_WITHIN_BRACKETS = re.compile(r"""\\Q.*?\\E|\\.|"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|.""", re.S)


@lru_cache(1024)
def selector(written: str) -> Selector:
    try:
        return _Reader(written, 0).selector()
    except (ValueError, ConfigError) as error:
        cause = str(error)
        ending = "" if cause.endswith((".", "?")) else "."
        raise ConfigError(f"'{written}' is not a valid selector: {cause}{ending}") from None


class _Reader:
    def __init__(self, written: str, nesting: int) -> None:
        if nesting > _MAX_NESTING:
            raise ValueError("it nests too deeply")
        self._written, self._nesting, self._at = written, nesting, 0

    def selector(self) -> Selector:
        alternatives: list[list[Step]] = [[]]
        while True:
            steps, found = alternatives[-1], self._take(_COMBINATOR)
            if not found or (steps and not found[0]):
                raise self._unexpected()
            steps.append(Step(found[1] or (" " if steps else ""), self._compound()))
            if end := self._take(_COMMA_OR_END):
                if not end[1]:
                    return Selector(alternatives)
                alternatives.append([])

    def _compound(self) -> list[Test]:
        tests = []
        while found := self._take(_SIMPLE):
            sign, name, tag = found.groups()
            if tag:
                tests.append(simple.by_tag(_unescaped(tag)))
            elif not sign:
                tests.append(simple.by_attribute(self._until("[", "]")))
            elif sign == ":":
                tests.append(self._pseudo_class(name))
            else:
                tests.append((simple.by_id if sign == "#" else simple.by_class)(_unescaped(name)))
        if not tests:
            raise self._unexpected()
        return tests

    def _pseudo_class(self, name: str) -> Test:
        argument = None
        if self._written.startswith("(", self._at):
            self._at += 1
            argument = self._until("(", ")")
        if name not in ("has", "is", "not") or not argument:
            return simple.by_pseudo_class(name, argument)
        inner = _Reader(argument, self._nesting + 1).selector()
        if name == "not":
            return lambda page, element: not inner.matches(page, element)
        return inner.matches_from if name == "has" else inner.matches

    def _until(self, opening: str, closing: str) -> str:
        """What lies before the bracket that closes the one just read."""
        start, depth = self._at, 1
        while found := self._take(_WITHIN_BRACKETS):
            depth += (found[0] == opening) - (found[0] == closing)
            if not depth:
                return self._written[start : found.start()]
        raise ValueError(f"a '{closing}' is missing")

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._written, self._at):
            self._at = found.end()
        return found

    def _unexpected(self) -> ValueError:
        rest = self._written[self._at :]
        return ValueError(f"'{rest}' was not expected" if rest else "it ends too early")


def _unescaped(name: str) -> str:
    return _ESCAPE.sub(lambda one: one[2] or chr(min(int(one[1], 16), sys.maxunicode)), name)
