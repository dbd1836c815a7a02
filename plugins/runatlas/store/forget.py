"""Deletes sessions for good: from a store, its backups and its cache, with no bytes left behind."""

import sqlite3
from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path

from runatlas.errors import RunatlasError
from runatlas.repository import cache_folder
from runatlas.settings import Settings
from runatlas.store.absorbed import absorbed_sessions
from runatlas.store.backups import backups_of, delete_unfinished_backup
from runatlas.store.cache import delete_cache
from runatlas.store.database import deploy_store_of, open_store, transaction
from runatlas.store.faults import clear_errors
from runatlas.store.rows import rewrite_session, settling
from runatlas.store.search_index import delete_indexes


def stored_ids(store: Path) -> set[str]:
    """The sessions that a store holds or has forgotten."""
    with open_store(store) as db:
        return {id_ for (id_,) in db.execute("SELECT session_id FROM readings UNION SELECT session_id FROM forgotten")}


def stores_of(settings: Settings) -> list[Path]:
    """Every store that may hold this project's sessions: its own, the one for deploys, and the cache stores."""
    archive = settings.archive or settings.store
    others = [archive, deploy_store_of(archive), *sorted(cache_folder().glob("*.db"))]
    return list(dict.fromkeys((settings.store, *filter(Path.exists, others))))


def forget_everywhere(settings: Settings, session_ids: Collection[str]) -> None:
    """Forgets these sessions in the project's own store, and in each other that holds any of them."""
    _refuse_agents(settings.store, session_ids)
    for store in stores_of(settings):
        if store in (settings.store, settings.archive) or stored_ids(store).intersection(session_ids):
            forget(store, session_ids)


def _refuse_agents(store: Path, session_ids: Collection[str]) -> None:
    """Their words would stay in the session that holds them."""
    with open_store(store) as db:
        for agent_id, host in absorbed_sessions(db).items():
            if agent_id in session_ids and host not in session_ids:
                raise RunatlasError(f"{agent_id} is an agent of session {host}. Forget that session to delete it.")


def count_forgotten(store: Path) -> int:
    """It neither makes a store nor checks one, so another thread may be building from it."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{store.as_uri()}?mode=rw", uri=True)) as db:
        return int(db.execute("SELECT count(*) FROM forgotten").fetchone()[0])
    return 0


def forget(store: Path, session_ids: Collection[str]) -> None:
    """Deletes these sessions with their conversations, and keeps them from being ingested again."""
    with open_store(store) as db:
        # An agent that was also stored as a session would otherwise come back as one.
        agents = [id_ for id_, host in absorbed_sessions(db).items() if host in session_ids]
        session_ids = [*session_ids, *agents]
        with transaction(db), settling(db) as copies:
            for session_id in session_ids:
                db.execute("INSERT OR IGNORE INTO forgotten VALUES (?)", (session_id,))
                db.execute("DELETE FROM readings WHERE session_id = ?", (session_id,))
                db.execute("DELETE FROM conversations WHERE session_id = ?", (session_id,))
                db.execute("DELETE FROM sightings WHERE session_id = ?", (session_id,))
                rewrite_session(db, session_id, copies=copies)
        _leave_no_trace(db)
    delete_cache(store)
    delete_indexes(store)
    delete_unfinished_backup(store)
    for backup in backups_of(store):
        with clear_errors(backup), closing(sqlite3.connect(backup, isolation_level=None)) as db:
            _delete_from_any_version(db, session_ids)
            _leave_no_trace(db)


def _delete_from_any_version(db: sqlite3.Connection, session_ids: Collection[str]) -> None:
    columns = db.execute("""
        SELECT m.name, c.name FROM sqlite_master AS m, pragma_table_info(m.name) AS c
        WHERE m.type = 'table' AND (c.name GLOB '*session_id' OR (m.name = 'sessions' AND c.name = 'id'))
    """).fetchall()
    rows = [(session_id,) for session_id in session_ids]
    with transaction(db):
        for table, column in columns:
            db.executemany(f'DELETE FROM "{table}" WHERE "{column}" = ?', rows)
        db.executemany("INSERT OR IGNORE INTO forgotten VALUES (?)", rows)


def _leave_no_trace(db: sqlite3.Connection) -> None:
    """Deleted rows linger in free pages and in the log."""
    db.execute("VACUUM")
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
