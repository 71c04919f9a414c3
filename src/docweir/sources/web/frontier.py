"""The URLs of one crawl and what became of each, in a file that has no name."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from docweir.sources.web.addresses import site_of

START = -1
"""The depth of a start URL and of where it redirects to. A sitemap's pages have 0."""
UNLINKED = 1 << 62
"""The depth of a page that only an earlier crawl has reached."""

State = Literal["waiting", "taken", "page", "copy", "moved", "gone", "passed", "failed", "unlinked"]
"""A `copy` names another URL as its canonical one. What is `passed` over gives no record."""

_SCHEMA = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE nodes (
        url TEXT UNIQUE, depth INTEGER, hops INTEGER, state TEXT, detail TEXT DEFAULT '',
        target TEXT, for_good INTEGER, was_page INTEGER, is_login INTEGER, text_hash TEXT,
        led_elsewhere INTEGER, turn INTEGER
    );
    CREATE INDEX queue ON nodes (depth, turn) WHERE state = 'waiting';
    CREATE INDEX by_target ON nodes (target) WHERE target NOTNULL;
    CREATE TABLE bodies (url TEXT PRIMARY KEY, data BLOB);
    BEGIN;
"""


class Node(NamedTuple):
    url: str
    depth: int
    hops: int
    """How many redirects and canonical links in a row have led to it."""
    state: State
    detail: str = ""
    """Why it gives no record, or the version of a copy."""
    target: str | None = None
    for_good: bool = False
    was_page: bool = False
    is_login: bool = False
    text_hash: str = ""
    led_elsewhere: bool = False
    """It has redirected to another place before, whose pages may be in the index."""


_NODES = f"SELECT {', '.join(Node._fields)} FROM nodes"


class Frontier:
    def __init__(self) -> None:
        self._db = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        self._db.executescript(_SCHEMA)
        self._turns: Counter[str] = Counter()

    def add(self, url: str, depth: int, hops: int = 0) -> None:
        """Sites take turns, so that the delay of one does not hold up the others."""
        site = site_of(url)
        self._turns[site] += self._db.execute(
            "INSERT INTO nodes (url, depth, hops, state, turn) VALUES (?, ?, ?, 'waiting', ?)"
            " ON CONFLICT (url) DO UPDATE SET depth = excluded.depth"
            " WHERE state = 'waiting' AND depth > excluded.depth",
            (url, depth, hops, self._turns[site]),
        ).rowcount

    def next(self) -> Node | None:
        query = f"{_NODES} WHERE state = 'waiting' ORDER BY depth, turn, rowid LIMIT 1"
        return next(map(Node._make, self._db.execute(query)), None)

    def find(self, url: str) -> Node | None:
        return next(map(Node._make, self._db.execute(f"{_NODES} WHERE url = ?", (url,))), None)

    def put(self, node: Node) -> None:
        marks = ", ".join("?" * len(node))
        self._db.execute(f"REPLACE INTO nodes ({', '.join(Node._fields)}) VALUES ({marks})", node)

    def all(self, state: State) -> Iterator[Node]:
        """They may be changed meanwhile."""
        last = ""
        query = f"{_NODES} WHERE url > ? AND state = ? ORDER BY url LIMIT 500"
        while rows := self._db.execute(query, (last, state)).fetchall():
            yield from map(Node._make, rows)
            last = rows[-1][0]

    def texts_naming(self, canonical: str) -> int:
        query = "SELECT count(DISTINCT text_hash) FROM nodes WHERE target = ? AND text_hash != ''"
        return int(self._db.execute(query, (canonical,)).fetchone()[0])

    def put_body(self, url: str, data: bytes | None) -> None:
        self._db.execute("REPLACE INTO bodies VALUES (?, ?)", (url, data))

    def body(self, url: str) -> bytes | None:
        query = "SELECT data FROM bodies WHERE url = ?"
        data: bytes | None = self._db.execute(query, (url,)).fetchone()[0]
        return data

    def close(self) -> None:
        self._db.close()
