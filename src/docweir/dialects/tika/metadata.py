"""A file's properties under Tika's names."""

from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from typing import Any

from docweir.core.blob import Blob
from docweir.core.charset import codec_of
from docweir.core.document import Document
from docweir.core.errors import DocumentError
from docweir.core.values import as_list
from docweir.formats.html import decode_page, load_page
from docweir.formats.metadata import common_fields
from docweir.formats.ooxml.package import local_name, open_package

Properties = Iterator[tuple[str, Any]]

_OF_COMMON_FIELDS = {
    "title": "dc:title",
    "author": "dc:creator",
    "subject": "dc:subject",
    "description": "dc:description",
    "language": "dc:language",
    "created": "dcterms:created",
    "pages": "xmpTPg:NPages",
    "width": "tiff:ImageWidth",
    "height": "tiff:ImageLength",
    "camera_model": "tiff:Model",
    "latitude": "geo:lat",
    "longitude": "geo:long",
    "to": "Message-To",
    "cc": "Message-Cc",
    "bcc": "Message-Bcc",
}
_OF_META_TAGS = {
    "author": ("dc:creator",),
    "description": ("dc:description",),
    "keywords": ("dc:subject", "meta:keyword"),
}
_OF_CORE_PROPERTIES = {
    "modified": ("dcterms:modified",),
    "description": ("dc:description",),
    "lastModifiedBy": ("meta:last-author",),
    "revision": ("cp:revision",),
    "category": ("cp:category",),
    "keywords": ("dc:subject", "meta:keyword"),
}
_OF_COUNTS = {
    "Pages": "meta:page-count",
    "Words": "meta:word-count",
    "Characters": "meta:character-count",
    "Paragraphs": "meta:paragraph-count",
    "Lines": "meta:line-count",
    "Slides": "meta:slide-count",
}
_OF_PDF_INFO = {
    "Title": ("pdf:docinfo:title",),
    "Author": ("pdf:docinfo:creator",),
    "Subject": ("pdf:docinfo:subject",),
    "Keywords": ("pdf:docinfo:keywords", "dc:subject", "meta:keyword"),
    "Creator": ("xmp:CreatorTool", "pdf:docinfo:creator_tool"),
    "Producer": ("pdf:producer", "pdf:docinfo:producer"),
}
_JAVA_CHARSETS = {"cp932": "Shift_JIS", "utf-8-sig": "UTF-8"}
_OWN_MAIL_HEADERS = ("from", "to", "cc", "bcc", "subject", "date")


def charset_of(blob: Blob) -> str:
    """Java's name for it."""
    codec = codec_of(blob.read(1 << 20))
    name = codec.upper().replace("_", "-").replace("ISO8859", "ISO-8859")
    return _JAVA_CHARSETS.get(codec) or name.replace("CP125", "windows-125")


def properties(parsed: Document, parser: str | None) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name, values in _properties(parsed, parser):
        for text in map(_text, as_list(values)):
            if text and text not in found.setdefault(name, []):
                found[name].append(text)
    return found


def _text(value: Any) -> str:
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    return "" if value is None else str(value)


def _properties(parsed: Document, parser: str | None) -> Properties:
    assert parsed.blob is not None
    content_type = parsed["content_type"]
    if parser in ("text", "markdown", "html"):
        yield "Content-Encoding", (charset := charset_of(parsed.blob))
        content_type += f"; charset={charset}"
    yield "Content-Type", content_type
    yield "X-TIKA:Parsed-By", f"docweir.{parser or 'none'}"
    if parser == "html":
        yield from _of_page(parsed)
        return
    if parser not in (None, "markdown"):
        common = {name: parsed.get(own) for own, name in _OF_COMMON_FIELDS.items()}
        # A mail's creator is its sender with the address, not the bare name beside it.
        common["dc:creator"] = parsed.get("from") or common["dc:creator"]
        yield from common.items()
    if parser in ("docx", "xlsx", "pptx"):
        # One that is encrypted gives only what `parse` has found.
        with suppress(DocumentError):
            yield from _of_package(parsed.blob)
    elif parser == "pdf":
        yield from _of_pdf(parsed.blob)
    elif parser in ("eml", "msg"):
        yield from _of_mail(parsed, has_headers=parser == "eml")
    else:
        yield "meta:keyword", parsed.get("keywords")


def _of_page(parsed: Document) -> Properties:
    assert parsed.blob is not None
    page = load_page(decode_page(parsed, parsed.blob.read()))
    title = page.css_first("title:not(svg title)")
    yield "dc:title", title and title.text().strip()
    yield "Content-Language", page.root and page.root.attributes.get("lang")
    for node in page.css("meta[content]"):
        given = node.attributes
        name = given.get("name") or given.get("property") or given.get("http-equiv")
        if name and name.lower() != "content-type":
            for one in (name, *_OF_META_TAGS.get(name.lower(), ())):
                yield one, given["content"]


def _of_package(blob: Blob) -> Properties:
    with open_package(blob, "Office file") as package:
        for part in package.related("", "core-properties"):
            for element in package.tree(part):
                names = _OF_CORE_PROPERTIES.get(local_name(element), ())
                yield from ((name, element.text) for name in names)
        for part in package.related("", "extended-properties"):
            for element in package.tree(part):
                if not len(element) and (name := local_name(element)):
                    yield _OF_COUNTS.get(name, f"extended-properties:{name}"), element.text


def _of_pdf(blob: Blob) -> Properties:
    import pypdfium2

    with suppress(pypdfium2.PdfiumError), blob.open() as stream:  # it needs a password
        with closing(pypdfium2.PdfDocument(stream)) as pdf:
            info, version = pdf.get_metadata_dict(), f"{(pdf.get_version() or 0) / 10:.1f}"
        yield from ((name, info.get(key)) for key, names in _OF_PDF_INFO.items() for name in names)
        yield "dc:format", f"application/pdf; version={version}"
        yield "pdf:PDFVersion", version
        yield "pdf:docinfo:created", _pdf_moment(info.get("CreationDate"))
        for name in ("dcterms:modified", "pdf:docinfo:modified"):
            yield name, _pdf_moment(info.get("ModDate"))


def _pdf_moment(written: str | None) -> Any:
    from docweir.parsers.pdf_fields import iso_date

    return common_fields(created=iso_date(written or "")).get("created")


def _of_mail(parsed: Document, *, has_headers: bool) -> Properties:
    from email import parser, policy, utils

    assert parsed.blob is not None
    sender = parsed.get("from")
    name, address = utils.parseaddr(sender or "")
    yield "dc:title", parsed.get("subject")
    yield from (("Message-From", sender), ("Message:From-Name", name))
    yield "Message:From-Email", address
    if has_headers:
        headers = parser.BytesHeaderParser(policy=policy.compat32)
        for header, value in headers.parsebytes(parsed.blob.read(1 << 18)).items():
            if header.lower() not in _OWN_MAIL_HEADERS:
                yield f"Message:Raw-Header:{header}", " ".join(str(value).split())
