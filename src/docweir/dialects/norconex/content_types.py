"""The type of a document's content, and its family."""

import re

from docweir.core import sniff
from docweir.core.blob import Blob

_EXTENSION = re.compile(r".*(\.[A-Za-z0-9]+)", re.DOTALL)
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
    return sniff.content_type(blob, f"content{extension[1]}" if extension else "content")


def family_of(content_type: str) -> str:
    return next(
        (name for name, mark in _FAMILIES.items() if re.search(mark, content_type)), "other"
    )


def is_text(content_type: str) -> bool:
    return content_type.startswith("text/") or content_type.endswith(("xml", "json", "yaml"))
