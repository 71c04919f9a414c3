"""What earlier crawls have seen. The ledger, not this, says what the index holds."""

import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from docweir.core.database import is_damage, open_database
from docweir.core.errors import DocweirError, describe
from docweir.sources.web.visits import Page

_APPLICATION_ID = int.from_bytes(b"dwwb")
_SCHEMA = """
    CREATE TABLE urls (url TEXT PRIMARY KEY, page BLOB);  -- with no page, it has only ever failed
    CREATE TABLE marks (name TEXT PRIMARY KEY)
"""

CRAWLED = "crawled"
"""A crawl has run to its end."""
PARTIAL = "partial"
"""The index may hold pages that are not known here."""


class Cache:
    """Never raises: without its file it goes on empty, and marked as partial."""

    def __init__(self, path: Path | None, warn: Callable[[str], None], *, read_only: bool) -> None:
        self._path, self._warn, self._read_only = path, warn, read_only
        self._db: sqlite3.Connection | None = None
        self._marks: set[str] = set()
        if read_only and not (path and path.exists()):
            self._path = None
        self._marks |= {name for (name,) in self._run("SELECT name FROM marks")}

    def has(self, mark: str) -> bool:
        return mark in self._marks

    def mark(self, mark: str) -> None:
        if mark not in self._marks:
            self._marks.add(mark)
            self._write("REPLACE INTO marks VALUES (?)", mark)

    def unmark(self, mark: str) -> None:
        self._marks.discard(mark)
        self._write("DELETE FROM marks WHERE name = ?", mark)

    def page(self, url: str) -> Page | None:
        for (data,) in self._run("SELECT page FROM urls WHERE url = ? AND page NOTNULL", url):
            try:
                return msgspec.msgpack.decode(data, type=Page)
            except (msgspec.DecodeError, TypeError, UnicodeError):
                return Page("", is_html=True)
        return None

    def has_only_failed(self, url: str) -> bool:
        return bool(self._run("SELECT 1 FROM urls WHERE url = ? AND page ISNULL", url))

    def urls(self) -> Iterator[tuple[str, bool]]:
        """Each with whether it has been a page, or has led to one."""
        last = ""
        query = "SELECT url, page NOTNULL FROM urls WHERE url > ? ORDER BY url LIMIT 500"
        while rows := self._run(query, last):
            yield from rows
            last = rows[-1][0]

    def keep(self, url: str, page: Page) -> None:
        self._write("REPLACE INTO urls VALUES (?, ?)", url, msgspec.msgpack.encode(page))

    def keep_redirect(self, url: str, target: str) -> None:
        self.keep(url, Page("", is_html=True, moved_to=target))

    def keep_failure(self, url: str) -> None:
        self._write("INSERT OR IGNORE INTO urls VALUES (?, NULL)", url)

    def forget(self, url: str) -> None:
        self._write("DELETE FROM urls WHERE url = ?", url)

    def close(self) -> None:
        if self._db:
            self._db.close()
            self._db = None

    def _write(self, statement: str, *values: object) -> None:
        if not self._read_only:
            self._run(statement, *values)

    def _run(self, statement: str, *values: object) -> list[Any]:
        if not self._path:
            return []
        try:
            self._db = self._db or self._open(self._path)
            return self._db.execute(statement, values).fetchall()
        except (sqlite3.Error, DocweirError) as error:
            self._start_anew(self._path, error)
            return []

    def _open(self, path: Path) -> sqlite3.Connection:
        db = open_database(
            path,
            what="cache of pages",
            application_id=_APPLICATION_ID,
            version=1,
            schema=_SCHEMA,
            create=not self._read_only,
        )
        # Each page is committed before it is listed, which only has to outlast the process.
        db.execute("PRAGMA synchronous = NORMAL")
        return db

    def _start_anew(self, path: Path, error: Exception) -> None:
        self._warn(f"{path} cannot be used, so all pages are downloaded: {describe(error)}")
        self.close()
        self._path, self._marks = None, {PARTIAL}
        if is_damage(error) and not self._read_only:
            try:
                for ending in ("-wal", "-shm", ""):
                    Path(f"{path}{ending}").unlink(missing_ok=True)
                self._db = self._open(path)
                self._db.execute("INSERT INTO marks VALUES (?)", (PARTIAL,))
                self._path = path
            except (OSError, sqlite3.Error, DocweirError):
                self.close()
