"""Norconex's DomTransformer."""

from typing import Any, Literal

import pydantic

from docweir.core.charset import check_encoding
from docweir.core.document import Document
from docweir.core.errors import Problems
from docweir.core.kinds import Stage
from docweir.core.options import option
from docweir.dialects.java.strings import is_blank, trim
from docweir.dialects.jsoup.printing import inner_html
from docweir.dialects.jsoup.selector_syntax import selector
from docweir.dialects.jsoup.tree import Page
from docweir.dialects.norconex import dom
from docweir.dialects.norconex.base import NORCONEX, NorconexOptions
from docweir.dialects.norconex.matcher import Matcher
from docweir.dialects.norconex.metadata import store, values_of
from docweir.dialects.norconex.splitting import XML_TYPES, is_of_type
from docweir.dialects.translation import Entry, entry


class Operation(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)

    selector: str
    extract: str = "text"
    into: str | None = None
    if_exists: Literal["append", "prepend", "replace", "keep"] = "append"
    delete: bool = False
    keep_blanks: bool = False
    default: str | None = None

    def applied(self, page: Page) -> list[str]:
        """The values that it finds, before it deletes."""
        elements, extract = selector(self.selector).select(page), dom.extractor(self.extract)
        values: list[str | None] = [] if elements else [self.default]
        if self.into or not self.delete:
            for element in elements:
                value = trim(extract(page, element))
                values.append(value if self.keep_blanks or not is_blank(value) else self.default)
        if self.delete:
            page.remove(elements)
        return [value for value in values if value is not None]


@NORCONEX.offers("edit_dom")
class NorconexEditDom(dom.NorconexReadsPages, Stage):
    """Copy elements' values to fields, delete elements, or keep only some values.

    The values of operations with neither `into` nor `delete` take the markup's place, a line each.
    If there are none, the markup is written anew from the tree.
    """

    operations: list[Operation] = option([], "Each sees what those before it have left.")
    types: Matcher | None = option(None, "The content types to work on, if not HTML and XML.")

    def check(self) -> None:
        problems = Problems()
        check_encoding(self.encoding)
        for number, operation in enumerate(self.operations):
            with problems.under("operations", number, "selector"):
                selector(operation.selector)
            with problems.under("operations", number, "extract"):
                dom.extractor(operation.extract)
        problems.raise_any()

    def process(self, doc: Document) -> None:
        if not is_of_type(doc, self.types, XML_TYPES):
            return
        for name, texts in list(self._each(doc)):
            results = {text: self._edited(doc, text) for text in texts if not is_blank(text)}
            if name is not None:
                # An operation may have written to this very field.
                store(doc, name, [results.get(text, text) for text in values_of(doc, name)])
            elif results:
                doc.body = results[texts[0]]

    def _edited(self, doc: Document, markup: str) -> str:
        page, kept = self._page(doc, markup), []
        for operation in self.operations:
            values = operation.applied(page)
            if not (operation.into or operation.delete):
                kept += values
            elif operation.into and values:
                store(doc, operation.into, values, operation.if_exists)
        return "\n".join(kept) if kept else inner_html(page, page.root)


def _operation(options: NorconexOptions) -> dict[str, Any]:
    into, if_exists = options.text("toField", ""), options.if_exists()
    given = {
        "selector": dom.selector_option(options),
        "extract": dom.extract_option(options),
        "into": None if is_blank(into) else into,
        "if_exists": None if if_exists == "append" else if_exists,
        "delete": options.flag("delete", False) or None,
        "keep_blanks": options.flag("matchBlanks", False) or None,
        "default": options.maybe_text("defaultValue"),
    }
    return {name: value for name, value in given.items() if value is not None}


@NORCONEX.translates(
    "handler", "DomTransformer", differs=f"Its layout of HTML may differ. {dom.JSOUP_DIFFERS}"
)
def _transformer(options: NorconexOptions) -> Entry:
    return entry(
        "norconex.edit_dom",
        operations=list(map(_operation, options.sections("operations"))),
        types=options.matcher("contentTypeMatcher"),
        **dom.page_options(options),
    )
