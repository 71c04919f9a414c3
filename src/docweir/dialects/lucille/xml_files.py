"""XMLFileHandler."""

import re
import uuid
from collections.abc import Iterator
from typing import Any, BinaryIO
from xml.etree.ElementTree import Element

from docweir.core.charset import check_encoding, codec_named, decode_stream
from docweir.core.document import Document
from docweir.core.errors import ConfigError, DocumentError, Problems
from docweir.core.kinds import Handler
from docweir.core.options import option
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions
from docweir.dialects.lucille.values import RESERVED
from docweir.dialects.translation import Entry, entry
from docweir.formats.xml_elements import ElementReader, Found, QualifiedPath, local_name

_LITERAL_PATH = re.compile(r"(/[\w.:-]+)+")
_PREFIX_OR_LITERAL = re.compile(r"""("[^"]*"|'[^']*')|[^\W\d][\w.-]*:(?!:)""")


@LUCILLE.offers("xml")
class LucilleXml(Handler):
    """Give each element at a path as a record whose one field is the element as it is written."""

    element: str = option(..., "The rows' path from the root, such as `/feed/item`.")
    id_path: str | None = option(None, "The path from the root of the element with a row's id.")
    id_xpath: str | None = option(None, "Or an XPath that gives the id, from the row's element.")
    markup_field: str = option("xml", "The field that takes the element.")
    encoding: str = option("utf-8", "The file's encoding.")
    skip_empty_ids: bool = option(
        False, "Pass over a row that has no id. Else it gets a UUID made of its file and number."
    )

    def check(self) -> None:
        problems = Problems()
        check_encoding(self.encoding)
        for name in ("element", "id_path"):
            if (path := getattr(self, name)) is not None and not _LITERAL_PATH.fullmatch(path):
                problems.add(f"'{path}' should be a path such as /feed/item, not XPath.", name)
        if (self.id_path is None) == (self.id_xpath is None):
            problems.add("give either 'id_path' or 'id_xpath'.")
        if self.markup_field in RESERVED or not self.markup_field:
            message = f"a handler cannot write the reserved field '{self.markup_field}'."
            problems.add(message, "markup_field")
        with problems.under("id_xpath"):
            self._xpath = None if self.id_xpath is None else _compiled(self.id_xpath)
        problems.raise_any()

    def read(self, stream: BinaryIO, path: str) -> Iterator[Document | DocumentError]:
        reader = _VerbatimReader(QualifiedPath(self.element), with_markup=True)
        number = without_id = 0
        blocks = decode_stream(stream, codec_named(self.encoding))
        for number, found in enumerate(reader.read(blocks), 1):
            try:
                row_id = self._id_of(found)
            except DocumentError as error:
                yield DocumentError(f"line {found.line}: {error}")
                continue
            without_id += not row_id
            if row_id or not self.skip_empty_ids:
                row_id = row_id or str(uuid.uuid5(uuid.NAMESPACE_URL, f"{path}#{number}"))
                yield Document(row_id, {self.markup_field: found.markup.decode()})
        if not number and reader.others.total() > 1:
            self.log.warning("%s: there is no element %s", path, self.element)
        elif without_id and not self.skip_empty_ids:
            self.log.warning(
                "%s: %d of %d rows have no id, and get a UUID", path, without_id, number
            )

    def _id_of(self, found: Found) -> str:
        if self._xpath is not None:
            from lxml import etree

            try:
                return str(self._xpath(_without_prefixes(found.element, etree.Element)))
            except (etree.XPathError, ValueError, RecursionError) as error:
                raise DocumentError(f"'{self.id_xpath}' gives no id: {error}") from error
        if not f"{self.id_path}/".startswith(f"{self.element}/"):
            return ""
        level = [found.element]
        for step in f"{self.id_path}".removeprefix(self.element).split("/")[1:]:
            level = [child for parent in level for child in parent if child.tag == step]
        return "".join(text for element in level for text in element.itertext())


class _VerbatimReader(ElementReader):
    def _refuse_doctype(self, *_: object) -> None:
        """Expat loads nothing from outside, and bounds what the file's own entities expand to."""

    def _markup(self, row: Element) -> bytes:
        return self._source(row)


def _compiled(expression: str) -> Any:
    from lxml import etree

    try:
        # A fragment has lost the namespaces that were declared above it.
        plain = _PREFIX_OR_LITERAL.sub(lambda found: found[1] or "", expression)
        etree.XPath(plain)
        return etree.XPath(f"string({plain})")
    except (etree.XPathError, ValueError) as error:
        raise ConfigError(f"'{expression}' is not valid XPath: {error}.") from None


def _without_prefixes(element: Element, new: Any) -> Any:
    attributes = {
        local_name(name): value
        for name, value in element.items()
        if name.partition(":")[0] != "xmlns"
    }
    copy = new(local_name(element.tag), attributes)
    copy.text, copy.tail = element.text, element.tail
    copy.extend([_without_prefixes(child, new) for child in element])
    return copy


@LUCILLE.translates(
    "handler",
    "XMLFileHandler",
    differs="External entities are off. A row without an id gets the same UUID in every run. It "
    "also works in ApplyFileHandlers.",
)
def _xml_handler(options: LucilleOptions) -> Entry:
    if options.has("xmlIdPath") == options.has("xpathIdPath"):
        raise options.error("give either 'xmlIdPath' or 'xpathIdPath'.")
    return entry(
        "lucille.xml",
        element=options.text("xmlRootPath"),
        id_path=options.maybe_text("xmlIdPath"),
        id_xpath=options.maybe_text("xpathIdPath"),
        markup_field=options.maybe_text("outputField"),
        encoding=options.maybe_text("encoding"),
        skip_empty_ids=options.flag("skipEmptyId", False) or None,
    )
