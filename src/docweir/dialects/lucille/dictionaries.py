"""Lucille's stages that look texts up in a dictionary, or find its terms in them."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from docweir.core.document import Document
from docweir.core.errors import ConfigError, DocumentError, DocweirError
from docweir.core.kinds import Stage
from docweir.core.options import TextList, option
from docweir.dialects.java import opencsv
from docweir.dialects.java.strings import is_blank, trim
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions, shortest
from docweir.dialects.lucille.habits import LucilleExtracts
from docweir.dialects.lucille.text_files import ReadsTextFiles, text_files
from docweir.dialects.lucille.text_rows import other_separator
from docweir.dialects.lucille.values import has, put, texts, texts_or_nulls, update
from docweir.dialects.translation import Entry, entry
from docweir.formats.terms import Hit, Terms, leftmost_longest, lowered
from docweir.stages.each_value import Reads, Writes


class _ReadsDictionaries(ReadsTextFiles):
    def _rows(self, *files: Path | None) -> Iterator[list[str]]:
        for name, text in self._file_texts(*files):
            rows = [row for row in _parsed(name, text) if trim(row[0])]
            if rows and all(other_separator(row) in ("\t", ";") for row in rows):
                self.log.warning("%s has no payloads, as only a comma separates cells", name)
            yield from (list(map(trim, row)) for row in rows if "\ufffd" not in "".join(row))


def _parsed(name: str, text: str) -> list[list[str]]:
    rows: list[list[str]] = []
    try:
        rows += opencsv.rows(io.StringIO(text, newline=""))
    except DocumentError as error:
        raise DocweirError(f"{name}, row {len(rows) + 1}: {error}") from None
    return rows


class _InDictionary(_ReadsDictionaries, Stage):
    file: Path | None = option(None, "A CSV file whose rows are a key and its payloads.")
    ignore_case: bool = option(False, "Texts and keys are put in small letters.")

    def check(self) -> None:
        if not (self.file or self.uri):
            raise ConfigError("the option 'file' is required.")

    def start(self) -> None:
        rows = self._rows(self.file)
        self._payloads = {self._key(key): rest or [key] for key, *rest in rows}

    def _key(self, text: str) -> str:
        return text.lower() if self.ignore_case else text


@LUCILLE.offers("look_up")
class LucilleLookUp(_InDictionary, LucilleExtracts):
    """Write the payloads of the texts that are keys of a dictionary."""

    into: str = option("", "The field for the result. Default: where it was read.")
    payloads: bool = option(True, "With false, the keys themselves.")

    def _extract(self, text: str) -> list[str]:
        found = self._payloads.get(key := self._key(text), [])
        return [key] if found and not self.payloads else found


@LUCILLE.offers("in_dictionary")
class LucilleInDictionary(_InDictionary):
    """Write whether all texts of fields are keys of a dictionary."""

    fields: dict[str, str] = option(
        ..., "Each field with the one for the answer, which may repeat."
    )
    any_text: bool = option(False, "The first text that is a key gives true, and ends the stage.")
    if_absent: bool = option(False, "The answer for a field that is absent.")

    def process(self, doc: Document) -> None:
        answers: dict[str, bool] = {}
        for name, into in self.fields.items():
            hits = [self._key(text) in self._payloads for text in texts(doc, name)]
            if self.any_text and any(hits):
                return put(doc, into, True)
            holds = all(hits) if has(doc, name) else self.if_absent
            answers[into] = answers.get(into, True) and holds
            put(doc, into, answers[into])
        return None


@LUCILLE.translates("stage", "DictionaryLookup")
def _lookup(options: LucilleOptions) -> list[Entry]:
    pairs, payloads = options.pairs(), options.flag("usePayloads", True)
    shared = text_files(options, "dictPath") | {"ignore_case": _set(options, "ignoreCase")}
    any_text, if_absent = _set(options, "useAnyMatch"), _set(options, "ignoreMissingSource")
    if not options.flag("setOnly", False):
        return [
            entry("lucille.look_up", **one, **shared, payloads=payloads and None) for one in pairs
        ]
    if options.if_exists() != "replace":
        raise options.error("with 'setOnly', 'updateMode' should be overwrite.", "updateMode")
    sources, targets = options.texts("source"), options.texts("dest")
    fields = dict(zip(sources, targets * len(sources), strict=False))
    made = entry(
        "lucille.in_dictionary", fields=fields, **shared, any_text=any_text, if_absent=if_absent
    )
    return [made]


def _set(options: LucilleOptions, name: str) -> bool | None:
    return options.flag(name, False) or None


@LUCILLE.offers("find_entities")
class LucilleFindEntities(_ReadsDictionaries, Reads, Writes):
    """Write a payload for each occurrence of a dictionary's term."""

    into: str | None = option(None, "The field for the result. Default: where it was read.")
    files: list[Path] = option([], "CSV files whose rows are a term and its payload.")
    by_start: bool = option(False, "Go by where terms start, as ExtractEntitiesFST does.")
    ignore_case: bool = option(False, "Capital and small letters match each other.")
    whole_words: bool = option(True, "No letter may stand right beside a term.")
    spaced: bool = option(False, "Nothing but white space may.")
    first: bool = option(False, "Stop at a text's first hit, or by start at a field's.")
    overlaps: bool = option(True, "With false, longer and earlier terms exclude the others.")
    payloads: bool = option(True, "With false, the terms themselves.")
    terms_field: str | None = option(None, "A field for the terms, beside the payloads.")

    def check(self) -> None:
        if not (self.files or self.uri):
            raise ConfigError("there should be at least one dictionary.", option="files")

    def start(self) -> None:
        self._entries: dict[str, tuple[str, str]] = {}
        for term, *rest in self._rows(*self.files):
            key = lowered(term) if self.ignore_case else term
            shown = key if self.by_start else term
            self._entries.setdefault(key, (shown, rest[0] if rest else shown))
        self._terms = Terms(self._entries)

    def process(self, doc: Document) -> None:
        for name in self.field:
            found = [self._entries[hit.term] for hit in self._all_hits(doc, name)]
            update(doc, self.into or name, self.if_exists, [one[self.payloads] for one in found])
            if self.terms_field and self.payloads:
                update(doc, self.terms_field, self.if_exists, [term for term, _ in found])

    def _all_hits(self, doc: Document, name: str) -> Iterator[Hit]:
        """ExtractEntitiesFST passes over nulls, and its first hit ends the whole field."""
        for text in filter(None, (texts_or_nulls if self.by_start else texts)(doc, name)):
            yield from (hits := self._hits(text))
            if hits and self.first and self.by_start:
                return

    def _hits(self, text: str) -> list[Hit]:
        hits = list(self._terms.find(lowered(text) if self.ignore_case else text, self._joins))
        if not self.by_start:
            hits = hits[:1] if self.first else hits
            return hits if self.overlaps else _longest_first(hits)
        hits = sorted(hits) if self.overlaps else list(leftmost_longest(hits))
        return [hit for hit in hits if hit.start == hits[0].start] if self.first else hits

    def _joins(self, character: str) -> bool:
        return not is_blank(character) if self.spaced else self.whole_words and character.isalpha()


def _longest_first(hits: list[Hit]) -> list[Hit]:
    kept, taken = [], set[int]()
    for hit in sorted(hits, key=lambda hit: (hit.start - hit.end, hit.start)):
        if taken.isdisjoint(places := range(hit.start, hit.end)):
            taken.update(places)
            kept.append(hit)
    return sorted(kept)


def _entities(options: LucilleOptions, **own: Any) -> list[Entry]:
    files = text_files(options, "dictionaries", "files")
    own |= {
        "ignore_case": _set(options, "ignoreCase"),
        "whole_words": options.flag("onlyWholeWords", True) and None,
        "first": _set(options, "stopOnHit"),
        "overlaps": not options.flag("ignoreOverlaps", False) and None,
        "payloads": options.flag("usePayloads", True) and None,
        "terms_field": options.maybe_text("entityField"),
    }
    return [entry("lucille.find_entities", **pair, **files, **own) for pair in options.pairs()]


@LUCILLE.translates("stage", "ExtractEntities")
def _extract_entities(options: LucilleOptions) -> list[Entry]:
    return _entities(options, spaced=_set(options, "onlyWhitespaceSeparated"))


@LUCILLE.translates("stage", "ExtractEntitiesFST")
def _extract_entities_by_start(options: LucilleOptions) -> list[Entry]:
    options.flag("dictsSorted", False)  # it only saves Lucille some memory
    return _entities(options, by_start=True)


@LUCILLE.offers("contains")
class LucilleContains(Reads):
    """Set a field to a text if one of some terms occurs as a whole word."""

    terms: TextList = option(..., "The terms.")
    into: str = option(..., "The field to set.")
    value: str = option(..., "Its text.")
    ignore_case: bool = option(True, "Capital and small letters match each other.")

    def check(self) -> None:
        terms = "|".join(re.escape(term) for term in self.terms if term) or "(?!)"
        flags = re.IGNORECASE * self.ignore_case
        self._search = re.compile(rf"(?<![^\W\d_])(?:{terms})(?![^\W\d_])", flags).search

    def process(self, doc: Document) -> None:
        if any(self._search(text) for name in self.field for text in texts(doc, name)):
            put(doc, self.into, self.value)


@LUCILLE.translates("stage", "Contains")
def _contains(options: LucilleOptions) -> Entry:
    return entry(
        "lucille.contains",
        field=shortest(options.texts("fields")),
        terms=options.texts("contains"),
        into=options.text("output"),
        value=options.text("value"),
        ignore_case=options.flag("ignoreCase", True) and None,
    )


LUCILLE.refuses(
    "stage",
    "ApplyOpenNLPNameFinders",
    "it needs OpenNLP's model files. `find_entities` or `prompt` may take its place.",
)
