"""Lucille's stages that trim, cut and recase a text."""

import re
import unicodedata
from typing import Literal, get_args

from docweir.core.document import Document
from docweir.core.kinds import Stage
from docweir.core.options import option
from docweir.dialects.java.strings import WHITESPACE, is_blank, length, substring, trim
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions, shortest
from docweir.dialects.lucille.field_options import name_map
from docweir.dialects.lucille.habits import LucilleRewrites, LucilleRewritesFirst
from docweir.dialects.lucille.values import first_text_or_null, put
from docweir.dialects.translation import Entry, entry

_Case = Literal["lower", "upper", "title", "sentence"]
_CASES = dict(
    zip(("lowercase", "uppercase", "title_case", "sentence_case"), get_args(_Case), strict=True)
)
_STARTS = {
    "title": re.compile(f"(?<![^{WHITESPACE}]).", re.DOTALL),
    "sentence": re.compile(r"\A.|(?<=[.?!] )\w", re.ASCII | re.DOTALL),
}


@LUCILLE.offers("trim")
class LucilleTrim(LucilleRewrites):
    """Remove spaces and control characters at both ends."""

    _change = staticmethod(trim)


@LUCILLE.translates("stage", "TrimWhitespace")
def _trim(options: LucilleOptions) -> list[Entry]:
    names = options.texts("fields")
    return [entry("lucille.trim", field=shortest(names))] if names else []


@LUCILLE.offers("change_case")
class LucilleChangeCase(LucilleRewrites):
    """Change the case. Only white space starts a word, and only `. `, `? ` or `! ` a sentence."""

    case: _Case = option(..., "The case to give it.")

    def _change(self, text: str) -> str:
        if self.case == "lower":
            return text.lower()
        if self.case == "upper":
            return text.upper()
        return _STARTS[self.case].sub(_capital, text.lower())


def _capital(found: re.Match[str]) -> str:
    return found[0].title() if len(found[0].title()) == 1 else found[0]


@LUCILLE.translates("stage", "NormalizeText")
def _normalize(options: LucilleOptions) -> list[Entry]:
    case = _CASES[options.choice("mode", _CASES)]
    return [entry("lucille.change_case", **pair, case=case) for pair in options.pairs()]


@LUCILLE.offers("truncate")
class LucilleTruncate(LucilleRewritesFirst):
    """Cut the first text to a number of UTF-16 units."""

    max_length: int = option(..., "That number.", ge=0)
    teaser: bool = option(False, "Cut before a space or one of `.?!,`, and trim.")

    def _change(self, text: str) -> str:
        head = substring(text, 0, self.max_length)
        if not self.teaser:
            return head
        cut = max(map(head.rfind, " .?!,")) if length(text) >= self.max_length else 0
        return trim(head[:cut] if cut > 0 else head)


@LUCILLE.translates("stage", "TruncateField")
def _truncate(options: LucilleOptions) -> Entry:
    name, into = options.text("source"), options.maybe_text("destination")
    return entry(
        "lucille.truncate", field=name, into=into, max_length=options.bounded("maxSize", 0)
    )


@LUCILLE.translates("stage", "CreateStaticTeaser")
def _teaser(options: LucilleOptions) -> list[Entry]:
    most, pairs = options.bounded("maxLength", 1), options.pairs()
    return [entry("lucille.truncate", **pair, max_length=most, teaser=True) for pair in pairs]


@LUCILLE.offers("fold_accents")
class LucilleFoldAccents(LucilleRewritesFirst):
    """Decompose the first text (NFKD), and remove all marks."""

    def _change(self, text: str) -> str:
        parts = unicodedata.normalize("NFKD", text)
        return "".join(one for one in parts if unicodedata.category(one)[0] != "M")


@LUCILLE.translates("stage", "RemoveDiacritics")
def _diacritics(options: LucilleOptions) -> Entry:
    name, into = options.text("source"), options.maybe_text("destination")
    return entry("lucille.fold_accents", field=name, into=into)


@LUCILLE.offers("first_letter")
class LucilleFirstLetter(Stage):
    """Write the first character of a text, if that is a letter."""

    fields: dict[str, str] = option(..., "Each field, with the one for its letter.")
    default: str = option("nonalpha", "What to write for any other character. `SKIP` is nothing.")

    def process(self, doc: Document) -> None:
        for name, into in self.fields.items():
            if is_blank(text := first_text_or_null(doc, name) or ""):
                continue
            if (letter := substring(text[0], 0, 1)).isalpha():
                put(doc, into, letter)
            elif self.default != "SKIP":
                put(doc, into, self.default)


@LUCILLE.translates("stage", "ExtractFirstCharacter")
def _first_character(options: LucilleOptions) -> Entry:
    names, default = options.get("fieldMapping", name_map), options.maybe_text("replacement")
    return entry("lucille.first_letter", fields=names, default=default)
