"""Norconex's transformers that replace, shorten and recode text."""

import codecs
import re
from contextlib import suppress

from docweir.core.charset import check_encoding, codec_named
from docweir.core.document import Document
from docweir.core.errors import ConfigError
from docweir.core.options import option
from docweir.dialects.java import strings
from docweir.dialects.norconex.base import NORCONEX, NorconexOptions
from docweir.dialects.norconex.habits import NorconexRewrites
from docweir.dialects.norconex.matcher import Matcher
from docweir.dialects.norconex.metadata import content_of, store
from docweir.dialects.translation import Entry, entry

_ESCAPES = {r"\s": " ", r"\t": "\t", r"\n": "\n", r"\r": "\r"}


@NORCONEX.offers("replace")
class NorconexReplace(NorconexRewrites):
    """Replace what matches in each text."""

    matches: Matcher | None = option(None, "What to replace. Without it, nothing.")
    replacement: str = option("", "With a regex, `$1` and `${name}` stand for groups.")
    keep_unchanged: bool = option(True, "With false, a text that stays the same is left out.")

    def _results(self, text: str) -> list[str]:
        changed = self.matches.replaced(text, self.replacement) if self.matches else text
        return [changed] if self.keep_unchanged or changed != text else []

    def process(self, doc: Document) -> None:
        if not self.into:
            super().process(doc)
            return
        # Unlike its siblings, it writes the target once for each field that it reads.
        for _, texts in list(self._each(doc)):
            store(doc, self.into, self._all_results(texts), self.if_exists)


@NORCONEX.translates("handler", "ReplaceTransformer")
def _replace(options: NorconexOptions) -> list[Entry]:
    options.reads_in_pieces()
    encoding, entries = options.encoding(), []
    for one in options.sections("operations"):
        field, target = one.matcher("fieldMatcher"), one.target(None)
        if field is None and target["into"]:
            one.warn("'toField' has no effect without 'fieldMatcher'.", "toField")
        made = entry(
            "norconex.replace",
            field=field,
            encoding=encoding,
            matches=one.matcher("valueMatcher"),
            replacement=one.maybe_text("toValue"),
            keep_unchanged=not one.flag("discardUnchanged", False),
            **({} if field is None else target),
        )
        entries.append(made)
    return entries


@NORCONEX.offers("collapse")
class NorconexCollapse(NorconexRewrites):
    """For each string in turn, leave only the last of a run of it."""

    strings: list[str] = option([], "Plain texts.")
    ignore_case: bool = option(False, "The letters A to Z match in either case.")

    def check(self) -> None:
        flags = re.ASCII | re.IGNORECASE * self.ignore_case
        self._runs = [re.compile(f"({re.escape(one)})++", flags) for one in self.strings if one]

    def _change(self, text: str) -> str:
        for run in self._runs:
            text = run.sub(r"\1", text)
        return text


@NORCONEX.translates("handler", "CollapseRepeatingTransformer")
def _collapse(options: NorconexOptions) -> Entry:
    written = options.texts("strings", [])
    return entry(
        "norconex.collapse",
        **options.reading(),
        strings=[re.sub(r"\\[stnr]", lambda found: _ESCAPES[found[0]], one) for one in written],
        ignore_case=options.flag("ignoreCase", False),
    )


@NORCONEX.offers("substring")
class NorconexSubstring(NorconexRewrites):
    """Keep a part of each text, counted in UTF-16 units."""

    begin: int = option(0, "The first to keep, from 0.", ge=0)
    end: int | None = option(None, "The first to leave out.", ge=0)

    def check(self) -> None:
        if self.end is not None and self.end < self.begin:
            raise ConfigError("'end' should not be below 'begin'.", option="end")

    def _change(self, text: str) -> str:
        return strings.substring(text, self.begin, self.end)


@NORCONEX.translates("handler", "SubstringTransformer")
def _substring(options: NorconexOptions) -> Entry:
    begin, end = max(options.whole("begin", 0), 0), options.whole("end", -1)
    return entry(
        "norconex.substring", **options.reading(), begin=begin, end=end if end >= 0 else None
    )


@NORCONEX.offers("truncate")
class NorconexTruncate(NorconexRewrites):
    """Cut a text that is too long."""

    max_length: int = option(..., "Most UTF-16 units, with the suffix and the hash.", ge=0)
    suffix: str = option("", "Added to a text that was cut.")
    hash: bool = option(False, "Then add ten digits that stand for what was cut off.")

    def check(self) -> None:
        if strings.length(self.suffix) + strings.HASH_DIGITS * self.hash > self.max_length:
            raise ConfigError("the length leaves no room for the suffix and the hash.")

    def _change(self, text: str) -> str:
        if strings.length(text) <= self.max_length:
            return text
        if self.hash:
            return strings.shortened_with_hash(text, self.max_length, self.suffix)
        room = self.max_length - strings.length(self.suffix)
        return strings.substring(text, 0, room) + self.suffix


@NORCONEX.translates("handler", "TruncateTransformer")
def _truncate(options: NorconexOptions) -> Entry:
    return entry(
        "norconex.truncate",
        **options.reading(),
        max_length=options.whole("maxLength", 0),
        suffix=options.maybe_text("suffix"),
        hash=options.flag("appendHash", False),
        **options.target(None),
    )


@NORCONEX.offers("recode")
class NorconexRecode(NorconexRewrites):
    """Write the content in another encoding. There and in fields, what that lacks becomes `?`."""

    new_encoding: str = option("UTF-8", "The encoding to write.")

    def check(self) -> None:
        check_encoding(self.new_encoding)
        self._codecs = [_exact_codec(one) for one in (self.encoding, self.new_encoding) if one]

    def process(self, doc: Document) -> None:
        if self.field is not None:
            super().process(doc)
            return
        (text,), content = self._all_texts(doc), content_of(doc)
        doc.blob = text.encode(self._codecs[-1], "replace")
        content.encoding, content.is_rewritten = self._codecs[-1], True

    def _change(self, text: str) -> str:
        for codec in self._codecs:
            text = text.encode(codec, "replace").decode(codec)
        return text


def _exact_codec(name: str) -> str:
    """A reader takes ASCII and Latin-1 for their supersets, which a writer must not."""
    with suppress(LookupError):
        return codecs.lookup(name).name
    return codec_named(name) or name


@NORCONEX.translates("handler", "CharsetTransformer")
def _charset(options: NorconexOptions) -> Entry:
    return entry(
        "norconex.recode", **options.reading(), new_encoding=options.maybe_text("targetCharset")
    )
