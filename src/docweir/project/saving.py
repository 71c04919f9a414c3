"""Writing each document's text and fields into a folder."""

import hashlib
import re
from pathlib import Path

from docweir.core.document import Document
from docweir.core.values import to_json

_MOST_NAME_BYTES = 200


class DocumentFolder:
    """A document becomes NAME.txt and NAME.json, where NAME is made of its id."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._taken: set[str] = set()

    def save(self, doc: Document) -> None:
        flat = doc.to_dict()
        flat.pop("content" if doc._content else "text", None)
        metadata, name = to_json(flat), self._name(doc.id)
        (self._folder / f"{name}.txt").write_bytes(doc.body.encode(errors="replace"))
        (self._folder / f"{name}.json").write_bytes(metadata + b"\n")

    def _name(self, doc_id: str) -> str:
        whole = re.sub(r"[^\w.!#-]+", "_", doc_id).lstrip("._").encode(errors="replace")
        name = whole[:_MOST_NAME_BYTES].decode(errors="ignore")
        # Some file systems do not tell capitals from small letters.
        while not name or name.casefold() in self._taken:
            mark = hashlib.sha256(f"{doc_id}{name}".encode(errors="replace")).hexdigest()[:8]
            name = f"{whole[:_MOST_NAME_BYTES].decode(errors='ignore')}~{mark}"
        self._taken.add(name.casefold())
        return name
