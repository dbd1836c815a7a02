"""Updates the store from the sources. Workers parse, and this process alone writes."""

import logging
import sqlite3
from collections.abc import Collection, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import msgspec

from runatlas.errors import RunatlasError
from runatlas.settings import Settings
from runatlas.store.archive import archived
from runatlas.store.database import check_soundness, open_store, transaction
from runatlas.store.places import Places
from runatlas.store.queries import Origin, forgotten_sessions, load_readings
from runatlas.store.reading import read_in_batches
from runatlas.store.rows import rewrite_session
from runatlas.store.scan import SessionSource, scan
from runatlas.workers import show_progress

log = logging.getLogger("mkdocs.plugins.runatlas")

Sighting = tuple[str, Origin, str]


class IngestReport(NamedTuple):
    read: int
    unchanged: int
    other_repos: int


def update_store(settings: Settings, scheduler: str | None = None, also_auto: Sequence[Path] = ()) -> IngestReport:
    if settings.store.is_relative_to(settings.docs_dir):
        raise RunatlasError(f"{settings.store}: the store holds unscrubbed text, so it may not lie in the docs folder.")
    with open_store(settings.store) as db:
        settings.repository.hide_from_git(settings.store)
        return _ingest(db, settings, scheduler, also_auto)


def _ingest(
    db: sqlite3.Connection, settings: Settings, scheduler: str | None, also_auto: Sequence[Path]
) -> IngestReport:
    places = Places(settings)
    sightings: set[Sighting] = set(db.execute("SELECT session_id, origin, place FROM sightings"))
    scanned = scan(settings, {id_ for id_, _, place in sightings if place == places.this_repo}, also_auto)
    forgotten = _forgotten(db, settings)
    found = [item for item in scanned.found.values() if item.session_id not in forgotten]
    stored = {
        (id_, origin): mark for id_, origin, mark in db.execute("SELECT session_id, origin, fingerprint FROM readings")
    }
    changed = [item for item in found if stored.get((item.session_id, item.origin)) != item.fingerprint]
    seen = {(item.session_id, item.origin, place) for item in found for place in item.places}
    selection = places.selection()
    vanished = {old for old in sightings - seen if old[1] == "trace files" and selection.covers(old[2])}

    if changed or vanished or not seen <= sightings:
        check_soundness(db)
        _read_and_store(db, changed, settings, scheduler)
        with transaction(db):
            _record_sightings(db, seen - sightings)
            _drop_trace_files(db, vanished)
    return IngestReport(len(changed), len(found) - len(changed), scanned.other_repos)


def _read_and_store(
    db: sqlite3.Connection, changed: list[SessionSource], settings: Settings, scheduler: str | None
) -> None:
    done = 0
    with closing(read_in_batches(changed, settings, scheduler)) as batches:
        for batch in batches:
            # Small sessions share a transaction, for speed. None is ever split between two.
            with transaction(db):
                for found, reading in batch:
                    _store(db, found, reading.trace)
            for line in (line for _, reading in batch for line in reading.damage):
                log.info("runatlas: %s", line)
            done += len(batch)
            show_progress("Reading sessions", done, len(changed))


def _store(db: sqlite3.Connection, found: SessionSource, blob: bytes) -> None:
    key = (found.session_id, found.origin)
    if db.execute("SELECT 1 FROM forgotten WHERE session_id = ?", key[:1]).fetchone():
        return
    readings = load_readings(db, found.session_id)
    before, sizes = readings.pop(found.origin, None), found.sizes()
    if before and found.origin == "transcripts" and before != blob:
        (stored,) = db.execute("SELECT sizes FROM readings WHERE session_id = ? AND origin = ?", key).fetchone()
        largest = msgspec.json.decode(stored, type=dict[str, int])
        blob = archived(before, blob, {name for name, size in largest.items() if sizes.get(name, -1) < size}, sizes)
        sizes = largest | {name: max(size, largest.get(name, 0)) for name, size in sizes.items()}
    is_changed, before = before != blob, None
    row = (*key, found.fingerprint, msgspec.json.encode(sizes, order="sorted"), len(blob))
    rowid = db.execute("INSERT OR REPLACE INTO readings VALUES (?, ?, ?, ?, zeroblob(?))", row).lastrowid
    # As a parameter, it would be copied twice.
    with db.blobopen("readings", "trace", rowid or 0) as stored_trace:
        stored_trace.write(blob)
    _record_sightings(db, {(*key, place) for place in found.places})
    if is_changed:
        rewrite_session(db, found.session_id, readings | {found.origin: blob})


def _record_sightings(db: sqlite3.Connection, sightings: Collection[Sighting]) -> None:
    db.executemany("INSERT OR IGNORE INTO sightings VALUES (?, ?, ?)", sorted(sightings))


def _drop_trace_files(db: sqlite3.Connection, vanished: Collection[Sighting]) -> None:
    for session_id, origin, place in sorted(vanished):
        key = (session_id, origin)
        db.execute("DELETE FROM sightings WHERE session_id = ? AND origin = ? AND place = ?", (*key, place))
        if not db.execute("SELECT 1 FROM sightings WHERE session_id = ? AND origin = ?", key).fetchone():
            db.execute("DELETE FROM readings WHERE session_id = ? AND origin = ?", key)
            rewrite_session(db, session_id)


def _forgotten(db: sqlite3.Connection, settings: Settings) -> set[str]:
    forgotten = forgotten_sessions(db)
    if settings.archive and settings.archive.exists():
        with open_store(settings.archive) as archive:
            forgotten |= forgotten_sessions(archive)
    return forgotten
