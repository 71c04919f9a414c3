"""What Norconex's DOM handlers share, and DomCondition and DomSplitter."""

import re
from collections.abc import Callable, Iterator
from typing import Any, Literal

from docweir.core.charset import check_encoding, decode
from docweir.core.conditions import Check
from docweir.core.document import Document
from docweir.core.errors import ConfigError, Problems, unknown
from docweir.core.options import option
from docweir.dialects import scalars
from docweir.dialects.java.strings import trim
from docweir.dialects.jsoup import printing, text
from docweir.dialects.jsoup.html_reader import read_html
from docweir.dialects.jsoup.links import attribute
from docweir.dialects.jsoup.paths import css_path
from docweir.dialects.jsoup.selector_syntax import selector
from docweir.dialects.jsoup.tree import Element, Page
from docweir.dialects.jsoup.xml_reader import read_xml
from docweir.dialects.norconex.base import NORCONEX, NorconexOptions
from docweir.dialects.norconex.habits import NorconexReads
from docweir.dialects.norconex.matcher import Matcher
from docweir.dialects.norconex.metadata import content_of
from docweir.dialects.norconex.splitting import (
    XML_TYPES,
    NorconexSplitter,
    is_of_type,
    splitter_options,
)
from docweir.dialects.translation import Entry, entry
from docweir.formats.html import declared_charset
from docweir.formats.text import read_markup

Extractor = Callable[[Page, Element], str]

JSOUP_DIFFERS = "Selectors with `::` or `:matchText` are refused, and tags nest 512 deep at most."

_ATTRIBUTE = re.compile(r"attr\((.*)\)", re.IGNORECASE)


def _form_value(page: Page, element: Element) -> str:
    is_textarea = element.name == "textarea" and not page.is_xml
    return text.text(page, element) if is_textarea else element.get("value") or ""


_EXTRACTORS: dict[str, Extractor] = {
    "text": text.text,
    "ownText": text.own_text,
    "html": printing.inner_html,
    "outerHtml": printing.outer_html,
    "data": text.data,
    "id": lambda _, element: element.get("id") or "",
    "tagName": lambda _, element: element.tag,
    "val": _form_value,
    "className": lambda _, element: trim(element.get("class") or ""),
    "cssSelector": css_path,
}


def extractor(written: str) -> Extractor:
    if found := _ATTRIBUTE.fullmatch(written := written.strip()):
        name = found[1].strip().lower()
        return lambda page, element: attribute(page, element, name) or ""
    for kind, extract in _EXTRACTORS.items():
        if kind.lower() == written.lower():
            return extract
    raise ConfigError(unknown("extract", written, [*_EXTRACTORS, "attr(name)"]))


class NorconexReadsPages(NorconexReads):
    parser: Literal["html", "xml"] = option("html", "With `xml`, the tree stays as it is written.")

    def _each(self, doc: Document) -> Iterator[tuple[str | None, list[str]]]:
        if self.field is None and doc.blob:
            data = read_markup(doc.blob, "markup")
            if not (self.encoding or content_of(doc).encoding):
                return iter([(None, [decode(data, declared_charset(data))])])
        return super()._each(doc)

    def _page(self, doc: Document, markup: str) -> Page:
        return (read_xml if self.parser == "xml" else read_html)(markup, doc.id)

    def _pages(self, doc: Document) -> Iterator[Page]:
        return (self._page(doc, markup) for _, texts in self._each(doc) for markup in texts)


def page_options(options: NorconexOptions) -> dict[str, Any]:
    parser = options.choice("parser", ("html", "xml"), "html")
    return {
        "field": options.matcher("fieldMatcher"),
        "encoding": options.encoding(),
        "parser": None if parser == "html" else parser,
    }


def selector_option(options: NorconexOptions) -> str:
    options.get("selector", lambda written: selector(scalars.text(written)))
    return options.text("selector")


def extract_option(options: NorconexOptions) -> str | None:
    if not (written := options.text("extract", "").strip()):
        return None
    try:
        extractor(written)
    except ConfigError as error:
        options.warn(f"{error} As in Norconex, the text is taken.", "extract")
        return None
    return written


@NORCONEX.offers("dom")
class NorconexDom(NorconexReadsPages, Check):
    """The markup has an element that the selector finds, and whose value matches."""

    selector: str = option(..., "In jsoup's syntax.")
    extract: str = option("text", "An element's value, such as `ownText` or `attr(href)`.")
    matches: Matcher | None = option(None, "Without it, any element will do.")
    types: Matcher | None = option(None, "The content types to test, if not HTML and XML.")

    def check(self) -> None:
        problems = Problems()
        check_encoding(self.encoding)
        with problems.under("selector"):
            self._selector = selector(self.selector)
        with problems.under("extract"):
            self._extract = extractor(self.extract)
        problems.raise_any()

    def test(self, doc: Document) -> bool:
        return is_of_type(doc, self.types, XML_TYPES) and any(
            self.matches is None or self.matches.matches(self._extract(page, element))
            for page in self._pages(doc)
            for element in self._selector.select(page)
        )


@NORCONEX.translates("condition", "DomCondition", differs=JSOUP_DIFFERS)
def _condition(options: NorconexOptions) -> Entry:
    return entry(
        "norconex.dom",
        selector=selector_option(options),
        extract=extract_option(options),
        matches=options.matcher("valueMatcher"),
        types=options.matcher("contentTypeMatcher"),
        **page_options(options),
    )


@NORCONEX.offers("split_dom")
class NorconexSplitDom(NorconexReadsPages, NorconexSplitter):
    """Make a child of each element that the selector finds, named by its CSS path."""

    selector: str = option(..., "In jsoup's syntax.")

    _usual_types = XML_TYPES

    def check(self) -> None:
        problems = Problems()
        check_encoding(self.encoding)
        with problems.under("selector"):
            self._selector = selector(self.selector)
        problems.raise_any()

    def _split(self, doc: Document) -> Iterator[Document]:
        for page in self._pages(doc):
            found = self._selector.select(page)
            if len(found) == 1 and _is_whole_body(found[0]):
                continue
            for element in found:
                markup = printing.outer_html(page, element).encode(errors="replace")
                yield self._child(doc, css_path(page, element), markup)


def _is_whole_body(element: Element) -> bool:
    body = element.parent
    if not (body and body.name == "body" and len(body.nodes) == 1):
        return False
    return body.parent is not None and body.parent.name == "html"


@NORCONEX.translates(
    "handler", "DomSplitter", differs=f"It does not split its own children again. {JSOUP_DIFFERS}"
)
def _splitter(options: NorconexOptions) -> Entry:
    return entry(
        "norconex.split_dom",
        selector=selector_option(options),
        **page_options(options),
        **splitter_options(options),
    )
