"""Writes a copy of the store for the user to keep, and merges such a copy into a store."""

import os
import sqlite3
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from runatlas.errors import RunatlasError
from runatlas.settings import Settings
from runatlas.store.archive import ArchivedReading, merge_archived
from runatlas.store.backups import side_files, write_copy
from runatlas.store.conversations import stored_conversation
from runatlas.store.database import (
    LOCK_WAIT_S,
    check_soundness,
    has_log,
    open_own_store,
    open_store,
    store_version,
    transaction,
)
from runatlas.store.faults import UNDECODABLE, clear_errors
from runatlas.store.forget import forget_everywhere
from runatlas.store.places import Places
from runatlas.store.queries import decode_trace, forgotten_sessions, load_readings
from runatlas.store.rows import settling

_UNTOUCHED = "It was left untouched."


class RestoreReport(NamedTuple):
    """What became of the copy's sessions."""

    restored: int
    """New to the store, or fuller than it had them."""
    unchanged: int
    left_out: int
    """The store has forgotten them."""
    deleted: list[str]
    """The store held these, and the copy had forgotten them."""
    damaged: list[str]


def back_up(settings: Settings, file: Path) -> int:
    """Copies the store to a file, and returns how many sessions that holds. An earlier copy of it is replaced."""
    _refuse_the_store_itself(settings, file)
    if file.resolve().is_relative_to(settings.docs_dir.resolve()):
        raise RunatlasError(f"{file}: a backup holds unscrubbed text, so it may not lie in the docs folder.")
    # The transaction keeps a second backup from writing to the same draft.
    with open_own_store(settings) as db, transaction(db):
        check_soundness(db)
        if file.exists() and (file.is_dir() or file.stat().st_size):
            _refuse_to_lose(db, file)
        file.parent.mkdir(parents=True, exist_ok=True)
        settings.repository.hide_from_git(file)
        with clear_errors(file, "backup", _UNTOUCHED):
            write_copy(settings.store, file)
        return int(db.execute("SELECT count(*) FROM sessions").fetchone()[0])


def restore(settings: Settings, file: Path) -> RestoreReport:
    """Merges a copy of any format into the store. What either has forgotten is forgotten. The copy is only read."""
    _refuse_the_store_itself(settings, file)
    with _open_copy(file) as copy:
        check_soundness(copy)
        forgotten_by_copy = forgotten_sessions(copy)
        in_copy = _held(copy)
    forgotten = set(forgotten_by_copy)
    if settings.archive and settings.archive.exists():
        with open_store(settings.archive) as archive:
            forgotten |= forgotten_sessions(archive)

    with open_own_store(settings) as db, transaction(db):
        check_soundness(db)
        newly_forgotten = forgotten_by_copy - forgotten_sessions(db)
        forgotten |= forgotten_sessions(db)
        deleted = _held(db) & forgotten_by_copy
        restored, damaged = _merge(db, file, in_copy - forgotten, Places(settings))
    if newly_forgotten:
        forget_everywhere(settings, newly_forgotten)
    unchanged = in_copy - forgotten - restored - damaged
    return RestoreReport(len(restored), len(unchanged), len(in_copy & forgotten), sorted(deleted), sorted(damaged))


def _merge(db: sqlite3.Connection, file: Path, session_ids: set[str], places: Places) -> tuple[set[str], set[str]]:
    """Returns the sessions that changed, and those that are damaged in the copy."""
    restored, damaged = set(), set()
    with closing(_readings_in(file, session_ids)) as readings, settling(db) as copies:
        for session_id, reading in readings:
            if reading is None:
                damaged.add(session_id)
                continue
            if merge_archived(db, reading, copies):
                restored.add(session_id)
            seen = [(session_id, reading.origin, places.adopted(place)) for place in reading.places]
            db.executemany("INSERT OR IGNORE INTO sightings VALUES (?, ?, ?)", seen)
    return restored, damaged


def _readings_in(file: Path, session_ids: set[str]) -> Generator[tuple[str, ArchivedReading | None], None, None]:
    """None stands for a damaged session. As a generator, it blames the copy for its own errors only."""
    with _open_copy(file) as copy:
        has_conversations = store_version(copy, file) > 1
        for session_id in sorted(session_ids):
            try:
                traces = load_readings(copy, session_id)
                for trace in traces.values():
                    decode_trace(trace)
            except UNDECODABLE:
                yield session_id, None
                continue
            for origin, trace in traces.items():
                key = (session_id, origin)
                (sizes,) = copy.execute(
                    "SELECT sizes FROM readings WHERE session_id = ? AND origin = ?", key
                ).fetchone()
                seen = copy.execute("SELECT place FROM sightings WHERE session_id = ? AND origin = ?", key)
                places = [place for (place,) in seen]
                conversation = stored_conversation(copy, *key) if has_conversations else b""
                yield session_id, ArchivedReading(session_id, origin, sizes, trace, conversation, places)


@contextmanager
def _open_copy(file: Path) -> Iterator[sqlite3.Connection]:
    """Neither migrates it nor leaves side files beside it."""
    if not file.exists():
        raise RunatlasError(f"{file}: no such file.")
    if has_log(file):
        access = "mode=ro"
    elif os.access(file, os.W_OK) and os.access(file.parent, os.W_OK):
        access = "mode=rw"  # Only a connection that may write removes the side files that it made.
    else:
        access = "immutable=1"
    address = f"{file.absolute().as_uri()}?{access}"
    with (
        clear_errors(file, "backup", _UNTOUCHED),
        closing(sqlite3.connect(address, uri=True, timeout=LOCK_WAIT_S, isolation_level=None)) as copy,
        transaction(copy, "DEFERRED"),
    ):
        if not store_version(copy, file):
            raise RunatlasError(f"{file}: this file is empty, and no backup.")
        yield copy


def _held(db: sqlite3.Connection) -> set[str]:
    return {session_id for (session_id,) in db.execute("SELECT session_id FROM readings")}


def _refuse_the_store_itself(settings: Settings, file: Path) -> None:
    for store in filter(None, (settings.store, settings.archive)):
        is_same_file = file.exists() and store.exists() and file.samefile(store)
        if is_same_file or file.resolve() in (store.resolve(), *side_files(store)):
            raise RunatlasError(f"{file}: this is the store itself. Name another file.")


def _refuse_to_lose(db: sqlite3.Connection, file: Path) -> None:
    """In a new clone, `backup` typed for `restore` would destroy the only archive."""
    try:
        with _open_copy(file) as copy:
            archived = copy.execute("SELECT session_id FROM readings WHERE origin = 'transcripts'").fetchall()
            forgotten = forgotten_sessions(copy)
    except RunatlasError as error:
        raise RunatlasError(f"{file}: this exists, and is no backup that can be read. Name another file.") from error
    lacking = {session_id for (session_id,) in archived} - _held(db)
    if (lacking | forgotten) - forgotten_sessions(db):
        raise RunatlasError(
            f"{file}: this backup knows of sessions that the store does not. Restore it first, or name another file."
        )
