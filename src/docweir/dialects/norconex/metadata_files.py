"""A document's fields as a file: JSON, or one of Java's two forms of properties."""

import re
from typing import Literal, get_args
from xml.sax.saxutils import escape, quoteattr

import msgspec

from docweir.core.charset import decode
from docweir.core.errors import DocumentError
from docweir.core.values import as_list, to_json
from docweir.dialects.java import properties
from docweir.dialects.norconex.metadata import text_of
from docweir.formats.xml import SAFE_PARSING

Format = Literal["json", "xml", "properties"]
FORMATS = get_args(Format)

# These six characters, and not the sign that they would spell.
_BETWEEN_VALUES = "\\u241E"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_XML_HEAD = (
    '<?xml version="1.0" encoding="UTF-8" standalone="no"?>\n'
    '<!DOCTYPE properties SYSTEM "http://java.sun.com/dtd/properties.dtd">\n'
)


def written(fields: dict[str, list[str]], form: Format) -> bytes:
    if form == "json":
        return to_json(fields)
    joined = {name: _BETWEEN_VALUES.join(texts) for name, texts in fields.items()}
    if form == "properties":
        return properties.written(joined).encode(errors="replace")
    entries = (f"<entry key={quoteattr(k)}>{escape(text)}</entry>\n" for k, text in joined.items())
    xml = f"{_XML_HEAD}<properties>\n{''.join(entries)}</properties>\n"
    return _NOT_XML.sub("", xml).encode(errors="replace")


def read(data: bytes, form: Format) -> dict[str, list[str]]:
    from lxml import etree

    if not data.strip():
        return {}
    try:
        if form == "json":
            fields = msgspec.json.decode(decode(data), type=dict[str, object])
            return {name: list(map(text_of, as_list(value))) for name, value in fields.items()}
        if form == "xml":
            root = etree.fromstring(data, etree.XMLParser(**SAFE_PARSING))
            joined = {one.get("key", ""): one.text or "" for one in root.iter("entry")}
        else:
            joined = properties.read(decode(data))
    except (msgspec.DecodeError, etree.XMLSyntaxError, RecursionError) as error:
        raise DocumentError(f"the command's file of fields is not valid {form}: {error}") from None
    return {name: text.split(_BETWEEN_VALUES) for name, text in joined.items()}
