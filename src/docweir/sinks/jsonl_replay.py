"""Working out which documents stand at the end of a feed that the sink `jsonl` wrote."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO, Literal

import msgspec

from docweir.core.errors import DocweirError, describe
from docweir.core.kinds import Entry
from docweir.core.values import as_text, to_json


class _Line(msgspec.Struct, gc=False):
    action: Literal["add", "update", "delete"]
    id: str
    record_id: Any = ""
    docweir_source: Any = ""


_decode_line = msgspec.json.Decoder(_Line).decode
_decode_fields = msgspec.json.Decoder(dict[str, Any]).decode


def replay(path: Path, prefix: str, log: logging.LoggerAdapter[logging.Logger]) -> Iterator[Entry]:
    """The documents whose `docweir_source` starts with `prefix`, each with its line as `data`."""
    try:
        # With no name, SQLite spills to a temporary file, so memory stays flat.
        with path.open("rb") as feed, closing(sqlite3.connect("", check_same_thread=False)) as db:
            db.execute("CREATE TABLE lines (id BLOB PRIMARY KEY, line BLOB NOT NULL)")
            if unreadable := _apply(feed, db):
                log.warning("%s has lines that are not changes: %d passed over", path, unreadable)
            for (data,) in db.execute("SELECT line FROM lines"):
                line = _decode_line(data)
                source = as_text(line.docweir_source)
                if source.startswith(prefix):
                    yield Entry(line.id, "", as_text(line.record_id), source, data)
    except (OSError, sqlite3.Error) as error:
        raise DocweirError(f"{path} cannot be read back: {describe(error)}") from error


def _apply(feed: BinaryIO, db: sqlite3.Connection) -> int:
    """Keep the line that holds for each id, and count the lines that cannot be read."""
    unreadable = 0
    for raw in feed:
        # The next start cuts a torn last line off.
        if raw.isspace() or not raw.endswith(b"\n"):
            continue
        data = raw.rstrip(b"\r\n")
        try:
            line = _decode_line(data)
            key = line.id.encode()
            if line.action == "add":
                db.execute("REPLACE INTO lines VALUES (?, ?)", (key, data))
            elif line.action == "delete":
                db.execute("DELETE FROM lines WHERE id = ?", (key,))
            elif old := db.execute("SELECT line FROM lines WHERE id = ?", (key,)).fetchone():
                db.execute("UPDATE lines SET line = ? WHERE id = ?", (_updated(old[0], data), key))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            unreadable += 1
    return unreadable


def _updated(old: bytes, update: bytes) -> bytes:
    changes = _decode_fields(update) | {"action": "add"}
    merged = _decode_fields(old) | changes
    removed = {name for name, value in changes.items() if value is None}
    return to_json({name: value for name, value in merged.items() if name not in removed})
