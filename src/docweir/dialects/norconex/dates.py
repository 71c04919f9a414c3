"""Norconex's dates in fields, and its transformers that write them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo

from docweir.core.document import Document
from docweir.core.options import option
from docweir.dialects.java.date_parser import DateParser, NoDateError
from docweir.dialects.java.date_writer import DateWriter
from docweir.dialects.java.strings import trim
from docweir.dialects.norconex.base import NORCONEX, NorconexOptions
from docweir.dialects.norconex.habits import NorconexRewrites, NorconexWrites
from docweir.dialects.norconex.metadata import store
from docweir.dialects.translation import Entry, entry
from docweir.stages.dates import EPOCH

_MILLISECOND = timedelta(milliseconds=1)


class DateForm:
    """A Java pattern. A blank one and `EPOCH` mean milliseconds since 1970."""

    def __init__(self, pattern: str, locale: str = "en") -> None:
        self._is_epoch = pattern.strip().upper() in ("", "EPOCH")
        if not self._is_epoch:
            self._parser, self._writer = DateParser(pattern, locale), DateWriter(pattern, locale)

    def read(self, text: str, zone: tzinfo = UTC) -> datetime | None:
        with suppress(NoDateError, OverflowError):
            if not self._is_epoch:
                return self._parser.parse(trim(text), zone)
            if re.fullmatch(r"-?[0-9]{1,19}", trim(text)):
                return (EPOCH + int(trim(text)) * _MILLISECOND).astimezone(zone)
        return None

    def write(self, moment: datetime) -> str:
        if self._is_epoch:
            return str((moment - EPOCH) // _MILLISECOND)
        return self._writer.write(moment)


@NORCONEX.offers("format_date")
class NorconexFormatDate(NorconexRewrites):
    """Write each date in another form, with its own offset."""

    formats: list[str] = option([], "Java patterns to read, in order. Default: `EPOCH`.")
    locale: str = option("en", "The language of the names that are read.")
    new_format: str = option("EPOCH", "The pattern to write.")
    new_locale: str = option("en", "The language of the names that are written.")
    keep_invalid: bool = option(False, "Keep a text that fits no format.")

    def check(self) -> None:
        self._forms = [DateForm(one, self.locale) for one in self.formats or ["EPOCH"]]
        self._new_form = DateForm(self.new_format, self.new_locale)

    def _results(self, text: str) -> list[str]:
        if moment := next(filter(None, (form.read(text) for form in self._forms)), None):
            return [self._new_form.write(moment)]
        return [text] if self.keep_invalid else []


@NORCONEX.translates("handler", "DateFormatTransformer")
def _date_format(options: NorconexOptions) -> Entry:
    return entry(
        "norconex.format_date",
        field=options.text("fromField"),
        formats=options.texts("fromFormats", []),
        locale=options.maybe_text("fromLocale"),
        new_format=options.maybe_text("toFormat"),
        new_locale=options.maybe_text("toLocale"),
        keep_invalid=options.flag("keepBadDates", False),
        **options.target(None),
    )


@NORCONEX.offers("timestamp")
class NorconexTimestamp(NorconexWrites):
    """Write the present time, in UTC."""

    format: str = option("EPOCH", "A Java pattern.")
    locale: str = option("en", "The language of the names.")

    def check(self) -> None:
        self._form = DateForm(self.format, self.locale)

    def process(self, doc: Document) -> None:
        store(doc, self.into, [self._form.write(datetime.now(UTC))], self.if_exists)


@NORCONEX.translates("handler", "CurrentDateTransformer")
def _current_date(options: NorconexOptions) -> Entry:
    return entry(
        "norconex.timestamp",
        format=options.maybe_text("format"),
        locale=options.maybe_text("locale"),
        **options.target("document.importedDate"),
    )
