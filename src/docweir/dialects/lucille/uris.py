"""Between Lucille's URIs and docweir's paths, whose keys are never percent-encoded."""

import os
import re
import unicodedata
from pathlib import Path
from urllib.parse import quote, unquote

from docweir.clients.buckets import locate

_AZURE = re.compile(r"https://([a-z0-9]+\.blob\.core\.[a-z0-9.]+)/([^/]+)(.*)", re.I | re.S)
_BUCKET = re.compile(r"(s3|gs)(://.*)", re.I | re.S)
_FILE = re.compile(r"file:(?://(?:localhost)?(?=/))?(?:/(?=[a-z]:/))?(.*)", re.I | re.S)
_LEGAL_IN_A_PATH = "/:@&=+$,;!'()*"


def bucket_url(uri: str) -> str | None:
    """The native URL for a URI of S3, Google Cloud Storage or Azure. None for any other."""
    if found := _AZURE.fullmatch(uri):
        return f"abfss://{found[2]}@{found[1].lower()}{unquote(found[3])}"
    found = _BUCKET.fullmatch(uri)
    return found[1].lower() + unquote(found[2]) if found else None


def file_path(uri: str) -> str | None:
    """The path in a `file:` URI. None for any other."""
    found = _FILE.fullmatch(uri)
    return unquote(found[1], errors="surrogateescape") if found else None


def uri_of_file(path: Path) -> str:
    """As Java's `Path.toUri` spells it, since ids are hashes of this."""
    absolute = Path(os.path.abspath(path)).as_posix().removeprefix("/")
    return f"file:///{quote(os.fsencode(absolute), _LEGAL_IN_A_PATH)}"


def uri_of_object(url: str) -> str:
    """As Java's `URI` spells it, which leaves letters beyond ASCII as they are."""
    place = locate(url)
    assert place is not None
    container, _, host = place.root.partition("://")[2].partition("@")
    key = "".join(c if _is_other(c) else quote(c, _LEGAL_IN_A_PATH) for c in place.key)
    return f"https://{host}/{container}/{key}" if host else f"{place.root}/{key}"


def _is_other(character: str) -> bool:
    kind = unicodedata.category(character)
    return not (character.isascii() or kind == "Cc" or kind.startswith("Z"))
