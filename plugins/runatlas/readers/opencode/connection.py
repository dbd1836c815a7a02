"""Reads a database that is another program's, is in use, and holds credentials."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

BUSY_TIMEOUT_S = 2.0
_ATTEMPTS = 3
_TABLES = frozenset({"sqlite_master", "session", "message", "part", "session_v2", "session_message", "session_part"})
_HARMLESS = frozenset({sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION})

FileState = tuple[int, int, int] | None


def read_database(path: str, job: Callable[[sqlite3.Connection], T]) -> T:
    """Runs `job` on one state of the database, the newest. SQLite refuses it all but reading the sessions' tables."""
    path = os.path.realpath(path)
    for _ in range(_ATTEMPTS):
        before = state_of(path)
        options = _options(path)
        takes_locks = options == "mode=ro"
        try:
            result = _run(f"{Path(path).as_uri()}?{options}", job)
        except sqlite3.DatabaseError:
            if takes_locks or state_of(path) == before:
                raise
        else:
            if takes_locks or state_of(path) == before:
                return result
    raise sqlite3.OperationalError("it kept changing while it was read")


def state_of(path: str) -> tuple[FileState, FileState]:
    """Changes with each commit. The newest rows are only in the `-wal` file."""
    path = os.path.realpath(path)
    return _file_state(path), _file_state(f"{path}-wal")


def _file_state(path: str) -> FileState:
    try:
        stat = os.stat(path)
    except OSError:
        return None
    return stat.st_ino, stat.st_size, stat.st_mtime_ns


def _options(path: str) -> str:
    has_log = os.path.exists(f"{path}-wal")
    if not has_log and not os.path.exists(f"{path}-journal"):
        # Nobody is writing. A plain reader would create side files, which it cannot do in a read-only folder.
        return "mode=ro&immutable=1"
    if has_log and not os.path.exists(f"{path}-shm") and not os.access(os.path.dirname(path), os.W_OK):
        # The log's index cannot be made beside it. Without locks, SQLite keeps that in memory.
        return f"mode=ro&vfs={'win32' if os.name == 'nt' else 'unix'}-none"
    return "mode=ro"


def _run(uri: str, job: Callable[[sqlite3.Connection], T]) -> T:
    with closing(sqlite3.connect(uri, uri=True, timeout=BUSY_TIMEOUT_S, isolation_level=None)) as db:
        db.text_factory = lambda text: text.decode(errors="replace")
        if uri.endswith("-none"):
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
        db.execute("BEGIN")
        db.set_authorizer(_authorize)
        return job(db)


def _authorize(action: int, subject: str | None, column: str | None, *_: str | None) -> int:
    if action == sqlite3.SQLITE_READ:
        allowed = subject in _TABLES and column != "share_url"
    else:
        allowed = action in _HARMLESS or (action == sqlite3.SQLITE_PRAGMA and subject == "table_info")
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY
