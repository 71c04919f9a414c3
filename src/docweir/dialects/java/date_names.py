"""The names of months, days and time zones in Java's date patterns."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import cache
from zoneinfo import ZoneInfo

from docweir.core.errors import ConfigError
from docweir.core.extras import require
from docweir.stages.dates import MONTHS, zone_named

_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_WIDTHS = {3: "abbreviated", 4: "wide", 5: "narrow"}
# As in Java, a name stands for its region, whose summer time depends on the date alone.
_REGIONS = {
    "America/New_York": ("EST EDT ET", "Eastern", "Daylight"),
    "America/Chicago": ("CST CDT CT", "Central", "Daylight"),
    "America/Denver": ("MST MDT MT", "Mountain", "Daylight"),
    "America/Los_Angeles": ("PST PDT PT", "Pacific", "Daylight"),
    "America/Anchorage": ("AKST AKDT", "Alaska", "Daylight"),
    "America/Halifax": ("AST ADT", "Atlantic", "Daylight"),
    "America/St_Johns": ("NST NDT", "Newfoundland", "Daylight"),
    "America/Sao_Paulo": ("BRT BRST", "Brasilia", "Summer"),
    "Pacific/Honolulu": ("HST HDT", "Hawaii-Aleutian", "Daylight"),
    "Europe/Lisbon": ("WET WEST", "Western European", "Summer"),
    "Europe/Paris": ("CET CEST", "Central European", "Summer"),
    "Europe/Bucharest": ("EET EEST", "Eastern European", "Summer"),
    "Europe/Moscow": ("MSK MSD", "Moscow", "Summer"),
    "Africa/Johannesburg": ("SAST", "South Africa", ""),
    "Asia/Kolkata": ("IST", "India", ""),
    "Asia/Singapore": ("SGT", "Singapore", ""),
    "Asia/Hong_Kong": ("HKT", "Hong Kong", ""),
    "Asia/Tokyo": ("JST", "Japan", ""),
    "Asia/Seoul": ("KST", "Korean", ""),
    "Australia/Sydney": ("AEST AEDT", "Australian Eastern", "Daylight"),
    "Pacific/Auckland": ("NZST NZDT", "New Zealand", "Daylight"),
}
_ZONE_NAMES = [
    *(
        (region, short, f"{place} {season} Time".replace("  ", " "))
        for region, (shorts, place, summer) in _REGIONS.items()
        for short, season in zip(shorts.split(), ("Standard", summer, ""), strict=False)
    ),
    ("Asia/Shanghai", "CST", "China Standard Time"),
    ("Asia/Shanghai", "CDT", "China Daylight Time"),
    ("Europe/London", "BST", "British Summer Time"),
    ("GMT", "GMT", "Greenwich Mean Time"),
    ("UTC", "UTC", "Coordinated Universal Time"),
]
_REGION_OF = {"UT": "UTC"} | {name: one for one, *names in _ZONE_NAMES[::-1] for name in names}


def zone_of(text: str) -> tzinfo | None:
    with suppress(ConfigError):
        # Java tells the region UTC, which it writes so, from the offset Z.
        region = _REGION_OF.get(text, text)
        return ZoneInfo(region) if region == "UTC" else zone_named(region)
    return None


def zone_names(*, long: bool) -> list[str]:
    return [one[1 + long] for one in _ZONE_NAMES]


def zone_name(moment: datetime, region: str, *, long: bool) -> str:
    """In English. A region that is not listed has the name of one that keeps the same time."""
    own = [one for one in _ZONE_NAMES if one[0] == region]
    short = moment.tzname() or region
    if own and not short.isalpha():
        short = own[bool(moment.dst()) and len(own) > 1][1]
    fitting = (
        name
        for other, its_short, name in _ZONE_NAMES
        if its_short == short
        and moment.astimezone(ZoneInfo(other)).utcoffset() == moment.utcoffset()
    )
    return next(fitting, short) if long else short


@dataclass(frozen=True)
class Names:
    locale: str

    def of(self, letter: str, count: int) -> list[str]:
        """Months from January, days from Monday, and the others from the earliest."""
        letter = {"e": "E", "c": "E", "q": "Q"}.get(letter, letter)
        return _names(self.locale.replace("-", "_"), letter, max(count, 3))


@cache
def _names(locale: str, letter: str, count: int) -> list[str]:
    if locale in ("en", "en_US"):
        if letter == "G":
            return {3: ["BC", "AD"], 4: ["Before Christ", "Anno Domini"], 5: ["B", "A"]}[count]
        if letter == "Q":
            form = {3: "Q{0[0]}", 4: "{} quarter", 5: "{0[0]}"}[count]
            return list(map(form.format, ("1st", "2nd", "3rd", "4th")))
        whole = {"E": _DAYS, "a": ("AM", "PM")}.get(letter, MONTHS)
        return [name[: {3: 3, 5: 1}.get(count)] for name in whole]
    babel = require("babel", "locales")
    try:
        data = babel.Locale.parse(locale)
    except (ValueError, babel.UnknownLocaleError):
        raise ConfigError(f"'{locale}' is not a locale, such as fr or fr_CA.") from None
    if letter == "a":
        return [data.day_periods["format"]["abbreviated"][half] for half in ("am", "pm")]
    table = {"E": data.days, "Q": data.quarters}.get(letter, data.months)
    forms = data.eras if letter == "G" else table["stand-alone" if letter == "L" else "format"]
    found = forms[_WIDTHS[count]]
    return [found[number] for number in sorted(key for key in found if isinstance(key, int))]
