"""Lucille's ApplyJSoup and XPathExtractor."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, get_args

import pydantic

from docweir.core.blob import Blob
from docweir.core.charset import check_encoding, codec_named, decode
from docweir.core.document import Document
from docweir.core.errors import ConfigError, DocumentError, Problems, describe
from docweir.core.kinds import Stage
from docweir.core.options import TextList, option
from docweir.dialects import scalars
from docweir.dialects.jsoup import printing, text
from docweir.dialects.jsoup.html_reader import read_html
from docweir.dialects.jsoup.links import attribute
from docweir.dialects.jsoup.selector_syntax import selector
from docweir.dialects.jsoup.tree import Element, Page
from docweir.dialects.lucille import values
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions
from docweir.dialects.lucille.plain_xml import plain_tree, prefixed_names, text_finder
from docweir.dialects.translation import Entry, entry
from docweir.formats.html import declared_charset
from docweir.formats.text import read_markup

Kind = Literal["text", "attribute", "html", "outerHtml"]
_HOLDS = {"stringField": "text", "byteArrayField": "bytes", "filePathField": "path"}


class Selection(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)

    selector: str
    take: Kind = "text"
    attribute: str | None = None

    def values_in(self, page: Page) -> list[str]:
        found = (self._value(page, element) for element in selector(self.selector).select(page))
        return [value for value in found if value is not None]

    def _value(self, page: Page, element: Element) -> str | None:
        if self.take == "text":
            return text.text(page, element) if text.has_text(page, element) else None
        if self.take == "attribute":
            return attribute(page, element, (self.attribute or "").lower())
        return (printing.inner_html if self.take == "html" else printing.outer_html)(page, element)


@LUCILLE.offers("select_html")
class LucilleSelectHtml(Stage):
    """Fill fields from the HTML in a field, by jsoup's selectors. No match changes nothing."""

    field: str = option(..., "The field with the HTML.")
    holds: Literal["text", "bytes", "path"] = option("text", "In which form the field has it.")
    encoding: str | None = option(None, "Without it, bytes are UTF-8 and a file's is detected.")
    into: dict[str, Selection] = option(..., "Each field, with what it takes of which elements.")

    def check(self) -> None:
        problems = Problems()
        check_encoding(self.encoding)
        for name, selection in self.into.items():
            with problems.under("into", name, "selector"):
                selector(selection.selector)
            if selection.take == "attribute" and not selection.attribute:
                problems.add("the option 'attribute' is required.", "into", name)
        problems.raise_any()

    def process(self, doc: Document) -> None:
        if values.has(doc, self.field):
            page = read_html(self._markup(doc))
            for name, selection in self.into.items():
                values.update(doc, name, "replace", selection.values_in(page))

    def _markup(self, doc: Document) -> str:
        if self.holds == "text":
            return values.first_text(doc, self.field)
        codec = self.encoding and codec_named(self.encoding)
        if self.holds == "bytes":
            return values.first_bytes(doc, self.field).decode(codec or "utf-8", "replace")
        path = values.first_text(doc, self.field)
        try:
            data = read_markup(Blob(Path(path)), "HTML")
        except (OSError, ValueError) as error:
            raise DocumentError(f"cannot read {path}: {describe(error)}") from error
        return data.decode(codec, "replace") if codec else decode(data, declared_charset(data))


def _selection(options: LucilleOptions) -> dict[str, str]:
    options.get("selector", lambda written: selector(scalars.text(written)))
    given = {"selector": options.text("selector"), "take": options.choice("type", get_args(Kind))}
    if given["take"] == "attribute":
        return given | {"attribute": options.text("attribute")}
    options.meaningless("attribute")
    return given


@LUCILLE.translates(
    "stage",
    "ApplyJSoup",
    differs="An unknown `type`, and selectors with `::` or `:matchText`, are refused. Its layout "
    "of HTML may differ.",
)
def _apply_jsoup(options: LucilleOptions) -> Entry:
    given = [name for name in _HOLDS if options.has(name)]
    if len(given) != 1:
        raise options.error("give one of 'filePathField', 'byteArrayField' and 'stringField'.")
    options.maybe("charset", lambda written: check_encoding(scalars.text(written)))
    fields = options.section("destinationFields", required=True)
    return entry(
        "lucille.select_html",
        field=options.text(given[0]),
        holds=None if given[0] == "stringField" else _HOLDS[given[0]],
        encoding=options.maybe_text("charset"),
        into={name: _selection(fields.section(name, required=True)) for name in fields.data},
    )


@LUCILLE.offers("select_xml")
class LucilleSelectXml(Stage):
    """Add the text of the nodes that XPaths find to fields. Bad XML is only noted."""

    field: str = option("xml", "The field with the XML.")
    xpaths: dict[str, TextList] = option(..., "Each XPath, with the fields that take its nodes.")

    def check(self) -> None:
        problems = Problems()
        self._finders: list[tuple[Callable[[Any], list[str]], list[str]]] = []
        for expression, names in self.xpaths.items():
            with problems.under("xpaths", expression):
                self._finders.append((text_finder(expression), names))
        problems.raise_any()

    def process(self, doc: Document) -> None:
        if not values.has(doc, self.field):
            return
        markup = values.first_text_or_null(doc, self.field)
        try:
            root = plain_tree(markup or "")
            for find, names in self._finders:
                texts = find(root)
                for name in names:
                    values.update(doc, name, "append", texts)
        except DocumentError as error:
            doc.note(f"nothing more is taken from '{self.field}': {error}")


@LUCILLE.translates(
    "stage",
    "XPathExtractor",
    differs="External entities are off. An XPath that gives no nodes, such as `count(a)`, is "
    "refused.",
)
def _xpath_extractor(options: LucilleOptions) -> Entry:
    mapping = options.section("fieldMapping", required=True)
    for expression in mapping.data:
        try:
            text_finder(expression)
        except ConfigError as error:
            raise mapping.error(str(error), expression) from None
        if names := prefixed_names(expression):
            message = f"'{names[0]}' finds nothing, as in Lucille. Leave out its prefix."
            mapping.warn(message, expression)
    return entry(
        "lucille.select_xml",
        field=options.maybe_text("xmlField"),
        xpaths={expression: mapping.texts(expression) for expression in mapping.data},
    )
