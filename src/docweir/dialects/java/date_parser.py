"""Reading dates by the patterns of Java's DateTimeFormatter."""

import re
from calendar import monthrange
from datetime import date, datetime, time, timedelta, tzinfo

from docweir.dialects.java.date_names import Names, zone_of
from docweir.dialects.java.date_syntax import Part, parts_of

_OFFSETS = {
    1: r"[+-]\d\d(?:\d\d)?+",
    2: r"[+-]\d{4}",
    3: r"[+-]\d\d:\d\d",
    4: r"[+-]\d{4}(?:\d\d)?+",
    5: r"[+-]\d\d:\d\d(?::\d\d)?+",
}
_LOCAL_OFFSET = r"GMT(?:[+-]\d\d?(?::\d\d)?)?+"
_ZONE = r"(?:GMT|UTC?)?[+-]\d\d:\d\d|[A-Z][A-Za-z_]*+(?:/[\w+-]++)*+"
_HOURS = {"H": (0, 24), "k": (1, 24), "h": (0, 12), "K": (0, 11)}


class NoDateError(ValueError):
    """The text fits, but the pattern lacks the year, the month or the day."""


class DateParser:
    def __init__(self, pattern: str, locale: str = "en") -> None:
        self._names, parts = Names(locale), parts_of(pattern)
        self._fields = [part for part in parts if part.size]
        self._regex = re.compile("".join(map(self._regex_of, parts)), re.ASCII)

    def parse(self, text: str, zone: tzinfo | None, *, whole: bool = True) -> datetime | None:
        """`zone` is for a text that names none. Unless `whole`, the text need only start so."""
        if not (found := (self._regex.fullmatch if whole else self._regex.match)(text)):
            return None
        numbers: dict[str, int] = {}
        for part, written in zip(self._fields, found.groups(), strict=True):
            if written is None:
                continue
            if part.letter not in "XxZOVz":
                numbers[part.letter] = self._number(part, written)
            elif named := zone_of(re.sub(r"(?<=\d\d:\d\d):\d\d$|(?<=\d{4})\d\d$", "", written)):
                zone = named
            else:
                return None
        try:
            return datetime.combine(_day(numbers), time(), zone) + _time_of_day(numbers)
        except NoDateError:
            raise
        except (ValueError, OverflowError):
            return None

    def _regex_of(self, part: Part) -> str:
        if not part.size:
            return {"[": "(?:", "]": ")?+"}.get(part.letter) or re.escape(part.text)
        if part.is_name:
            names = sorted(self._names.of(part.letter, part.size), key=len, reverse=True)
            return f"({'|'.join(map(re.escape, names))})"
        return f"({_zone_regex(part) or _digits_regex(part)})"

    def _number(self, part: Part, written: str) -> int:
        if part.is_name:
            return self._names.of(part.letter, part.size).index(written) + (part.letter in "ML")
        if part.letter == "S":
            return int(written.ljust(9, "0"))
        return int(written) + 2000 * (part.letter in "yu" and part.size == 2)


def _zone_regex(part: Part) -> str | None:
    letter, size = part.letter, part.size
    if letter == "X" or (letter, size) == ("Z", 5):
        return f"Z|{_OFFSETS[size]}"
    if letter == "O" or (letter, size) == ("Z", 4):
        return _LOCAL_OFFSET
    return {"x": _OFFSETS.get(size), "Z": _OFFSETS[2], "V": _ZONE, "z": _ZONE}.get(letter)


def _digits_regex(part: Part) -> str:
    is_open = part.letter in "nNA" or (part.letter in "yuY" and part.size == 3)
    if part.letter != "S" and (part.size == 1 or is_open):
        return rf"\d{{{part.size},19}}"
    return r"\d{2,3}" if (part.letter, part.size) == ("D", 2) else rf"\d{{{part.size}}}"


def _day(numbers: dict[str, int]) -> date:
    year, month = numbers.get("y", numbers.get("u")), numbers.get("M", numbers.get("L"))
    if year is not None and month is not None and "d" in numbers:
        # Java takes any day up to 31 for the month's last.
        last = monthrange(year, month)[1] if numbers["d"] <= 31 else numbers["d"]
        day = date(year, month, min(numbers["d"], last))
    elif year is not None and "D" in numbers:
        day = date(year, 1, 1) + timedelta(numbers["D"] - 1)
    else:
        raise NoDateError
    if day.year != year or numbers.get("E", day.weekday()) != day.weekday():
        raise ValueError
    return day


def _time_of_day(numbers: dict[str, int]) -> timedelta:
    hour, minute, second = 0, numbers.get("m", 0), numbers.get("s", 0)
    for letter, (least, most) in _HOURS.items():
        if letter in numbers:
            if not least <= (hour := numbers[letter]) <= most:
                raise ValueError
            hour = hour % 12 + 12 * numbers.get("a", 0) if letter in "hK" else hour
            hour = hour % 24 if letter == "k" else hour
    if minute > 59 or second > 59 or (hour == 24 and (minute or second)):
        raise ValueError
    nanos = sum(numbers.get(letter, 0) for letter in "SnN") + numbers.get("A", 0) * 1_000_000
    return timedelta(hours=hour, minutes=minute, seconds=second, microseconds=nanos // 1000)
