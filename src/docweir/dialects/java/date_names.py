"""The names of months, days and time zones in Java's date patterns."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import tzinfo
from functools import cache

from docweir.core.errors import ConfigError
from docweir.core.extras import require
from docweir.stages.dates import MONTHS, zone_named

_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_WIDTHS = {3: "abbreviated", 4: "wide", 5: "narrow"}
# As in Java, a name stands for its region, whose summer time depends on the date alone.
_REGIONS = {
    "America/New_York": "EST EDT ET",
    "America/Chicago": "CST CDT CT",
    "America/Denver": "MST MDT MT",
    "America/Los_Angeles": "PST PDT PT",
    "America/Anchorage": "AKST AKDT",
    "America/Halifax": "AST ADT",
    "America/St_Johns": "NST NDT",
    "Pacific/Honolulu": "HST",
    "Europe/London": "BST",
    "Europe/Lisbon": "WET WEST",
    "Europe/Paris": "CET CEST",
    "Europe/Bucharest": "EET EEST",
    "Europe/Moscow": "MSK",
    "Africa/Johannesburg": "SAST",
    "Asia/Kolkata": "IST",
    "Asia/Singapore": "SGT",
    "Asia/Hong_Kong": "HKT",
    "Asia/Tokyo": "JST",
    "Asia/Seoul": "KST",
    "Australia/Sydney": "AEST AEDT",
    "Pacific/Auckland": "NZST NZDT",
    "UTC": "UT",
}
_REGION_OF = {name: region for region, names in _REGIONS.items() for name in names.split()}


def zone_of(text: str) -> tzinfo | None:
    with suppress(ConfigError):
        return zone_named(_REGION_OF.get(text, text))
    return None


@dataclass(frozen=True)
class Names:
    locale: str

    def of(self, letter: str, count: int) -> list[str]:
        """For M and L from January, for E from Monday, and for a and G from the earlier."""
        return _names(self.locale.replace("-", "_"), letter, max(count, 3))


@cache
def _names(locale: str, letter: str, count: int) -> list[str]:
    if letter == "G":
        return ["Before Christ", "Anno Domini"] if count == 4 else ["BC", "AD"]
    if locale in ("en", "en_US"):
        whole = {"E": _DAYS, "a": ("AM", "PM")}.get(letter, MONTHS)
        return [name[: {3: 3, 5: 1}.get(count)] for name in whole]
    babel = require("babel", "locales")
    try:
        data = babel.Locale.parse(locale)
    except (ValueError, babel.UnknownLocaleError):
        raise ConfigError(f"'{locale}' is not a locale, such as fr or fr_CA.") from None
    if letter == "a":
        return [data.day_periods["format"]["abbreviated"][half] for half in ("am", "pm")]
    table = data.days if letter == "E" else data.months
    found = table["stand-alone" if letter == "L" else "format"][_WIDTHS[count]]
    return [found[number] for number in sorted(found)]
