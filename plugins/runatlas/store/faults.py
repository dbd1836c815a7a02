"""Turns what can go wrong with a database into one line that names the file at fault, and the cause."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import zstandard

from runatlas.errors import RunatlasError
from runatlas.store.backups import side_files

ADVICE = (
    "It was left untouched. Move it aside to start a new one, and keep it: it may hold sessions whose files are gone."
)
UNDECODABLE = (msgspec.DecodeError, zstandard.ZstdError)

_NEXT_TO_NO_BYTES = 2**20


@contextmanager
def clear_errors(path: Path, noun: str = "store", advice: str = ADVICE) -> Iterator[None]:
    """Blames this database for any of SQLite's errors inside it. `advice` is for when it is damaged."""
    try:
        yield
    except sqlite3.OperationalError as error:
        if str(error).startswith("no such"):
            raise RunatlasError(f"{path}: the {noun} is damaged ({error}). {advice}") from error
        place, cause = _cause(path, error)
        raise RunatlasError(f"{place}: the {noun} cannot be used: {cause}. Nothing that was stored is lost.") from error
    except (sqlite3.DatabaseError, *UNDECODABLE) as error:
        if type(error) is not sqlite3.DatabaseError and isinstance(error, sqlite3.Error):
            raise
        raise RunatlasError(f"{path}: the {noun} is damaged ({error}). {advice}") from error


def _cause(path: Path, error: sqlite3.OperationalError) -> tuple[Path, str]:
    """SQLite says the same whether the fault is in the database, in a side file or in their folder."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
        if os.path.isdir(path):
            return path, "this is a folder"
        for place in filter(os.path.exists, (path, *side_files(path), path.parent)):
            if not os.access(place, os.R_OK):
                return place, "you may not read this"
            if not os.access(place, os.W_OK):
                return place, "this is read-only"
    may_lack_room = code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
    if may_lack_room and path.parent.is_dir() and shutil.disk_usage(path.parent).free < _NEXT_TO_NO_BYTES:
        return path, "the disk is full"
    if code == sqlite3.SQLITE_IOERR:
        return path, f"{error} (the disk may be full, over a quota or failing, or not be a local one)"
    return path, str(error)
