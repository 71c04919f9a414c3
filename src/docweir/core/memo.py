"""The memo: costly results by the hash of their input, in one file that all workers share."""

import logging
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from docweir.core.database import is_damage, open_database, transaction

log = logging.getLogger("docweir")

FILE_NAME = "memo.db"

_APPLICATION_ID = int.from_bytes(b"dwmo")
_FORMAT = 1
# `used` stands apart from the results, so that touching one does not rewrite it.
_SCHEMA = """
CREATE TABLE entries (key INTEGER PRIMARY KEY, input BLOB NOT NULL UNIQUE, used REAL NOT NULL);
CREATE INDEX entries_by_use ON entries (used);
CREATE TABLE results (key INTEGER PRIMARY KEY, result BLOB NOT NULL);
"""
_LARGEST_SHARE = 0.25


def _open(file: Path, *, create: bool) -> sqlite3.Connection:
    return open_database(
        file,
        what="memo",
        application_id=_APPLICATION_ID,
        version=_FORMAT,
        schema=_SCHEMA,
        create=create,
    )


def prepare(state_folder: Path) -> None:
    """Make the file before the workers race to. A damaged one holds nothing that cannot be had
    again, so it is replaced."""
    file = state_folder / FILE_NAME
    mark = file.with_suffix(".damaged")
    with Memo(state_folder, 1).faults_aside(), closing(_open(file, create=True)):
        pass
    if mark.exists():
        for path in (file, Path(f"{file}-wal"), Path(f"{file}-shm"), mark):
            path.unlink(missing_ok=True)
        with suppress(sqlite3.Error):
            _open(file, create=True).close()


class Memo:
    """A fault in the memo never fails a document: the result is worked out instead."""

    def __init__(self, state_folder: Path, size: int, *, read_only: bool = False) -> None:
        self.read_only = read_only
        self.misses: Counter[str] = Counter()
        """By stage."""
        self._file = state_folder / FILE_NAME
        self._size = size
        self._usable = size > 0 and (self._file.exists() or not read_only)
        self._began = time.time()
        self._db: sqlite3.Connection | None = None

    def close(self) -> None:
        if self._db is not None:
            self._db.close()

    def get(self, input_hash: bytes) -> bytes | None:
        return self.get_many([input_hash])[0]

    def get_many(self, input_hashes: list[bytes]) -> list[bytes | None]:
        return list(map(self._read, input_hashes))

    def _read(self, input_hash: bytes) -> bytes | None:
        if self._usable:
            with self.faults_aside():
                db = self._connection()
                query = (
                    "SELECT key, used, result FROM entries JOIN results USING (key) WHERE input = ?"
                )
                for key, used, result in db.execute(query, (input_hash,)).fetchall():
                    if used < self._began and not self.read_only:
                        db.execute("UPDATE entries SET used = ? WHERE key = ?", (time.time(), key))
                    return bytes(result)
        return None

    def put(self, results: dict[bytes, bytes]) -> None:
        if self.read_only or not (self._usable and results):
            return
        with self.faults_aside(), transaction(db := self._connection()):
            for input_hash, result in results.items():
                if len(result) <= self._size * _LARGEST_SHARE:
                    self._insert(db, input_hash, result)

    def _insert(self, db: sqlite3.Connection, input_hash: bytes, result: bytes) -> None:
        while _bytes_in_use(db) + len(result) > self._size:
            oldest = db.execute("SELECT key FROM entries ORDER BY used LIMIT 4").fetchall()
            if not oldest:
                return
            db.executemany("DELETE FROM entries WHERE key = ?", oldest)
            db.executemany("DELETE FROM results WHERE key = ?", oldest)
        query = "INSERT OR IGNORE INTO entries (input, used) VALUES (?, ?)"
        if (added := db.execute(query, (input_hash, time.time()))).rowcount:
            db.execute("INSERT INTO results VALUES (?, ?)", (added.lastrowid, result))

    def _connection(self) -> sqlite3.Connection:
        if self._db is None:
            self._db = _open(self._file, create=not self.read_only)
            # A result lost in a power cut is only worked out again.
            self._db.execute("PRAGMA synchronous = NORMAL")
            self._db.execute("PRAGMA cache_size = -4096")
        return self._db

    @contextmanager
    def faults_aside(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            self._usable = False
            log.warning("the memo %s is not used: %s", self._file, error)
            if is_damage(error) and not self.read_only:
                with suppress(OSError):
                    self._file.with_suffix(".damaged").touch()


def _bytes_in_use(db: sqlite3.Connection) -> int:
    pages, free, page_size = (
        db.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * page_size)
