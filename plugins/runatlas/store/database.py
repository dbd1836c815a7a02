"""Opens the store, migrates it, and turns SQLite's errors into clear ones."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
import zstandard

from runatlas.errors import RunatlasError
from runatlas.store.backups import take_backup
from runatlas.store.steps import insert_steps_of_format_1

MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("*.sql"))
LOCK_WAIT_S = 120

_PRAGMAS = """
    PRAGMA foreign_keys = ON;
    PRAGMA synchronous = NORMAL;
    PRAGMA cache_size = -16000;
    PRAGMA wal_autocheckpoint = 16000;
"""
_MAGIC = b"SQLite format 3\0"
_ADVICE = (
    "It was left untouched. Move it aside to start a new one, and keep it: it may hold sessions whose files are gone."
)


@contextmanager
def open_store(path: Path) -> Iterator[sqlite3.Connection]:
    """Opens a store, after making or migrating it. A damaged or newer one is refused untouched."""
    with clear_errors(path):
        _check_header(path)
        create_private(path)
        with closing(sqlite3.connect(path, timeout=LOCK_WAIT_S, isolation_level=None)) as db:
            _migrate(db, path)
            db.executescript(_PRAGMAS)
            yield db


@contextmanager
def transaction(db: sqlite3.Connection, mode: str = "IMMEDIATE") -> Iterator[None]:
    """Commits all that is done inside it, or nothing."""
    db.execute(f"BEGIN {mode}")
    try:
        yield
        db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")


def check_soundness(db: sqlite3.Connection) -> None:
    """Run before writing, since a write to a damaged store can only make it worse."""
    (verdict,) = db.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise sqlite3.DatabaseError(verdict.splitlines()[-1])


def create_private(path: Path) -> None:
    """It will hold unscrubbed text. SQLite gives its side files the same mode."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))


def _use_write_ahead_log(db: sqlite3.Connection) -> None:
    # Changing the journal mode does not wait for other connections by itself.
    deadline = time.monotonic() + LOCK_WAIT_S
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def deploy_store_of(path: Path) -> Path:
    """The store beside this one that a deploy builds from."""
    return path.with_name(f"{path.name}.deploy")


@contextmanager
def clear_errors(path: Path) -> Iterator[None]:
    """Turns what can go wrong with this database into a message that names it."""
    try:
        yield
    except sqlite3.OperationalError as error:
        if str(error).startswith("no such"):
            raise RunatlasError(f"{path}: the store is damaged ({error}). {_ADVICE}") from error
        raise RunatlasError(f"{path}: the store cannot be used: {error}. Nothing that was stored is lost.") from error
    except (sqlite3.DatabaseError, msgspec.DecodeError, zstandard.ZstdError) as error:
        if type(error) is not sqlite3.DatabaseError and isinstance(error, sqlite3.Error):
            raise
        raise RunatlasError(f"{path}: the store is damaged ({error}). {_ADVICE}") from error


def _check_header(path: Path) -> None:
    """Before SQLite sees the file, since even closing a database may write to it."""
    try:
        with path.open("rb") as file:
            header = file.read(100)
    except FileNotFoundError:
        return
    except OSError as error:
        raise RunatlasError(f"{path}: the store cannot be opened: {error.strerror}.") from error
    if header and not header.startswith(_MAGIC):
        raise RunatlasError(f"{path}: the store is damaged, or is not an SQLite file. {_ADVICE}")
    _refuse_newer(path, int.from_bytes(header[60:64]))


def _refuse_newer(path: Path, version: int) -> None:
    if version > len(MIGRATIONS):
        raise RunatlasError(
            f"{path}: the store has version {version}, newer than this runatlas knows ({len(MIGRATIONS)}). "
            "It was left untouched; upgrade runatlas."
        )


def _version(db: sqlite3.Connection, path: Path) -> int:
    version, tables = db.execute(
        "SELECT user_version, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version"
    ).fetchone()
    _refuse_newer(path, version)
    if version <= 0 and tables:
        raise RunatlasError(f"{path}: this database is not a runatlas store. It was left untouched.")
    return int(version)


def _migrate(db: sqlite3.Connection, path: Path) -> None:
    version = _version(db, path)
    if version == len(MIGRATIONS):
        return
    if version:
        check_soundness(db)
    else:
        path.chmod(0o600)
    _use_write_ahead_log(db)
    with transaction(db):
        version = _version(db, path)
        if version == len(MIGRATIONS):
            return  # Another process got here first.
        if version:
            take_backup(path, version)
        for script in MIGRATIONS[version:]:
            for statement in _statements(script.read_text("utf-8")):
                db.execute(statement)
        if version == 1:
            insert_steps_of_format_1(db)
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def _statements(script: str) -> Iterator[str]:
    """`executescript` would commit the transaction that it runs in."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
