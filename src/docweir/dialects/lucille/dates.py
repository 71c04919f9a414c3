"""Lucille's ParseDate, with its formatters."""

import re
from calendar import monthrange
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from typing import Literal

from docweir.core.document import Document
from docweir.core.errors import DocumentError
from docweir.core.options import TextList, option
from docweir.dialects.java.date_parser import DateParser, NoDateError
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions
from docweir.dialects.lucille.values import has, instant_text, remove, texts, update
from docweir.dialects.translation import Entry, entry
from docweir.stages.dates import EPOCH, MONTHS, zone_named
from docweir.stages.each_value import Reads, Writes

_Form = Literal["month_name", "pipes", "two_years", "year", "epoch_millis"]
_FORMATTERS = {
    "DateMonthStrFormatter": "month_name",
    "DatePipeFormatter": "pipes",
    "DateTwoYearsFormatter": "two_years",
    "DateYearOnlyFormatter": "year",
    "UnixTimestampFormatter": "epoch_millis",
}
_FINDERS: dict[str, Callable[[str], re.Match[str] | None]] = {
    "month_name": re.compile(
        rf"(?P<name>{'|'.join(MONTHS)}) (?P<day>\d\d?), (?P<year>\d{{4}})"
    ).search,
    "pipes": re.compile(r"(?P<year>\d{4})\|(?P<month>\d\d?)\|(?P<day>\d\d?)").search,
    "two_years": re.compile(r"(?<!\d)(?P<year>\d{4})\d*+\W\d").search,
    "year": re.compile(r"(?P<year>\d{2,4})").fullmatch,
}


@LUCILLE.offers("parse_date")
class LucilleParseDate(Reads, Writes):
    """Read the start of each text by Java's date patterns, and write instants.

    Texts that do not fit are left out. A field that is its own target goes if none fits.
    """

    into: str | None = option(None, "The field for the result. Default: where it was read.")
    formats: TextList = option([], "The patterns, of which the first that fits is taken.")
    forms: list[_Form] = option([], "What to look for after that.")
    zone: str | None = option(None, "For a time without a zone. Default: this machine's.")

    def check(self) -> None:
        self._parsers = list(map(DateParser, self.formats))
        self._zone = zone_named(self.zone) if self.zone else None

    def process(self, doc: Document) -> None:
        for name in (name for name in self.field if has(doc, name)):
            moments = filter(None, map(self._moment, texts(doc, name)))
            # Without a zone of its own, a time is taken as local.
            instants = [instant_text(at if at.tzinfo else at.astimezone(), n) for at, n in moments]
            update(doc, self.into or name, self.if_exists, instants)
            if not instants and self.into in (None, name):
                remove(doc, name)

    def _moment(self, text: str) -> tuple[datetime, int] | None:
        for pattern, parser in zip(self.formats, self._parsers, strict=True):
            try:
                if moment := parser.parse_exactly(text, self._zone, whole=False):
                    return moment
            except NoDateError:
                raise DocumentError(f"the pattern {pattern} lacks a part of the date") from None
        found = (_found(form, text, self._zone) for form in self.forms)
        return next(((one, 0) for one in found if one), None)


def _found(form: str, text: str, zone: tzinfo | None) -> datetime | None:
    if form == "epoch_millis":
        try:
            return EPOCH + timedelta(milliseconds=int(text))
        except (ValueError, OverflowError):
            raise DocumentError(f"{text[:60]!r} is not a count of milliseconds") from None
    if found := _FINDERS[form](text):
        parts = found.groupdict()
        month = MONTHS.index(parts["name"]) + 1 if "name" in parts else int(parts.get("month", 1))
        year, day = int(parts["year"]), int(parts.get("day", 1))
        if "name" in parts and day <= 31:  # as with a pattern, 30 February is the month's last day
            day = min(day, monthrange(year, month)[1])
        with suppress(ValueError):
            return datetime(year, month, day, tzinfo=zone)
    return None


@LUCILLE.translates(
    "stage",
    "ParseDate",
    differs="The hour of `hh` is read, with or without AM or PM. IST is India, and BST Britain.",
)
def _parse_date(options: LucilleOptions) -> list[Entry]:
    shared = {
        "formats": options.texts("formatStrs", []) or None,
        "forms": list(map(_form, options.sections("formatters"))) or None,
        "zone": options.maybe_text("timeZoneId"),
    }
    return [entry("lucille.parse_date", **pair, **shared) for pair in options.pairs()]


def _form(options: LucilleOptions) -> str:
    package, _, name = (written := options.text("class")).rpartition(".")
    if name in _FORMATTERS and (not package or package.endswith("dateformatters")):
        return _FORMATTERS[name]
    raise options.error(
        f"'{written}' is a Java class, which cannot run here. Lucille's own are: "
        f"{', '.join(_FORMATTERS)}.",
        "class",
    )
