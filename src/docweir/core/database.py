"""Opening docweir's SQLite files, and telling their faults in plain words."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from docweir.core.errors import DocweirError, describe

_BUSY_SECONDS = 10
_CACHE_KIB = 32 * 1024


def open_database(
    path: Path,
    *,
    what: str,
    application_id: int,
    version: int,
    schema: str,
    create: bool = True,
    page_size: int = 4096,
) -> sqlite3.Connection:
    """A connection on which the caller begins and commits each transaction.

    A new or empty file gets `schema`, whole or not at all. With `create=False` the connection
    only reads, also beside a writer. `what` is a noun for messages, such as "ledger". Call this
    within `plain_errors`, which knows the way back from a damaged file.
    """
    if create:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise DocweirError(f"the {what} {path} cannot be made: {describe(error)}") from error
    elif not path.exists():
        raise _not_made_yet(path, what)
    connection = _connect(path, create)
    try:
        empty = _is_empty(connection, path, what, application_id, version)
        connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        if not create:
            if empty:
                raise _not_made_yet(path, what)
            connection.execute("PRAGMA query_only = ON")
            return connection
        connection.execute(f"PRAGMA page_size = {page_size}")
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        if empty:
            connection.executescript(
                f"BEGIN IMMEDIATE; {schema}\n; PRAGMA application_id = {application_id};"
                f"PRAGMA user_version = {version}; COMMIT;"
            )
    except BaseException:
        connection.close()
        raise
    return connection


def _connect(path: Path, create: bool) -> sqlite3.Connection:
    if create:
        access = "mode=rwc"
    elif os.access(path.parent, os.W_OK) or Path(f"{path}-wal").exists():
        # Not `ro`: such a connection cannot remove the side files that it makes.
        access = "mode=rw"
    else:
        # The side files cannot be made here, and there are none, so no writer is at work.
        access = "immutable=1"
    # SQLite refuses a host in the address, so a Windows share has to be part of the path.
    address = path.absolute().as_uri().removeprefix("file://")
    return sqlite3.connect(
        f"file://{address if address.startswith('/') else '//' + address}?{access}",
        uri=True,
        timeout=_BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,
    )


def _is_empty(
    connection: sqlite3.Connection, path: Path, what: str, application_id: int, version: int
) -> bool:
    """Whether the file holds nothing yet. Refuses one that holds what we must not touch."""
    owner, found_version, tables = connection.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not (owner or found_version or tables):
        return True
    if owner != application_id:
        raise DocweirError(
            f"{path} is not a docweir {what}, and was left as it is. Move it away, or set "
            "`state` in the config to another folder."
        )
    if found_version > version:
        raise DocweirError(
            f"the {what} {path} was written by a newer docweir (format {found_version}; this one "
            f"reads up to {version}), and was left as it is. Upgrade docweir."
        )
    return False


def _not_made_yet(path: Path, what: str) -> DocweirError:
    return DocweirError(f"there is no {what} at {path} yet. Run `docweir run` first.")


def _primary_code(error: BaseException | None) -> int:
    # The low byte of an extended result code is the primary one.
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def is_damage(error: BaseException | None) -> bool:
    return _primary_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


_LOCKED = "is locked by another program. Close that, or wait for it, and try again."
_CAUSES = {
    sqlite3.SQLITE_FULL: "cannot be written: the disk is full. Free some space and run again.",
    sqlite3.SQLITE_BUSY: _LOCKED,
    sqlite3.SQLITE_LOCKED: _LOCKED,
    sqlite3.SQLITE_READONLY: "is read-only. Check the permissions of the file and its folder.",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check the permissions of the file and its folder.",
    sqlite3.SQLITE_IOERR: "met a disk error. Check that the disk is sound and is not full.",
}


@contextmanager
def plain_errors(path: Path, what: str, way_back: str) -> Iterator[None]:
    """Turn SQLite's errors into a DocweirError. `way_back` is the sentence to follow damage."""
    try:
        yield
    except sqlite3.Error as error:
        if is_damage(error):
            cause = f"is damaged ({error}). {way_back}"
        else:
            cause = _CAUSES.get(_primary_code(error), f"cannot be used: {error}.")
        raise DocweirError(f"the {what} {path} {cause}") from error


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    """Commit what the block writes, or none of it."""
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield
