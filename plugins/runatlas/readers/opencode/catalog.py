"""Remembers which sessions each database holds, until the database changes."""

import logging
import os
import sqlite3
from typing import NamedTuple

from runatlas.readers.opencode import tables
from runatlas.readers.opencode.connection import read_database, state_of
from runatlas.readers.opencode.tables import Listed

log = logging.getLogger("mkdocs.plugins.runatlas")


class Catalog(NamedTuple):
    """A database's sessions when it was last looked at."""

    state: object
    sessions: dict[str, Listed]
    fault: str | None = None


_catalogs: dict[str, Catalog] = {}


def catalog_of(path: str) -> Catalog:
    """A database that is locked or damaged has no sessions for now, and the log says so once."""
    state = state_of(path)
    known = _catalogs.get(path)
    if known and known.state == state and not known.fault:
        return known
    try:
        catalog = Catalog(state, read_database(path, tables.list_sessions))
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        catalog = Catalog(state, {}, str(error))
        is_news = known is None or known.fault != catalog.fault
        if is_news and not _is_foreign(path, error):
            log.info("runatlas: %s: skipped for now, since SQLite cannot read it: %s", path, error)
    _catalogs[path] = catalog
    return catalog


def last_listed(path: str, session_id: str) -> Listed | None:
    """A session as the scan under way found it, without another look at a database that is being written."""
    catalog = _catalogs.get(path) or catalog_of(path)
    return catalog.sessions.get(session_id)


def _is_foreign(path: str, error: Exception) -> bool:
    is_no_database = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB
    return is_no_database and not os.path.basename(path).startswith("opencode")
