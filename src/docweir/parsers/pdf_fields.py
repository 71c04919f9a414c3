"""A PDF's title, author and dates."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

import pypdfium2.raw as api

from docweir.formats.description import descriptive_fields
from docweir.formats.metadata import common_fields
from docweir.formats.xmp import read_xmp
from docweir.parsers.pdf_calls import string

_KEYS = {
    "title": b"Title",
    "author": b"Author",
    "description": b"Subject",
    "keywords": b"Keywords",
    "created": b"CreationDate",
}
_DATE = re.compile(
    r"\s*(?:D:)?(\d{4})(?![-/])(\d\d)?(\d\d)?(\d\d)?(\d\d)?(\d\d)?(?:([+-]\d\d)[':]?(\d\d)?)?"
)
_OLD_DATE_FORMS = ("%a %b %d %H:%M:%S %Y", "%A, %B %d, %Y %I:%M:%S %p", "%m/%d/%Y %H:%M:%S")
_PDF_NAMESPACES = (b"ns.adobe.com/pdf/1.3/", b"aiim.org/pdf", b">application/pdf<")
_LONGEST_PACKET = 1 << 22


def pdf_fields(pdf: Any, data: bytes) -> dict[str, Any]:
    """From its properties, or else from the XMP in `data`, which is all or part of the file."""
    stated = {name: string(api.FPDF_GetMetaText, pdf, key).strip() for name, key in _KEYS.items()}
    stated["created"] = iso_date(stated["created"])
    if not (stated["title"] and stated["author"] and stated["created"]):
        xmp = _own_xmp(data, string(api.FPDF_GetMetaText, pdf, b"Producer"))
        stated = {name: value or xmp.get(name, "") for name, value in stated.items()}
    return common_fields(
        title=stated["title"],
        author=stated["author"],
        subject=stated["description"],
        created=stated["created"],
        pages=api.FPDF_GetPageCount(pdf),
    ) | descriptive_fields(keywords=[stated["keywords"]])


def iso_date(text: str) -> str:
    """Empty if the text is no date."""
    if date := _DATE.match(text):
        year, month, day, hour, minute, second, zone, zone_minutes = date.groups()
        text = (
            f"{year}-{month or '01'}-{day or '01'}T{hour or '00'}:{minute or '00'}:{second or '00'}"
            f"{zone or '+00'}:{zone_minutes or '00'}"
        )
    elif text:
        for form in _OLD_DATE_FORMS:
            with suppress(ValueError):
                return datetime.strptime(text, form).isoformat()
    text = text.removeprefix("D:")
    return text if common_fields(created=text) else ""


def _own_xmp(data: bytes, producer: str) -> dict[str, str]:
    """PDFium has no call for XMP, but it is meant to be found in a file's bytes."""
    # Pictures, fonts and placed drawings bring packets of their own.
    mark = max(re.findall(r"[A-Za-z0-9 .]*", producer), key=len).strip().encode()
    for packet in _packets_backwards(data):
        if mark in packet and any(name in packet for name in _PDF_NAMESPACES):
            return read_xmp(b"<packet>%b</packet>" % packet)
    return {}


def _packets_backwards(data: bytes) -> Iterator[bytes]:
    """An edit is added at the end of the file, so the newest comes first."""
    limit = len(data)
    while (start := data.rfind(b"<rdf:RDF", 0, limit)) >= 0:
        end = data.find(b"</rdf:RDF>", start, min(limit, start + _LONGEST_PACKET))
        if end >= 0:
            yield data[start:end] + b"</rdf:RDF>"
        limit = start
