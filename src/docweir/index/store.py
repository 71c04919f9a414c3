"""The file of the embedded index: its layout, writing to it, and reading it out."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from docweir.core.bulk_insert import insert
from docweir.core.database import open_database, plain_errors, transaction
from docweir.core.errors import DocumentError, DocweirError
from docweir.core.kinds import Entry
from docweir.index import vector_table
from docweir.index.content import columns_and_shape, document_json, names_in, patched

_APPLICATION_ID = int.from_bytes(b"dwix")
_FORMAT = 2

# `key` ties a document's rows together; more about a document goes in a new table with that key.
# `documents` is narrow so that listing and grouping by record never read the contents.
# Ids and names are UTF-8 in blobs, because SQLite leaves text with a NUL in it undefined.
# The last statement is tuning, not format: a batch is flushed once, and merges are few.
_SCHEMA = f"""
CREATE TABLE sources (
    key INTEGER PRIMARY KEY,
    name BLOB NOT NULL UNIQUE,
    documents INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE documents (
    key INTEGER PRIMARY KEY,
    id BLOB NOT NULL UNIQUE,
    source INTEGER NOT NULL,
    record_id BLOB NOT NULL
);
CREATE INDEX documents_by_record ON documents (record_id, source);
CREATE TABLE contents (key INTEGER PRIMARY KEY, content BLOB NOT NULL);
{vector_table.SCHEMA};
CREATE TABLE fields (name BLOB PRIMARY KEY, documents INTEGER NOT NULL) WITHOUT ROWID;
CREATE VIRTUAL TABLE words USING fts5 (title, name, text, other, content = '', tokenize = ascii);
INSERT INTO words (words, rank)
    VALUES ('hashsize', 33554432), ('automerge', 64), ('crisismerge', 128);
"""

# From here a batch's words go in with one statement, during which Python's other threads can run.
# FTS5 would flush its buffer after each of several.
_WAITING_ROOM = """
PRAGMA temp_store = MEMORY;
CREATE TEMP TABLE new_words (key INTEGER PRIMARY KEY, title, name, text, other);
"""

PAGE_SIZE = 16 * 1024
_PAGES_BETWEEN_CHECKPOINTS = 4096
_IDS_PER_STATEMENT = 500
_WAY_BACK = "Delete the file, and `docweir run` builds it again."


def _open(file: Path, *, create: bool) -> sqlite3.Connection:
    return open_database(
        file,
        what="index",
        application_id=_APPLICATION_ID,
        version=_FORMAT,
        schema=_SCHEMA,
        create=create,
        page_size=PAGE_SIZE,
    )


@contextmanager
def explained(file: Path) -> Iterator[None]:
    try:
        with plain_errors(file, "index", _WAY_BACK):
            yield
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        # SQLite has no checksums, so damage inside a value shows only when that is decoded.
        raise DocweirError(f"the index {file} is damaged ({error}). {_WAY_BACK}") from error


def _blob(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _text(blob: bytes) -> str:
    return blob.decode(errors="surrogatepass")


_ENTRIES = """
SELECT id, record_id, name, content
FROM documents JOIN contents USING (key) JOIN sources ON sources.key = source
"""


def _entry(doc_id: bytes, record_id: bytes, source: bytes, content: bytes) -> Entry:
    return Entry(_text(doc_id), "", _text(record_id), _text(source), content)


def _any_has_a_vector(shapes: Iterable[bytes]) -> bool:
    return any(b'"vector"' in shape for shape in set(shapes))


class Store:
    """The writing side. Each change is one durable transaction, and may be repeated."""

    def __init__(self, file: Path, *, read_only: bool = False) -> None:
        self._file = file
        with explained(file):
            self._db = _open(file, create=not read_only)
            self._db.execute(f"PRAGMA wal_autocheckpoint = {_PAGES_BETWEEN_CHECKPOINTS}")
            if not (read_only or vector_table.exists(self._db)):
                self._leave_format_1()
            if not read_only:
                self._db.executescript(_WAITING_ROOM)

    def _leave_format_1(self) -> None:
        """It lacks only the table of vectors. A docweir that knows none must not write here."""
        try:
            with transaction(self._db):
                vector_table.create(self._db, fill="vector" in field_names(self._db))
                self._db.execute(f"PRAGMA user_version = {_FORMAT}")
        except BaseException:
            self._db.close()
            raise

    def close(self) -> None:
        with explained(self._file):
            self._db.close()

    def count(self, source: str) -> int:
        with explained(self._file):
            query = "SELECT coalesce(sum(documents), 0) FROM sources WHERE name = ?"
            return int(self._db.execute(query, (_blob(source),)).fetchone()[0])

    def entries(self, prefix: str) -> Iterator[Entry]:
        """The documents of the sources whose names start with `prefix`, as they were written."""
        start = _blob(prefix)
        with explained(self._file):
            query = f"{_ENTRIES} WHERE substr(name, 1, ?) = ?"
            for row in self._db.execute(query, (len(start), start)):
                yield _entry(*row)

    def write(self, entries: Iterable[Entry]) -> None:
        """Add or replace documents. Each entry's data comes from `content.encode`."""
        latest = {_blob(entry.id): entry for entry in entries}
        with explained(self._file), transaction(self._db):
            self._replace(latest)

    def patch(self, entries: Iterable[Entry]) -> list[DocumentError | None]:
        """Write each entry's data if it has any, or else merge its fields into the stored ones."""
        latest: dict[bytes, Entry] = {}
        outcomes: list[DocumentError | None] = []
        written = set()
        with explained(self._file), transaction(self._db):
            for entry in entries:
                doc_id = _blob(entry.id)
                try:
                    latest[doc_id] = entry if entry.data else self._merge(entry, latest.get(doc_id))
                except DocumentError as refusal:
                    outcomes.append(refusal)
                else:
                    outcomes.append(None)
                    if entry.data or "vector" in (entry.fields or ()):
                        written.add(doc_id)
            self._keep_in_place(latest, [doc_id for doc_id in latest if doc_id not in written])
            self._replace(latest)
        return outcomes

    def delete(self, ids: Iterable[str]) -> None:
        with explained(self._file), transaction(self._db):
            self._remove(list(set(map(_blob, ids))))

    def _merge(self, change: Entry, old: Entry | None) -> Entry:
        if old is None:
            row = self._db.execute(f"{_ENTRIES} WHERE id = ?", (_blob(change.id),)).fetchone()
            if row is None:
                raise DocumentError("cannot be updated: the index has no such document")
            old = _entry(*row)
        return msgspec.structs.replace(old, data=patched(old.data, change.fields or {}))

    def _keep_in_place(self, entries: dict[bytes, Entry], merged: list[bytes]) -> None:
        """Write those with a vector under their old keys, which tell its age, and take them out."""
        query = "SELECT key, id FROM documents JOIN vectors USING (key) WHERE id = ?"
        ids = dict(sorted(row for doc_id in merged for row in self._db.execute(query, (doc_id,))))
        self._remove(list(ids.values()))
        self._add({doc_id: entries.pop(doc_id) for doc_id in ids.values()}, ids)

    def _replace(self, entries: dict[bytes, Entry]) -> None:
        # FTS5 flushes its buffer whenever a key is not above the last, so keys only rise.
        (last_key,) = self._db.execute("SELECT coalesce(max(key), 0) FROM documents").fetchone()
        self._remove(list(entries))
        self._add(entries, range(last_key + 1, last_key + 1 + len(entries)))

    def _add(self, entries: dict[bytes, Entry], keys: Iterable[int]) -> None:
        per_source = Counter(entry.source for entry in entries.values())
        source_keys = {name: self._source_key(name) for name in per_source}
        rows, contents, words, shapes = [], [], [], []
        for key, (doc_id, entry) in zip(keys, entries.items(), strict=True):
            columns, shape = columns_and_shape(entry.data)
            rows.append((key, doc_id, source_keys[entry.source], _blob(entry.record_id)))
            contents.append((key, entry.data))
            words.append((key, *columns))
            shapes.append(shape)
        insert(self._db, "documents", "key id source record_id", rows)
        insert(self._db, "contents", "key content", contents)
        insert(self._db, "new_words", "key title name text other", words)
        self._db.execute(
            "INSERT INTO words (rowid, title, name, text, other) SELECT * FROM new_words"
        )
        self._db.execute("DELETE FROM new_words")
        if _any_has_a_vector(shapes):
            stored = zip(rows, entries.values(), strict=True)
            vector_table.add(self._db, ((row[0], row[2], entry.data) for row, entry in stored))
        self._tally(+1, {source_keys[name]: n for name, n in per_source.items()}, shapes)

    def _remove(self, ids: Sequence[bytes]) -> None:
        keys, words, sources, shapes = [], [], [], []
        for key, source, content in sorted(self._stored(ids)):
            columns, shape = columns_and_shape(content)
            keys.append((key,))
            words.append((key, *columns))
            sources.append(source)
            shapes.append(shape)
        self._db.executemany("DELETE FROM documents WHERE key = ?", keys)
        self._db.executemany("DELETE FROM contents WHERE key = ?", keys)
        self._db.executemany(
            "INSERT INTO words (words, rowid, title, name, text, other)"
            " VALUES ('delete', ?, ?, ?, ?, ?)",
            words,
        )
        if _any_has_a_vector(shapes):
            self._db.executemany("DELETE FROM vectors WHERE key = ?", keys)
        self._tally(-1, Counter(sources), shapes)

    def _stored(self, ids: Sequence[bytes]) -> Iterator[tuple[int, int, bytes]]:
        for start in range(0, len(ids), _IDS_PER_STATEMENT):
            some = ids[start : start + _IDS_PER_STATEMENT]
            yield from self._db.execute(
                "SELECT key, source, content FROM documents JOIN contents USING (key)"
                f" WHERE id IN ({', '.join('?' * len(some))})",
                some,
            )

    def _source_key(self, name: str) -> int:
        self._db.execute("INSERT OR IGNORE INTO sources (name) VALUES (?)", (_blob(name),))
        found = self._db.execute("SELECT key FROM sources WHERE name = ?", (_blob(name),))
        return int(found.fetchone()[0])

    def _tally(self, sign: int, sources: Mapping[int, int], shapes: list[bytes]) -> None:
        """Keep the number of documents of each source, and of those that have each field."""
        fields: Counter[str] = Counter()
        for shape, count in Counter(shapes).items():
            for name in names_in(shape):
                fields[name] += count
        self._db.executemany(
            "UPDATE sources SET documents = documents + ? WHERE key = ?",
            [(sign * count, key) for key, count in sources.items()],
        )
        self._db.executemany(
            "INSERT INTO fields VALUES (?, ?)"
            " ON CONFLICT (name) DO UPDATE SET documents = documents + excluded.documents",
            [(_blob(name), sign * count) for name, count in fields.items()],
        )
        if sign < 0:
            self._db.executemany(
                "DELETE FROM fields WHERE name = ? AND documents = 0",
                [(_blob(name),) for name in fields],
            )


@contextmanager
def reading(file: Path) -> Iterator[sqlite3.Connection]:
    """A connection that sees the index as it is now, whatever a run writes meanwhile."""
    with explained(file), closing(_open(file, create=False)) as db:
        db.execute("BEGIN")
        yield db


def field_names(db: sqlite3.Connection) -> list[str]:
    """The fields that at least one document has."""
    return [name.decode() for (name,) in db.execute("SELECT name FROM fields ORDER BY name")]


def source_names(db: sqlite3.Connection) -> list[str]:
    """The sources that have at least one document."""
    query = "SELECT name FROM sources WHERE documents > 0 ORDER BY name"
    return [_text(name) for (name,) in db.execute(query)]


def documents(file: Path) -> Iterator[bytes]:
    """Every document as flat JSON, in the order of the ids."""
    with reading(file) as db:
        query = "SELECT content FROM documents JOIN contents USING (key) ORDER BY id"
        for (content,) in db.execute(query):
            yield document_json(content)
