"""What Lucille's `state` keeps and the ledger does not: when a file was last published, and for
how many runs it has been missing. Whether the index has it is the ledger's to say."""

import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from docweir.core.database import open_database, plain_errors, transaction

_WHAT = "state of files"
_APPLICATION_ID = 0x4457_4C46
_SCHEMA = """
CREATE TABLE files (
    id TEXT PRIMARY KEY,
    uri TEXT,  -- NULL until the file has been published
    archive TEXT,  -- for an entry, the id of its file
    version TEXT,
    published REAL NOT NULL DEFAULT 0,
    counted_in TEXT NOT NULL,  -- the last run that has found or missed it
    missed INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE INDEX entries ON files (archive) WHERE archive NOTNULL
"""


class Publication(NamedTuple):
    version: str | None
    time: float


class Expired(NamedTuple):
    id: str
    uri: str | None
    published: float


class FileState:
    """Use it within `changing`. With `read_only` it works on a copy."""

    def __init__(self, path: Path, run_id: str, *, read_only: bool) -> None:
        self._path, self._run = path, run_id
        with self._plain_errors():
            self._db = self._copy() if read_only else self._open(create=True)

    def _open(self, *, create: bool) -> sqlite3.Connection:
        return open_database(
            self._path,
            what=_WHAT,
            application_id=_APPLICATION_ID,
            version=1,
            schema=_SCHEMA,
            create=create,
        )

    def _copy(self) -> sqlite3.Connection:
        copy = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        if self._path.exists():
            with closing(self._open(create=False)) as original:
                original.backup(copy)
        else:
            copy.executescript(_SCHEMA)
        return copy

    def _plain_errors(self) -> AbstractContextManager[None]:
        way_back = "Remove it. The files that have vanished by then get no tombstones."
        return plain_errors(self._path, _WHAT, way_back)

    @contextmanager
    def changing(self) -> Iterator[None]:
        with self._plain_errors(), transaction(self._db):
            yield

    def close(self) -> None:
        self._db.close()

    def knows(self, file_id: str) -> bool:
        return self.last_publication(file_id) is not None

    def last_publication(self, file_id: str) -> Publication | None:
        query = "SELECT version, published FROM files WHERE id = ?"
        row = self._db.execute(query, (file_id,)).fetchone()
        return Publication(*row) if row else None

    def encounter(self, file_id: str) -> None:
        """The file is there, and so are the entries that it had when it was last published."""
        values = {"id": file_id, "run": self._run}
        self._db.execute(
            "UPDATE files SET counted_in = :run, missed = 0"
            " WHERE archive = :id AND missed <= (SELECT missed FROM files WHERE id = :id)",
            values,
        )
        self._db.execute(
            "INSERT INTO files (id, counted_in) VALUES (:id, :run)"
            " ON CONFLICT DO UPDATE SET counted_in = :run, missed = 0",
            values,
        )

    def publish(self, file_id: str, uri: str, version: str | None, entries: Iterable[str]) -> None:
        """`entries` are URIs."""
        now = time.time()
        rows = [(file_id + entry.removeprefix(uri), entry, file_id) for entry in entries]
        self._db.executemany(
            "INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, 0)",
            [(*row, version, now, self._run) for row in [(file_id, uri, None), *rows]],
        )

    def count_misses(self, unseen_places: Iterable[str]) -> None:
        """After a complete listing. `unseen_places` are what the ids in its gaps start with."""
        self._db.executemany(
            "UPDATE files SET counted_in = :run WHERE id >= :start AND id < :start || x'f5'",
            [{"run": self._run, "start": start} for start in unseen_places],
        )
        query = "UPDATE files SET missed = missed + 1, counted_in = :run WHERE counted_in != :run"
        self._db.execute(query, {"run": self._run})

    def expired(self, after_runs: int) -> list[Expired]:
        query = "SELECT id, uri, published FROM files WHERE missed >= ?"
        return [Expired(*row) for row in self._db.execute(query, (after_runs,))]

    def forget(self, file_ids: Iterable[str], *, with_entries: bool = False) -> None:
        query = "DELETE FROM files WHERE id = :id" + " OR archive = :id" * with_entries
        self._db.executemany(query, ({"id": file_id} for file_id in file_ids))
