"""Norconex's conditions on numbers and dates."""

import operator
import re
from calendar import monthrange
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any, Literal

import pydantic

from docweir.core.conditions import Check
from docweir.core.document import Document
from docweir.core.errors import ConfigError, DocumentError, unknown
from docweir.core.options import option
from docweir.dialects.java.date_names import zone_of
from docweir.dialects.java.strings import is_blank
from docweir.dialects.norconex.base import NORCONEX, NorconexOptions
from docweir.dialects.norconex.dates import DateForm
from docweir.dialects.norconex.matcher import Matcher
from docweir.dialects.norconex.metadata import names_matching, values_of
from docweir.dialects.translation import Entry, entry
from docweir.stages.dates import zone_named

Operator = Literal["gt", "ge", "eq", "le", "lt"]

_SPELLINGS = {"gt": ">", "ge": ">= =>", "eq": "is = ==", "le": "<= =<", "lt": "<"}
_OPERATORS = {one: name for name, others in _SPELLINGS.items() for one in (name, *others.split())}
_BOUNDS = ("valueMatcher", "valueMatcherStart", "valueMatcherRangeEnd", "valueMatcherEnd")
# A leading zero makes a whole number octal, so `08` is none.
_NUMBER = re.compile(
    r"([+-]?(?!0[0-7]*[89][0-9]*$)(?:[0-9]+(?=[lL]$)|(?:[0-9]+\.?[0-9]*|\.[0-9]+)"
    r"(?:[eE][+-]?[0-9]+)?(?![lL])))[lLfFdD]?"
)
_HEXADECIMAL = re.compile(r"[+-]?0[xX][0-9a-fA-F]{1,64}")
_RELATIVE = re.compile(r"(NOW|TODAY)\s*(?:([+-])\s*([0-9]{1,9})\s*([YMDhms]))?\s*(\*?)")
_ABSOLUTE = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2}[^\[]*)(?:\[(.+)\])?")
_UNITS = {"D": "days", "h": "hours", "m": "minutes", "s": "seconds"}


class Bound(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", defer_build=True)

    operator: Operator = "eq"

    def holds(self, value: Any, bound: Any) -> bool:
        return bool(getattr(operator, self.operator)(value, bound))


class NumberBound(Bound):
    number: float


class DateBound(Bound):
    date: str
    zone: str = "UTC"


@NORCONEX.offers("number")
class NorconexNumber(Check):
    """Some value of a matching field is a number within all the bounds."""

    field: Matcher | None = option(None, "The fields' names. Without it, all.")
    bounds: list[NumberBound] = option([], "Each with `operator` and `number`.")

    def test(self, doc: Document) -> bool:
        texts = (text for name in names_matching(doc, self.field) for text in values_of(doc, name))
        return any(
            number is not None and all(one.holds(number, one.number) for one in self.bounds)
            for number in map(_number, texts)
        )


def _number(text: str) -> float | None:
    if found := _NUMBER.fullmatch(text):
        return float(found[1])
    return float(int(text, 16)) if _HEXADECIMAL.fullmatch(text) else None


@NORCONEX.offers("date")
class NorconexDate(Check):
    """Some value of a matching field is a date within all the bounds. A bad one is a failure."""

    field: Matcher = option(..., "The fields' names.")
    format: str = option("EPOCH", "The values' Java pattern.")
    zone: str = option("UTC", "For the values that name none.")
    bounds: list[DateBound] = option([], "Each with `operator`, `date` and perhaps `zone`.")

    def check(self) -> None:
        self._form, self._zone = DateForm(self.format), _zone(self.zone)
        self._tests = list(map(_date_test, self.bounds))
        self._uses_clock = any(_RELATIVE.fullmatch(one.date.strip()) for one in self.bounds)

    def test(self, doc: Document) -> bool:
        for name in names_matching(doc, self.field):
            for text in values_of(doc, name):
                if is_blank(text):
                    continue
                if not (moment := self._form.read(text, self._zone)):
                    raise DocumentError(f"{text[:60]!r} in '{name}' is no date as {self.format}")
                if all(test(moment) for test in self._tests):
                    return True
        return False


def _zone(name: str) -> tzinfo:
    return zone_of(name) or zone_named(name)


def _date_test(bound: DateBound) -> Callable[[datetime], bool]:
    zone = _zone(bound.zone)
    if not (relative := _RELATIVE.fullmatch(bound.date.strip())):
        fixed = _absolute(bound.date.strip(), zone)
        return lambda moment: bound.holds(moment.timestamp(), fixed.timestamp())
    start, sign, amount, unit, is_moving = relative.groups()

    def cut(moment: datetime) -> float:
        if start == "TODAY":
            moment = moment.astimezone(zone).replace(hour=0, minute=0, second=0, microsecond=0)
        return moment.timestamp()

    def present() -> float:
        now = datetime.now(zone)
        return cut(_shifted(now, int(sign + amount), unit) if unit else now)

    try:
        first = present()
    except (ValueError, OverflowError):
        raise ConfigError(f"'{bound.date}' is too far from now.") from None
    return lambda moment: bound.holds(cut(moment), present() if is_moving else first)


def _shifted(moment: datetime, amount: int, unit: str) -> datetime:
    if unit in _UNITS:
        # Days follow the clock on the wall, and hours do not.
        return (moment if unit == "D" else moment.astimezone(UTC)) + timedelta(
            **{_UNITS[unit]: amount}
        )
    year, month = divmod(moment.year * 12 + moment.month - 1 + amount * (12, 1)[unit == "M"], 12)
    return moment.replace(year, month + 1, min(moment.day, monthrange(year, month + 1)[1]))


def _absolute(written: str, zone: tzinfo) -> datetime:
    found = _ABSOLUTE.fullmatch(written)
    try:
        moment = datetime.fromisoformat(found[1] if found else "")
    except ValueError:
        raise ConfigError(
            f"'{written}' is not a date, such as 2024-03-01, 2024-03-01T12:00:00 or NOW-7D."
        ) from None
    assert found
    return moment if moment.tzinfo else moment.replace(tzinfo=_zone(found[2]) if found[2] else zone)


def _bounds(options: NorconexOptions) -> list[tuple[NorconexOptions, str]]:
    found = []
    for bound in (options.section(name) for name in _BOUNDS if options.has(name)):
        written = "".join(bound.text("operator", "eq").split())
        if written.lower() not in _OPERATORS:
            raise bound.error(unknown("operator", written, _OPERATORS), "operator")
        found.append((bound, _OPERATORS[written.lower()]))
    return found


@NORCONEX.translates("condition", "NumericCondition")
def _numeric(options: NorconexOptions) -> Entry:
    bounds = [{"operator": name, "number": one.number("number")} for one, name in _bounds(options)]
    return entry("norconex.number", field=options.matcher("fieldMatcher"), bounds=bounds)


@NORCONEX.translates(
    "condition", "DateCondition", differs="`m` means minutes, and a fraction is one of a second."
)
def _date(options: NorconexOptions) -> Entry:
    bounds = [
        {"operator": name, "date": one.text("date")}
        | ({"zone": one.text("zoneId")} if one.has("zoneId") else {})
        for one, name in _bounds(options)
    ]
    return entry(
        "norconex.date",
        field=options.matcher("fieldMatcher", required=True),
        format=options.maybe_text("format"),
        zone=options.maybe_text("docZoneId"),
        bounds=bounds,
    )
