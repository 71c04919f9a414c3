"""Which built-in parser reads which content type."""

from docweir.core import sniff

_IMAGES = ("png", "jpeg", "gif", "tiff", "webp", "bmp", "avif", "jp2")
_ARCHIVES = ("zip", "x-tar", "gzip", "x-bzip2", "x-xz")
_OPEN_DOCUMENT = "application/vnd.oasis.opendocument."

_BUILT_IN = {
    sniff.PDF: "pdf",
    **dict.fromkeys(sniff.WORD.values(), "docx"),
    **dict.fromkeys(sniff.EXCEL.values(), "xlsx"),
    **dict.fromkeys(sniff.POWERPOINT.values(), "pptx"),
    # Only the password shows which of the three it is, and this parser takes them all.
    sniff.ENCRYPTED_OFFICE: "docx",
    "application/msword": "doc",
    "application/vnd.ms-excel": "xls",
    "application/vnd.ms-excel.sheet.binary.macroenabled.12": "xlsb",
    "application/vnd.ms-powerpoint": "ppt",
    "application/rtf": "rtf",
    "text/rtf": "rtf",
    "application/epub+zip": "epub",
    "message/rfc822": "eml",
    "multipart/related": "eml",
    "application/mbox": "mbox",
    "application/vnd.ms-outlook": "msg",
    "application/vnd.ms-tnef": "msg",
    **{f"image/{kind}": "image" for kind in _IMAGES},
    **{f"application/{kind}": "archive" for kind in _ARCHIVES},
    "text/html": "html",
    "application/xhtml+xml": "html",
    "text/markdown": "markdown",
    "application/xml": "xml",
    "text/xml": "xml",
    "image/svg+xml": "xml",
    "application/json": "text",
    "application/x-ndjson": "text",
    "application/yaml": "text",
}

CONTAINERS = ("archive", "mbox")
"""The parsers of files that are nothing but their members, and are read as streams."""


def built_in_parser(content_type: str) -> str | None:
    if content_type.startswith(_OPEN_DOCUMENT):
        return "odf"
    if content_type in _BUILT_IN:
        return _BUILT_IN[content_type]
    if content_type.endswith("+xml"):
        return "xml"
    return "text" if content_type.startswith("text/") else None


def can_be_scanned(content_type: str) -> bool:
    return content_type == sniff.PDF or content_type.startswith("image/")
