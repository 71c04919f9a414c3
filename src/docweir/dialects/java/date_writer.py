"""Writing dates by the patterns of Java's DateTimeFormatter."""

from collections.abc import Callable
from datetime import date, datetime, timedelta

from docweir.dialects.java.date_names import Names, zone_name
from docweir.dialects.java.date_syntax import Part, parts_of


def _saturday(moment: datetime) -> date:
    """Weeks are American: the first of a year holds its first day, and each ends on Saturday."""
    return moment.date() + timedelta((5 - moment.weekday()) % 7)


def _micros_of_day(moment: datetime) -> int:
    return ((moment.hour * 60 + moment.minute) * 60 + moment.second) * 10**6 + moment.microsecond


_NUMBERS: dict[str, Callable[[datetime], int]] = {
    **dict.fromkeys("yu", lambda moment: moment.year),
    **dict.fromkeys("ML", lambda moment: moment.month),
    **dict.fromkeys("Qq", lambda moment: (moment.month + 2) // 3),
    "Y": lambda moment: _saturday(moment).year,
    "w": lambda moment: (_saturday(moment).timetuple().tm_yday + 6) // 7,
    "D": lambda moment: moment.timetuple().tm_yday,
    "d": lambda moment: moment.day,
    "E": lambda moment: moment.weekday(),
    **dict.fromkeys("ec", lambda moment: moment.isoweekday() % 7 + 1),
    "W": lambda moment: (moment.day + moment.replace(day=1).isoweekday() % 7 + 6) // 7,
    "F": lambda moment: (moment.day + 6) // 7,
    "G": lambda moment: 1,
    "a": lambda moment: moment.hour // 12,
    "H": lambda moment: moment.hour,
    "k": lambda moment: moment.hour or 24,
    "h": lambda moment: moment.hour % 12 or 12,
    "K": lambda moment: moment.hour % 12,
    "m": lambda moment: moment.minute,
    "s": lambda moment: moment.second,
    "n": lambda moment: moment.microsecond * 1000,
    "N": lambda moment: _micros_of_day(moment) * 1000,
    "A": lambda moment: _micros_of_day(moment) // 1000,
}


class DateWriter:
    def __init__(self, pattern: str, locale: str = "en") -> None:
        self._parts = parts_of(pattern)
        named = (part for part in self._parts if part.is_name)
        self._names = {part: Names(locale).of(part.letter, part.size) for part in named}

    def write(self, moment: datetime) -> str:
        return "".join(
            self._text(part, moment).rjust(part.width) if part.size else part.text
            for part in self._parts
        )

    def _text(self, part: Part, moment: datetime) -> str:
        letter, size = part.letter, part.size
        if letter == "S":
            return f"{moment.microsecond:06}000"[:size]
        if letter not in _NUMBERS:
            return _zone_text(letter, size, moment)
        number = _NUMBERS["E" if part.is_name and letter in "ec" else letter](moment)
        if part.is_name:
            return self._names[part][number - (letter in "MLQq")]
        return f"{number % 100 if letter in 'yuY' and size == 2 else number:0{size}}"


def _zone_text(letter: str, size: int, moment: datetime) -> str:
    offset = moment.strftime("%z")
    hours, minutes, is_zero = offset[:3], offset[3:5], not moment.utcoffset()
    if letter in "Vz":
        if region := getattr(moment.tzinfo, "key", None):
            return str(region) if letter == "V" else zone_name(moment, region, long=size == 4)
        letter, size = "X", 3
    elif letter == "Z":
        letter, size = {4: ("O", 4), 5: ("X", 3)}.get(size, ("x", 2))
    if letter == "O":
        short = f"{hours[0]}{int(hours[1:])}" + f":{minutes}" * (minutes != "00")
        return "GMT" if is_zero else f"GMT{short if size == 1 else f'{hours}:{minutes}'}"
    if letter == "X" and is_zero:
        return "Z"
    if size == 1:
        return hours + minutes * (minutes != "00")
    return f"{hours}{':' * (size % 2)}{minutes}"
