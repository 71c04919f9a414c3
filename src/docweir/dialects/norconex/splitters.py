"""Norconex's splitters of tables, XML and PDF."""

import io
from collections.abc import Iterator
from itertools import chain, islice
from typing import BinaryIO
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape

from docweir.core.charset import decode_stream
from docweir.core.document import Document
from docweir.core.errors import ConfigError
from docweir.core.options import option
from docweir.dialects.java import opencsv
from docweir.dialects.java.strings import is_blank
from docweir.dialects.norconex.base import NORCONEX, NorconexOptions
from docweir.dialects.norconex.matcher import Matcher
from docweir.dialects.norconex.metadata import content_of, names_matching, values_of
from docweir.dialects.norconex.splitting import XML_TYPES, NorconexSplitter, splitter_options
from docweir.dialects.translation import Entry, entry
from docweir.formats.xml_elements import ElementReader, QualifiedPath
from docweir.formats.xml_text import XmlText
from docweir.stages.row_children import text_stream

_QUOTES = {'"': "&quot;", "'": "&apos;"}
_PAGE, _PAGES = "document.pdf.pageNumber", "document.pdf.numberOfPages"


class _SplitsText(NorconexSplitter):
    field: Matcher | None = option(None, "The fields' names. Without it, the content.")

    def _streams(self, doc: Document) -> Iterator[tuple[BinaryIO, str | None]]:
        """Each with its encoding, if that is known."""
        if self.field is not None:
            for name in names_matching(doc, self.field):
                yield from ((text_stream(text), None) for text in values_of(doc, name))
        elif doc.blob and doc.blob.size:
            with doc.blob.open() as stream:
                yield stream, content_of(doc).encoding


@NORCONEX.offers("split_csv")
class NorconexSplitCsv(_SplitsText):
    """Give a child for each row, whatever the content's type."""

    separator: str = option(",", "Stands between the cells.")
    quote: str = option('"', "Stands around a cell.")
    escape: str = option("\\", "Stands before a quote in a cell.")
    skip_lines: int = option(0, "Lines to pass over at the start.", ge=0)
    header: bool = option(False, "The first row names the columns. Else they are `column1`, ...")
    id_column: str | None = option(None, "The column that names a child, or its number from 1.")
    content_columns: list[str] = option([], "The same for those that make its content.")

    def check(self) -> None:
        if len({one for one in (self.separator, self.quote, self.escape) if len(one) == 1}) < 3:
            raise ConfigError("the separator, quote and escape should be 3 different characters.")

    def _split(self, doc: Document) -> Iterator[Document]:
        rows = chain.from_iterable(self._rows(*one) for one in self._streams(doc))
        names = next(rows, []) if self.header else []
        for number, cells in enumerate(rows, 1 + self.header):
            own, text, fields = f"row-{number}", "", {}
            for place, cell in enumerate(cells, 1):
                name = names[place - 1] if place <= len(names) else f"column{place}"
                fields[name] = [cell]
                if self.id_column in (name, str(place)):
                    own = cell
                if name in self.content_columns or str(place) in self.content_columns:
                    text += f" {cell}" if text else cell
            child = self._child(doc, own, text.encode(errors="replace"))
            child.fields |= fields | {"document.embedded.reference": [own]}
            yield child

    def _rows(self, stream: BinaryIO, encoding: str | None) -> Iterator[list[str]]:
        lines = islice(_lines(decode_stream(stream, encoding)), self.skip_lines, None)
        return opencsv.rows(lines, self.separator, self.quote, self.escape)


def _lines(blocks: Iterator[str]) -> Iterator[str]:
    held: list[str] = []
    for block in blocks:
        held.append(block)
        if "\n" in block or "\r" in block:
            *whole, last = io.StringIO("".join(held), newline="")
            yield from whole
            held = [last]
    yield from io.StringIO("".join(held), newline="")


@NORCONEX.translates("handler", "CsvSplitter", differs="The content need not be UTF-8.")
def _csv(options: NorconexOptions) -> Entry:
    return entry(
        "norconex.split_csv",
        field=options.matcher("fieldMatcher"),
        separator=options.maybe_text("separatorCharacter"),
        quote=options.maybe_text("quoteCharacter"),
        escape=options.maybe_text("escapeCharacter"),
        skip_lines=max(options.whole("linesToSkip", 0), 0),
        header=options.flag("useFirstRowAsFields", False),
        id_column=options.maybe_text("referenceColumn") or None,
        content_columns=list(filter(None, options.texts("contentColumns", []))),
        **splitter_options(options, has_types=False),
    )


@NORCONEX.offers("split_xml")
class NorconexSplitXml(_SplitsText):
    """Give a child for each element at a path, written anew without comments or idle space."""

    element: str = option(..., "Names with their prefixes, from the root: `/feed/item`.")

    _usual_types = XML_TYPES

    def _split(self, doc: Document) -> Iterator[Document]:
        path = QualifiedPath("/" + "/".join(filter(None, self.element.split("/"))))
        found = chain.from_iterable(
            _Rewriter(path, with_markup=True).read(XmlText(*one)) for one in self._streams(doc)
        )
        return (self._child(doc, str(number), one.markup) for number, one in enumerate(found))


class _Rewriter(ElementReader):
    def _markup(self, row: Element) -> bytes:
        row.attrib = self._namespaces_above(row) | row.attrib
        pieces: list[str] = []
        waiting: list[Element | str] = [row]
        while waiting:
            if isinstance(node := waiting.pop(), str):
                pieces.append(node)
                continue
            pairs = "".join(f' {name}="{escape(text, _QUOTES)}"' for name, text in node.items())
            pieces += (f"<{node.tag}{pairs}>", _written(node.text))
            waiting += (_written(node.tail), f"</{node.tag}>", *reversed(node))
        return "".join(pieces).encode()


def _written(text: str | None) -> str:
    return "" if not text or is_blank(text) else escape(text, _QUOTES)


@NORCONEX.translates("handler", "XmlStreamSplitter")
def _xml(options: NorconexOptions) -> Entry:
    return entry(
        "norconex.split_xml",
        element=options.text("path"),
        field=options.matcher("fieldMatcher"),
        **splitter_options(options),
    )


@NORCONEX.offers("split_pdf")
class NorconexSplitPdf(NorconexSplitter):
    """Give a child for each page of a PDF that has several, as a PDF of its own."""

    separator: str = option("#", "Stands between the parent's id and the page's number.")

    _usual_types = frozenset({"application/pdf"})

    def _split(self, doc: Document) -> Iterator[Document]:
        from docweir.parsers.pdf_file import single_pages

        if values_of(doc, _PAGE) or not doc.blob or not doc.blob.size:
            return
        for number, (data, count) in enumerate(single_pages(doc.blob), 1):
            page = doc if count == 1 else self._child(doc, str(number), data, self.separator)
            page.fields |= {_PAGE: [str(number)], _PAGES: [str(count)]}
            if page is not doc:
                yield page


@NORCONEX.translates("handler", "PdfPageSplitter")
def _pdf(options: NorconexOptions) -> Entry:
    separator = options.maybe_text("referencePagePrefix")
    return entry("norconex.split_pdf", separator=separator, **splitter_options(options))


NORCONEX.refuses(
    "handler", "TranslatorSplitter", "docweir has no component for these translation services"
)
