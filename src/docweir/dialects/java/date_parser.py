"""Reading dates by the patterns of Java's DateTimeFormatter."""

import re
from calendar import monthrange
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import takewhile

from docweir.dialects.java.date_names import Names, zone_names, zone_of
from docweir.dialects.java.date_syntax import Part, parts_of

_HH, _MM = r"[+-](?:0\d|1[0-8])", r"[0-5]\d"
_OFFSETS = {
    1: f"{_HH}(?:{_MM})?+",
    2: f"{_HH}{_MM}",
    3: f"{_HH}:{_MM}",
    4: f"{_HH}{_MM}(?:{_MM})?+",
    5: f"{_HH}:{_MM}(?::{_MM})?+",
}
_LOCAL_OFFSET = r"GMT(?:[+-]\d\d?(?::\d\d)?)?+"
_OFFSET_SECONDS = re.compile(r"(?<=\d\d:\d\d):\d\d$|(?<=\d{4})\d\d$")
_OFFSET_ZONE = r"(?:GMT|UTC?)?[+-]\d\d:\d\d"
_REGION = r"[A-Z][A-Za-z_]*+(?:/[\w+-]++)++"
_ZONE = f"{_OFFSET_ZONE}|{_REGION}|[A-Z][A-Za-z_]*+"
_HOURS = {"H": (0, 24), "k": (1, 24), "h": (0, 12), "K": (0, 11)}


class NoDateError(ValueError):
    """The text fits, but the pattern lacks the year, the month or the day."""


class DateParser:
    def __init__(self, pattern: str, locale: str = "en") -> None:
        self._names, parts = Names(locale), parts_of(pattern)
        self._fields = [part for part in parts if part.size]
        self._regex = re.compile(
            "".join(self._regex_of(*parts[at:]) for at in range(len(parts))), re.ASCII
        )

    def parse(self, text: str, zone: tzinfo | None, *, whole: bool = True) -> datetime | None:
        """`zone` is for a text that names none. Unless `whole`, the text need only start so."""
        found = self.parse_exactly(text, zone, whole=whole)
        return found[0] if found else None

    def parse_exactly(
        self, text: str, zone: tzinfo | None, *, whole: bool = True
    ) -> tuple[datetime, int] | None:
        """With the nanoseconds beyond the last microsecond."""
        if not (found := (self._regex.fullmatch if whole else self._regex.match)(text)):
            return None
        numbers: dict[str, int] = {}
        offset = None
        for part, written in zip(self._fields, found.groups(), strict=True):
            if written is None:
                continue
            if part.letter not in "XxZOVz":
                numbers["E" if part.letter in "ec" else part.letter] = self._number(part, written)
            elif not (named := zone_of(_OFFSET_SECONDS.sub("", written))):
                return None
            elif part.letter in "Vz":
                zone = named
            else:
                offset = named
        try:
            since_midnight, nanos = _time_of_day(numbers)
            return datetime.combine(_day(numbers), time(), offset or zone) + since_midnight, nanos
        except NoDateError:
            raise
        except (ValueError, OverflowError):
            return None

    def _regex_of(self, part: Part, *later: Part) -> str:
        if not part.size:
            return {"[": "(?:", "]": ")?+"}.get(part.letter) or re.escape(part.text)
        pad = f" {{0,{part.width}}}+" if part.width else ""
        if part.is_name:
            return f"{pad}({_one_of(self._names.of(part.letter, part.size))})"
        return f"{pad}({_zone_regex(part) or _digits_regex(part, later)})"

    def _number(self, part: Part, written: str) -> int:
        if part.is_name:
            return self._names.of(part.letter, part.size).index(written) + (part.letter in "MLQq")
        if part.letter in "ec":  # from Sunday, and from 1
            return (int(written) - 2) % 7 if 1 <= int(written) <= 7 else -1
        if part.letter == "S":
            return int(written.ljust(9, "0"))
        return int(written) + 2000 * (part.letter in "yuY" and part.size == 2)


def _one_of(names: list[str]) -> str:
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True)))


def _zone_regex(part: Part) -> str | None:
    letter, size = part.letter, part.size
    if letter == "X" or (letter, size) == ("Z", 5):
        return f"Z|{_OFFSETS[size]}"
    if letter == "O" or (letter, size) == ("Z", 4):
        return _LOCAL_OFFSET
    if letter == "z":
        return f"{_OFFSET_ZONE}|{_REGION}|{_one_of(zone_names(long=size == 4))}|{_ZONE}"
    return {"x": _OFFSETS.get(size), "Z": _OFFSETS[2], "V": _ZONE}.get(letter)


def _is_fixed(part: Part) -> bool:
    """Whether it is a number that has as many digits as letters, and no more."""
    if part.is_name or part.width or not part.size or part.letter in "XxZOVznNA":
        return False
    if part.letter in "yuYD":
        return part.size == (3 if part.letter == "D" else 2)
    return part.letter in "SecW" or part.size > 1


def _digits_regex(part: Part, later: tuple[Part, ...]) -> str:
    if _is_fixed(part):
        return rf"\d{{{part.size}}}"
    if (part.letter, part.size) == ("D", 2):
        return r"\d{2,3}"
    # It takes all digits but those of the fixed numbers right after it. So `yyyyMMdd` does not
    # fit the start of a longer number, and the next pattern gets its turn.
    left = sum(one.size for one in takewhile(_is_fixed, later))
    most = part.size if part.letter in "yuY" and part.size > 3 else 19
    return rf"\d{{{part.size},{most}}}(?=\d{{{left}}}(?!\d))"


def _day(numbers: dict[str, int]) -> date:
    year, month = numbers.get("y", numbers.get("u")), numbers.get("M", numbers.get("L"))
    if year is not None and month is not None and "d" in numbers:
        # Java takes any day up to 31 for the month's last.
        last = monthrange(year, month)[1] if numbers["d"] <= 31 else numbers["d"]
        day = date(year, month, min(numbers["d"], last))
    elif year is not None and "D" in numbers:
        day = date(year, 1, 1) + timedelta(numbers["D"] - 1)
    elif numbers.keys() >= {"Y", "w", "E"}:
        first = date(numbers["Y"], 1, 1)
        days = 7 * (numbers["w"] - 1) + (numbers["E"] + 1) % 7 - first.isoweekday() % 7
        day = first + timedelta(days)
    else:
        raise NoDateError
    own = {"E": day.weekday(), "D": day.timetuple().tm_yday, "Q": (day.month + 2) // 3}
    if year not in (None, day.year) or month not in (None, day.month):
        raise ValueError
    if any(numbers.get(letter, own[letter]) != own[letter] for letter in own):
        raise ValueError
    return day


def _time_of_day(numbers: dict[str, int]) -> tuple[timedelta, int]:
    """Unlike Java, it keeps an hour `h` that has no AM or PM."""
    hour, minute, second = 0, numbers.get("m", 0), numbers.get("s", 0)
    for letter, (least, most) in _HOURS.items():
        if letter in numbers:
            if not least <= (hour := numbers[letter]) <= most:
                raise ValueError
            if letter in "hK" and "a" in numbers:
                hour = hour % 12 + 12 * numbers["a"]
            hour = hour % 24 if letter == "k" else hour
    if minute > 59 or second > 59 or numbers.get("n", 0) >= 10**9:
        raise ValueError
    if hour == 24 and (minute or second):
        raise ValueError
    nanos = sum(numbers.get(letter, 0) for letter in "SnN") + numbers.get("A", 0) * 1_000_000
    micros, rest = divmod(nanos, 1000)
    return timedelta(hours=hour, minutes=minute, seconds=second, microseconds=micros), rest
