"""The type of a document's content, and its family."""

import re

from docweir.core import sniff
from docweir.core.blob import Blob

_EXTENSION = re.compile(r".*(\.[A-Za-z0-9]+)", re.DOTALL)
# Tika's marks of HTML, which weigh more than any extension.
_HTML = re.compile(
    rb"(?i:<(?:html|head|body|title|div|h[123])[ >])"
    rb"|.{0,64}<(?:(?i:!doctype html)|head|HEAD|title|TITLE|HTML)|.{0,128}<html",
    re.DOTALL,
)
_XML_DECLARATION = re.compile(rb"(?:\xef\xbb\xbf)?\s*<\?xml")
_PROLOGUE = rb"(?:\xef\xbb\xbf)?(?:\s|<\?.*?\?>|<!--.*?-->)*+"
_FEEDS = {
    "application/rss+xml": re.compile(_PROLOGUE + rb"<rss[\s/>]", re.DOTALL),
    "application/atom+xml": re.compile(_PROLOGUE + rb"<feed\s[^>]*w3\.org/2005/Atom", re.DOTALL),
}
# The first that is found within a type gives its family.
_FAMILIES = {
    "html": "text/html|xhtml",
    "pdf": "/pdf$",
    "vector": "svg|postscript|opendocument.graphics",
    "spreadsheet": "spreadsheet|ms-excel|/csv$|tab-separated",
    "presentation": "presentation|ms-powerpoint",
    "wordprocessor": "wordprocessing|msword|ms-word|/rtf$|opendocument.text|wordperfect",
    "email": "^message/|ms-outlook|/mbox$",
    "archive": r"/(x-)?(g?zip|tar|bzip2|xz|7z-compressed|rar-compressed)$|vnd\.rar|java-archive",
    "sourcecode": "json$|javascript",
    "xml": "[/+]xml$",
    "css": "^text/css$",
    "calendar": "^text/calendar$",
    "script": "/x-(sh|csh|shellscript)$",
    "image": "^image/",
    "audio": "^audio/",
    "video": "^video/",
    "text": "^text/",
}


def detected(blob: Blob, reference: str) -> str:
    """By the bytes, and by the last extension that stands anywhere in the reference."""
    extension = _EXTENSION.match(reference)
    name = f"content{extension[1]}" if extension else "content"
    return as_by_tika(blob, sniff.content_type(blob, name))


def as_by_tika(blob: Blob, found: str) -> str:
    """Tika gives a name less weight than docweir, which has found this type."""
    head = blob.read(1024)
    if head and not is_text(found) and not found.startswith(("message/", "application/mbox")):
        # Text is never taken for the binary format that its name promises.
        unnamed = sniff.content_type(blob, "content")
        found = unnamed if is_text(unnamed) else found
    for feed, root in _FEEDS.items():
        if root.match(head):
            return feed
    is_open = is_text(found) and not found.endswith("+xml") and not _XML_DECLARATION.match(head)
    return "text/html" if is_open and _HTML.match(head) else found


def family_of(content_type: str) -> str:
    return next(
        (name for name, mark in _FAMILIES.items() if re.search(mark, content_type)), "other"
    )


def is_text(content_type: str) -> bool:
    return content_type.startswith("text/") or content_type.endswith(("xml", "json", "yaml"))
