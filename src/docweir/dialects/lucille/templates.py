"""Lucille's Concatenate."""

import re

from docweir.core.document import Document
from docweir.core.options import option
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions
from docweir.dialects.lucille.field_options import name_map, unless_replace
from docweir.dialects.lucille.values import first_text_or_null, has, update
from docweir.dialects.translation import Entry, entry
from docweir.stages.each_value import Writes

_PLACEHOLDER = re.compile(r"\$(?=\{)(\{)|\{([^}]*?)(?::-([^}]*))?\}")


@LUCILLE.offers("format")
class LucilleFormat(Writes):
    """Fill a template with the first texts of fields. A placeholder without a value stays."""

    template: str = option(..., "`{name}`, or `{name:-default}`. `${` is a plain brace.")
    into: str = option(..., "The field for the result.")
    defaults: dict[str, str] = option({}, "For the fields that are absent.")

    def process(self, doc: Document) -> None:
        def filled(found: re.Match[str]) -> str:
            brace, name, fallback = found.groups()
            if brace:
                return "{"
            text = first_text_or_null(doc, name) if has(doc, name) else self.defaults.get(name)
            return next(one for one in (text, fallback, found[0]) if one is not None)

        update(doc, self.into, self.if_exists, [_PLACEHOLDER.sub(filled, self.template)])


@LUCILLE.translates("stage", "Concatenate", differs="A field's value is never read as a template.")
def _concatenate(options: LucilleOptions) -> Entry:
    return entry(
        "lucille.format",
        template=options.text("formatString"),
        into=options.text("dest"),
        defaults=options.maybe("defaultInputs", name_map),
        if_exists=unless_replace(options.if_exists()),
    )
