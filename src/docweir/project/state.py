"""Looking at a config's state folder without changing it or getting in the way of a run."""

import os
import re
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import psutil

from docweir.core.errors import DocweirError
from docweir.sync.ledger import schema
from docweir.sync.ledger.ledger import read_ledger

# The system gives a process's start only to about a second.
_CLOCK_SLACK = 2.0


@dataclass(frozen=True)
class Holder:
    """Who has the run lock."""

    process: int
    since: datetime


@dataclass(frozen=True)
class State:
    db: sqlite3.Connection
    """The ledger at one moment, or an empty one if there is none."""
    holder: Holder | None


@contextmanager
def look_at(state_folder: Path) -> Iterator[State]:
    # Asked on both sides of the reading, so that a run that begins or ends just then is seen.
    holder = lock_holder(state_folder)
    with ExitStack() as stack:
        if _has_ledger(state_folder):
            db = stack.enter_context(read_ledger(state_folder))
            db.execute("SELECT 1 FROM runs").fetchone()
        else:
            db = stack.enter_context(closing(sqlite3.connect(":memory:")))
            db.executescript(schema.SCHEMA)
        yield State(db, holder or lock_holder(state_folder))


def _has_ledger(state_folder: Path) -> bool:
    """False also in the moment between the file's creation and that of its tables."""
    try:
        with read_ledger(state_folder):
            return True
    except DocweirError as error:
        if str(error).startswith("there is no ledger"):
            return False
        raise


def lock_holder(state_folder: Path) -> Holder | None:
    """Never takes the lock, not even for a moment, since a run starting then would be refused."""
    note = state_folder / "lock.txt"
    try:
        named, since = re.search(rb"process (\d+)", note.read_bytes()), note.stat().st_mtime
    except OSError:
        return None
    if named is None:
        return None
    process = int(named[1])
    alive = _has_lived_since(process, since)
    # Closing a file ends all of this process's locks on it, so its own is not probed.
    held = alive if alive and process == os.getpid() else _is_locked(state_folder / "lock", alive)
    return Holder(process, datetime.fromtimestamp(since, UTC)) if held else None


def _has_lived_since(process: int, moment: float) -> bool:
    try:
        return psutil.Process(process).create_time() <= moment + _CLOCK_SLACK
    except psutil.Error:
        return False


def _is_locked(lock: Path, otherwise: bool) -> bool:
    """Asks the system where it can be asked, which also sees a holder in another container."""
    if sys.platform == "win32":
        return otherwise
    try:
        with lock.open("rb") as file:
            try:
                os.lockf(file.fileno(), os.F_TEST, 0)
            except (BlockingIOError, PermissionError):
                return True
    except OSError:
        return otherwise
    return False
