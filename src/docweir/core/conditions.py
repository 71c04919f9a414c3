"""Conditions on a document, compiled once from their config into plain functions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from docweir.core import comparisons, registry
from docweir.core.charset import decode
from docweir.core.component import Component
from docweir.core.document import Document
from docweir.core.errors import ConfigError, Problems
from docweir.core.options import declared_options
from docweir.core.values import MISSING, lookup

Test = Callable[[Document], bool]

GROUPS = ("all_of", "any_of", "none_of")
SUBJECTS = ("has", "field", "id", "body", "css", "script", "not", *GROUPS)


class Check(Component):
    """A condition with options, which may have something to open. A config may shorten the options
    to the value of the first."""

    _kind = "condition"
    _uses_clock = False

    def test(self, doc: Document) -> bool:
        raise NotImplementedError


@dataclass(frozen=True)
class Condition:
    test: Test
    uses_clock: bool = False
    """The answer may change although the document does not."""
    checks: tuple[Check, ...] = ()
    """To be started before the first test."""


def compile_condition(written: Any) -> Condition:
    """Raises a ConfigError with every fault, each under its key."""
    if not isinstance(written, Mapping) or not written:
        raise ConfigError(
            "a condition should be a map, such as {has: title} or {field: status, equals: draft}."
        )
    known = [*SUBJECTS, *filter(registry.is_of_a_dialect, map(str, written))]
    subjects = [key for key in known if key in written]
    if len(subjects) > 1:
        raise ConfigError(
            f"'{subjects[0]}' and '{subjects[1]}' are two conditions. Put them in `all_of: [...]`."
        )
    if not subjects and all(key in comparisons.KEYS for key in written):
        raise ConfigError("the condition does not say what to test. Add `field: NAME`.")
    problems = Problems()
    beside = comparisons.KEYS if subjects in ([], ["field"]) else ()
    problems.refuse_unknown(written, [*known, *beside], "condition")
    if subjects == ["field"]:
        problems.raise_any()
        return _field(written)
    for subject in subjects:
        with problems.under(subject):
            compile_ = _COMPILERS.get(subject, partial(_check, subject))
            condition = compile_(written[subject])
    problems.raise_any()
    return condition


def _check(name: str, written: Any) -> Condition:
    cls = registry.find_condition(name)
    if not isinstance(written, Mapping | None):
        written = {next(iter(declared_options(cls))): written}
    check = cast(Check, registry.construct(cls, name, written))
    return Condition(check.test, check._uses_clock, (check,))


def _name(written: Any, key: str) -> str:
    if isinstance(written, bool) or not isinstance(written, str | int):
        raise ConfigError(f"'{key}' should be followed by the name of a field.")
    return str(written)


def _field(written: Mapping[str, Any]) -> Condition:
    name = _name(written["field"], "field")
    asked = {key: value for key, value in written.items() if key != "field"}
    holds, uses_clock = comparisons.compile_comparison(asked)
    return Condition(lambda doc: holds(lookup(doc.fields, name)), uses_clock)


def _has(written: Any) -> Condition:
    if isinstance(written, list):
        return _all([_has(name) for name in written])
    name = _name(written, "has")

    def test(doc: Document) -> bool:
        value = lookup(doc.fields, name)
        return value is not MISSING and value is not None

    return Condition(test)


def _attribute(name: str) -> Callable[[Any], Condition]:
    def compile_(written: Any) -> Condition:
        asked = written if isinstance(written, Mapping) else {"equals": written}
        holds, uses_clock = comparisons.compile_comparison(asked)
        return Condition(lambda doc: holds(getattr(doc, name)), uses_clock)

    return compile_


def _css(selector: Any) -> Condition:
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    try:
        LexborHTMLParser("<p>").css_first(selector)
    except (SelectolaxError, TypeError, ValueError):
        raise ConfigError("'css' should be a CSS selector, such as `div.draft`.") from None

    def test(doc: Document) -> bool:
        markup = doc.body if doc.blob is None else decode(doc.blob.read())
        return LexborHTMLParser(markup).css_first(selector) is not None

    return Condition(test)


def _members(written: Any) -> list[Condition]:
    if not isinstance(written, list):
        raise ConfigError("a group should be a list of conditions.")
    members = []
    problems = Problems()
    for number, member in enumerate(written):
        with problems.under(number):
            members.append(compile_condition(member))
    problems.raise_any()
    return members


def _until(decisive: bool, members: list[Condition]) -> Condition:
    tests = [member.test for member in members]

    def test(doc: Document) -> bool:
        # A loop, since `all` over a generator doubles the cost of a light pipeline.
        for one in tests:
            if one(doc) is decisive:
                return decisive
        return not decisive

    checks = tuple(check for member in members for check in member.checks)
    return Condition(test, any(member.uses_clock for member in members), checks)


def _all(members: list[Condition]) -> Condition:
    return _until(False, members)


def negated(condition: Condition) -> Condition:
    inner = condition.test
    return Condition(lambda doc: not inner(doc), condition.uses_clock, condition.checks)


_COMPILERS: dict[str, Callable[[Any], Condition]] = {
    "has": _has,
    "id": _attribute("id"),
    "body": _attribute("body"),
    "css": _css,
    "not": lambda written: negated(compile_condition(written)),
    "all_of": lambda written: _all(_members(written)),
    "any_of": lambda written: _until(True, _members(written)),
    "none_of": lambda written: negated(_until(True, _members(written))),
}
