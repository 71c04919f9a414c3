"""Lucille's stages that split, extract and replace by Java's regular expressions."""

import re
from collections.abc import Iterator
from functools import lru_cache, partial

from docweir.core.document import Document
from docweir.core.errors import ConfigError
from docweir.core.kinds import Stage
from docweir.core.options import TextList, option
from docweir.dialects.java import patterns
from docweir.dialects.java.strings import trim
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions, shortest
from docweir.dialects.lucille.habits import LucilleExtracts, LucilleRewrites
from docweir.dialects.lucille.values import RESERVED, add, first_text_or_null, has, remove, texts
from docweir.dialects.translation import Entry, entry

_FLAGS = {"ignoreCase": "i", "multiline": "m", "dotall": "s"}
_PLAIN = re.compile(r"(?:[^\\.\[\]{}()*+?^$|]|\\[^\w\s])+", re.ASCII)

_replacement = lru_cache(256)(patterns.Replacement)


@LUCILLE.offers("split")
class LucilleSplit(Stage):
    """Split texts as Java does, and add the pieces to a list."""

    field: str = option(..., "Its very name.")
    into: str | None = option(None, "The list. By default the pieces take the field's place.")
    pattern: str = option(..., "A Java pattern for what stands between the pieces.")
    trim: bool = option(False, "Trim each piece.")

    def check(self) -> None:
        self._split = partial(patterns.split, patterns.compiled(self.pattern))
        if _PLAIN.fullmatch(self.pattern):
            self._split = partial(patterns.split_plain, re.sub(r"\\(.)", r"\1", self.pattern))

    def process(self, doc: Document) -> None:
        name = self.field
        if self.into is None and name not in RESERVED and type(doc.fields.get(name)) is str:
            if pieces := self._split(doc.fields.pop(name)):
                doc.fields[name] = list(map(trim, pieces)) if self.trim else pieces
        elif has(doc, self.field):
            pieces = [piece for text in texts(doc, self.field) for piece in self._split(text)]
            if self.into is None:
                remove(doc, self.field)
            add(doc, self.into or self.field, list(map(trim, pieces)) if self.trim else pieces)


@LUCILLE.translates("stage", "SplitFieldValues")
def _split(options: LucilleOptions) -> Entry:
    name, into = options.text("inputField"), options.text("outputField")
    return entry(
        "lucille.split",
        field=name,
        into=into if into != name else None,
        pattern=options.text("delimiter"),
        trim=options.flag("trimWhitespace") or None,
    )


def _with_flags(options: LucilleOptions, written: str) -> str:
    flags = "".join(letter for name, letter in _FLAGS.items() if options.flag(name, False))
    pattern = patterns.quote(written) if options.flag("literal", False) else written
    return f"(?{flags}){pattern}" if flags else pattern


@LUCILLE.offers("extract")
class LucilleExtract(LucilleExtracts):
    """Write the first group of each match, or else the whole match."""

    into: str = option("", "The field for the result. Default: where it was read.")
    pattern: str = option(..., "A Java pattern.")

    def check(self) -> None:
        self._pattern = patterns.compiled(self.pattern)

    def _extract(self, text: str) -> Iterator[str | None]:
        group = min(self._pattern.groups, 1)
        return (found[group] for found in patterns.matches(self._pattern, text))


@LUCILLE.translates("stage", "ApplyRegex")
def _apply_regex(options: LucilleOptions) -> list[Entry]:
    pattern = _with_flags(options, options.text("regex"))
    return [entry("lucille.extract", **pair, pattern=pattern) for pair in options.pairs()]


@LUCILLE.offers("replace")
class LucilleReplace(LucilleRewrites):
    """Replace all matches of each pattern in turn."""

    pattern: TextList = option(..., "Java patterns.")
    replacement: str | None = option(None, "`$1` and `${name}` are groups.")
    replacement_field: str | None = option(None, "A field whose text is taken instead.")

    def check(self) -> None:
        if self.replacement is None and self.replacement_field is None:
            raise ConfigError("give a replacement, or a field that holds one.")
        self._patterns = list(map(patterns.compiled, self.pattern))

    def process(self, doc: Document) -> None:
        own = first_text_or_null(doc, self.replacement_field) if self.replacement_field else None
        if (chosen := self.replacement if own is None else own) is not None:
            self._chosen = chosen
            super().process(doc)

    def _change(self, text: str) -> str:
        for pattern in self._patterns:
            text = patterns.replaced(pattern, _replacement(self._chosen, pattern), text)
        return text


@LUCILLE.translates("stage", "ReplacePatterns")
def _replace_patterns(options: LucilleOptions) -> list[Entry]:
    if not (written := options.texts("regex")):
        raise options.error("'regex' should not be empty.", "regex")
    shared = {
        "pattern": shortest([_with_flags(options, one) for one in written]),
        "replacement": options.maybe_text("replacement"),
        "replacement_field": options.maybe_text("replacementField"),
    }
    return [entry("lucille.replace", **pair, **shared) for pair in options.pairs()]
