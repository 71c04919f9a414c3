"""One run of a config at a time."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from docweir.core.errors import DocweirError, describe

LOCK_FILE = "lock"


@contextmanager
def run_lock(state_folder: Path, run_id: str) -> Iterator[None]:
    """An exclusive SQLite transaction: it is portable, and it dies with its holder."""
    holder = state_folder / "lock.txt"
    try:
        state_folder.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(state_folder / LOCK_FILE, timeout=0, isolation_level=None)
    except (OSError, sqlite3.Error) as error:
        raise _unusable(state_folder, error) from error
    with closing(connection):
        try:
            connection.execute("PRAGMA journal_mode = OFF")
            connection.execute("BEGIN EXCLUSIVE")
            since = datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
            holder.write_text(f"run {run_id}, process {os.getpid()}, since {since}", "utf-8")
        except (OSError, sqlite3.Error) as error:
            if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
                raise _unusable(state_folder, error) from error
            who = "it has just begun"
            with suppress(OSError):
                who = holder.read_text("utf-8", "replace") or who
            raise DocweirError(
                f"another run of this config is already running ({who}). Wait for it, or stop it."
            ) from None
        try:
            yield
        finally:
            with suppress(OSError):
                holder.unlink()


def _unusable(state_folder: Path, error: Exception) -> DocweirError:
    return DocweirError(
        f"cannot write to the state folder {state_folder} ({describe(error)}). "
        "Make room or allow it, or set `state` in the config to another folder."
    )
