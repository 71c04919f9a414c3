"""Norconex's regex extractors, and the transformers that find things in text."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import pydantic

from docweir.core.document import Document
from docweir.core.kinds import Stage
from docweir.core.options import option
from docweir.dialects.java import patterns
from docweir.dialects.java.strings import is_blank
from docweir.dialects.norconex.base import NORCONEX, NorconexOptions
from docweir.dialects.norconex.habits import IfExists, NorconexExtracts, NorconexReads
from docweir.dialects.norconex.matcher import Matcher, folded
from docweir.dialects.norconex.metadata import store
from docweir.dialects.translation import Entry, entry

_LETTERS = {
    "dotAll": "s",
    "ignoreCase": "iu",
    "multiline": "m",
    "comments": "x",
    "unixLines": "d",
    "unicodeCase": "u",
    "unicodeCharacterClass": "U",
}
_FLAGS = {
    "ignoreDiacritic": "ignore_accents",
    "canonEq": "composed",
    "trim": "trim",
    "matchEmpty": "match_empty",
}
_URL = re.compile(r"\b(?:https?:|www\.)[^ \t\n\v\f\r]+", re.IGNORECASE)


class Extractor(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, defer_build=True)

    pattern: str
    flags: str = ""
    into: str | None = None
    name_group: int = -1
    value_group: int = -1
    if_exists: IfExists = "append"
    ignore_accents: bool = False
    composed: bool = False
    trim: bool = False
    match_empty: bool = False

    @cached_property
    def compiled(self) -> patterns.Pattern:
        pattern = folded(self._composed(self.pattern), ignore_accents=self.ignore_accents).text
        return patterns.compiled(pattern, self.flags)

    def _composed(self, text: str) -> str:
        return unicodedata.normalize("NFC", text) if self.composed else text

    def write(self, doc: Document, text: str) -> None:
        found: dict[str, list[str]] = {}
        for name, value in self._pairs(self._composed(text)):
            if name and not is_blank(name) and value is not None:
                found.setdefault(name, []).append(value)
        for name, values in found.items():
            store(doc, name, values, self.if_exists)

    def _pairs(self, text: str) -> Iterator[tuple[str | None, str | None]]:
        compared = folded(text, trim=self.trim, ignore_accents=self.ignore_accents)
        if not compared.text:
            yield from [(self.into, "")] * self.match_empty
            return
        has_name, has_value = (
            0 <= number <= self.compiled.groups for number in (self.name_group, self.value_group)
        )

        def group(found: patterns.Match, number: int) -> str | None:
            span = compared.span(found, number)
            return text[slice(*span)] if span else None

        for found in patterns.matches(self.compiled, compared.text):
            name = group(found, self.name_group) if has_name else self.into
            yield name, group(found, self.value_group if has_value else 0)


def extractors(options: NorconexOptions, name: str) -> list[dict[str, Any]]:
    return list(map(_extractor, options.sections(name)))


def _extractor(options: NorconexOptions) -> dict[str, Any]:
    regex = options.section("regex", required=True)
    pattern, flags = regex.text("pattern"), "".join(_chosen(regex, _LETTERS))
    written = {
        "pattern": patterns.quote(pattern) if regex.flag("literal", False) else pattern,
        "flags": flags,
        "into": options.maybe_text("toField"),
        "name_group": options.whole("fieldGroup", -1),
        "value_group": options.whole("valueGroup", -1),
        "if_exists": options.if_exists(),
        **dict.fromkeys(_chosen(regex, _FLAGS), True),
    }
    extractor = Extractor.model_validate(written)
    regex.get("pattern", lambda _: extractor.compiled)
    if not extractor.into and extractor.name_group < 0:
        raise options.error("give 'toField' or 'fieldGroup'.")
    return extractor.model_dump(exclude_defaults=True)


def _chosen(options: NorconexOptions, names: dict[str, str]) -> list[str]:
    return [own for name, own in names.items() if options.flag(name, False)]


@NORCONEX.offers("extract")
class NorconexExtract(NorconexReads, Stage):
    """Write what Java patterns match, to fields that they may name themselves."""

    patterns: list[Extractor] = option(
        [], "Each with `pattern`, and `into` or `name_group`; `value_group`, `flags`, `if_exists`."
    )

    def process(self, doc: Document) -> None:
        for text in self._all_texts(doc):
            for extractor in self.patterns:
                extractor.write(doc, text)


@NORCONEX.translates("handler", "RegexTransformer")
def _regex(options: NorconexOptions) -> Entry:
    return entry("norconex.extract", **options.reading(), patterns=extractors(options, "patterns"))


@NORCONEX.offers("count")
class NorconexCount(NorconexExtracts):
    """Write how many matches there are in all."""

    matches: Matcher = option(..., "What to count.")

    def _extract(self, texts: list[str]) -> list[str]:
        return [str(sum(1 for text in texts for _ in self.matches.spans(text)))]


@NORCONEX.translates("handler", "CountMatchesTransformer")
def _count_matches(options: NorconexOptions) -> Entry:
    matches = options.matcher("countMatcher", required=True)
    return entry("norconex.count", **options.reading(), matches=matches, **options.target())


@NORCONEX.offers("extract_links")
class NorconexExtractLinks(NorconexExtracts):
    """Write each word that starts with `http:`, `https:` or `www.`, once."""

    def _extract(self, texts: list[str]) -> list[str]:
        urls = (url.rstrip(".,") for text in texts for url in _URL.findall(text))
        return list(dict.fromkeys(f"{'https://' * (url[:4] != 'http')}{url}" for url in urls))


@NORCONEX.translates("handler", "UrlExtractorTransformer")
def _url_extractor(options: NorconexOptions) -> Entry:
    return entry("norconex.extract_links", **options.reading(), **options.target())
