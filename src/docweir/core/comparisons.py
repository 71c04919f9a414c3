"""What a condition can ask of a value: `equals`, `matches`, `gt` and the like."""

import fnmatch
import operator
import re
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal, InvalidOperation
from typing import Any

from docweir.core.errors import ConfigError, Problems
from docweir.core.options import UNIT_SECONDS
from docweir.core.values import MISSING, as_list, as_text

Holds = Callable[[Any], bool]

ORDERINGS = {"gt": operator.gt, "ge": operator.ge, "lt": operator.lt, "le": operator.le}
KEYS = ("equals", "in", "matches", "glob", *ORDERINGS, "blank", "ignore_case")

_NOW = re.compile(r"now\s*(?:([+-])\s*(\d{1,5})\s*([smhdw]))?")


def compile_comparison(asked: Mapping[str, Any]) -> tuple[Holds, bool]:
    """A test of a value, and whether it reads the clock. One entry of a list has to pass all."""
    problems = Problems()
    problems.refuse_unknown(asked, KEYS, "comparison")
    for key in ("blank", "ignore_case"):
        if not isinstance(asked.get(key, False), bool):
            problems.add(f"'{key}' should be true or false.", key)
    if not problems.found and not set(asked) - {"ignore_case"}:
        problems.add(f"the condition compares with nothing. Add one of: {', '.join(KEYS[:-1])}.")
    tests = []
    for key, operand in asked.items():
        if key in KEYS and key not in ("blank", "ignore_case"):
            with problems.under(key):
                tests.append(_compile(key, operand, bool(asked.get("ignore_case"))))
    problems.raise_any()
    uses_clock = any(_NOW.fullmatch(str(asked.get(key))) for key in ORDERINGS)
    return _combined(tests, asked.get("blank")), uses_clock


def _combined(tests: list[Holds], blank: bool | None) -> Holds:
    one = tests[0] if len(tests) == 1 else lambda value: all(test(value) for test in tests)

    def holds(value: Any) -> bool:
        if isinstance(value, list):
            return any(map(one, value))
        return value is not MISSING and one(value)

    if blank is None:
        return holds
    return lambda value: is_blank(value) is blank and (not tests or holds(value))


def is_blank(value: Any) -> bool:
    if isinstance(value, list):
        return all(map(is_blank, value))
    if isinstance(value, str | bytes):
        return not value or value.isspace()
    return value is MISSING or value is None or value == {}


def _compile(key: str, operand: Any, ignore_case: bool) -> Holds:
    if key == "equals":
        if isinstance(operand, list | dict):
            raise ConfigError("'equals' takes one value. For several, use `in: [a, b]`.")
        return _among([operand], ignore_case)
    if key == "in":
        if not isinstance(operand, list):
            raise ConfigError("'in' should be a list, such as [a, b].")
        return _among(operand, ignore_case)
    if key in ORDERINGS:
        return _ordered(ORDERINGS[key], operand)
    if not operand or not all(isinstance(pattern, str | int) for pattern in as_list(operand)):
        raise ConfigError(f"'{key}' should be a pattern, in quotes.")
    patterns = [str(pattern) for pattern in as_list(operand)]
    if key == "glob":
        patterns = [rf"\A{fnmatch.translate(pattern)}" for pattern in patterns]
    try:
        searches = [re.compile(p, re.IGNORECASE if ignore_case else 0).search for p in patterns]
    except re.error as error:
        raise ConfigError(f"'{key}' is not a valid regular expression: {error}.") from None
    return lambda value: value is not None and any(search(as_text(value)) for search in searches)


def _among(wanted: list[Any], ignore_case: bool) -> Holds:
    """Values compare as they read, so that the CSV cell "7" equals 7, and "007" does not."""
    texts = {as_text(value) for value in wanted if value is not None}
    texts = {text.casefold() for text in texts} if ignore_case else texts
    numbers = {
        number for value in wanted if _is_number(value) and (number := _number(value)) is not None
    }
    takes_null = None in wanted

    def holds(value: Any) -> bool:
        if not isinstance(value, str):
            if value is None:
                return takes_null
            if _is_number(value) and _number(value) in numbers:
                return True
            value = as_text(value)
        return (value.casefold() if ignore_case else value) in texts

    return holds


def _ordered(compare: Callable[[Any, Any], bool], bound: Any) -> Holds:
    if (number := _number(bound)) is not None:
        return lambda value: (found := _number(value)) is not None and compare(found, number)
    if now := _NOW.fullmatch(str(bound)):
        sign, count, unit = now.groups()
        shift = timedelta(seconds=int(sign + count) * UNIT_SECONDS[unit] if sign else 0)
        return lambda value: (
            (found := _moment(value)) is not None and compare(found - datetime.now(UTC), shift)
        )
    if moment := _moment(bound):
        return lambda value: (found := _moment(value)) is not None and compare(found, moment)
    raise ConfigError(
        "the bound should be a number, a date such as 2024-03-01, or `now` with an optional "
        "shift such as now-5m (s, m, h, d or w)."
    )


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _number(value: Any) -> Decimal | None:
    if not (isinstance(value, str) or _is_number(value)):
        return None
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def _moment(value: Any) -> datetime | None:
    """A date is its first moment, and a time without a zone is UTC, whatever the host's zone."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value.strip())
        except ValueError:
            return None
    if isinstance(value, datetime):
        return value if value.tzinfo else value.replace(tzinfo=UTC)
    return datetime.combine(value, time(), UTC) if isinstance(value, date) else None
