"""The ledger's format. A released one never changes: raise VERSION and migrate."""

APPLICATION_ID = 0x64774C47
VERSION = 1

# What a claim knows of the index.
LIVE = 0  # It holds this claim's document, with this hash.
DOUBT = 1  # It may hold any earlier form of the document, or none.
SHADOWED = 2  # Another claim to the id has won.
OWED = 3  # This claim has come to win, and the index still holds the last winner's document.
STALE = 4  # The record no longer gives the document, and the delete is due.

MOVED = "(moved)/"
"""The group of the items that docweir has moved away. No entry of `paths` is spelled like it."""

SCHEMA = f"""
CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID;

CREATE TABLE runs (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL,
    started REAL NOT NULL,
    summary TEXT                 -- JSON. NULL while it runs, and for ever if it was killed
);

CREATE TABLE sources (
    key INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    rank INTEGER NOT NULL,       -- its place in the config; after all others once it has left
    position BLOB,               -- how far a stream or a cursor has been read
    refreshed REAL,              -- when it was last read and processed in full
    settled INTEGER              -- records from this key on came after its last complete listing
);

CREATE TABLE items (
    key INTEGER PRIMARY KEY,
    source INTEGER NOT NULL,
    id TEXT NOT NULL,
    grouping TEXT NOT NULL,      -- the entry of `paths`, or its like, for the brake
    version TEXT,                -- NULL from when it is handed out until all of it is confirmed
    fingerprint BLOB,
    records INTEGER NOT NULL DEFAULT 0,
    run INTEGER NOT NULL,        -- the last one to read it
    UNIQUE (source, id)
);

CREATE TABLE records (
    key INTEGER PRIMARY KEY,
    item INTEGER NOT NULL,
    id TEXT NOT NULL,
    position INTEGER NOT NULL,
    hash BLOB,                   -- of its content and the fingerprint; NULL: to be processed
    removal TEXT,                -- waits for the brake: 'unlisted' with its item, 'vanished'
                                 -- from it, or 'empty' of documents; or, never held, 'deleted'
    held INTEGER NOT NULL DEFAULT 0,
    run INTEGER NOT NULL,        -- the last one to process it
    input BLOB,                  -- the record itself, if its source cannot be read twice
    UNIQUE (item, id)
);
CREATE INDEX records_leaving ON records (item) WHERE removal IS NOT NULL;

-- One row for each record that gives a document, so an id can have several.
CREATE TABLE claims (
    key INTEGER PRIMARY KEY,
    record INTEGER NOT NULL,
    id TEXT NOT NULL,
    place TEXT NOT NULL,         -- index and routing, in the sink's own words
    hash BLOB,
    state INTEGER NOT NULL,
    lineage TEXT,                -- its parents below the record, as JSON
    shape BLOB,                  -- a hash of what a patch cannot change
    inherited BLOB               -- the mark of its `inherit` fields
);
CREATE INDEX claims_of_record ON claims (record);
CREATE INDEX claims_to_id ON claims (id, state, record);
CREATE INDEX claims_unsettled ON claims (state) WHERE state != {LIVE};

-- Rows are written as they will be once the sink confirms, in one transaction with an intent
-- that lists them. While the intent stands they are not done, and recovery puts them in doubt.
CREATE TABLE intents (
    key INTEGER PRIMARY KEY,
    records TEXT NOT NULL,       -- JSON lists of keys
    claims TEXT NOT NULL
);

-- A stream's changes, in the order read, until each is merged into its record's input.
CREATE TABLE changes (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    item INTEGER NOT NULL,
    id TEXT NOT NULL,
    action TEXT NOT NULL,
    input BLOB
);

-- The records that have left the index most recently, for `why`.
CREATE TABLE departures (
    key INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    item TEXT NOT NULL,
    record TEXT NOT NULL,
    removal TEXT NOT NULL,
    run INTEGER NOT NULL
);

-- Failures, drops, notes and repeated record ids, until their record or item is done again.
CREATE TABLE remarks (
    source INTEGER NOT NULL,
    item INTEGER,                -- NULL for a gap in the listing, or an id repeated in it
    record INTEGER,              -- NULL for a bad row, or an item that could not be read
    kind TEXT NOT NULL,
    document TEXT NOT NULL,
    stage TEXT NOT NULL,
    cause TEXT NOT NULL,
    transient INTEGER NOT NULL,
    attempts INTEGER NOT NULL,
    run INTEGER NOT NULL
);
CREATE INDEX remarks_on ON remarks (item, record);
CREATE INDEX remarks_to_report ON remarks (kind) WHERE kind IN ('failed', 'duplicate');
"""
