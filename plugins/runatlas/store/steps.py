"""Writes the rows that tell what a session did: its tool calls, the files that they changed, and its commits."""

import sqlite3
from contextlib import suppress

import msgspec

from runatlas.model import CallStatus, Span, Trace
from runatlas.store.copies import without_copies
from runatlas.store.links import write_links, write_origins
from runatlas.store.queries import copied_responses, load_readings, merge_readings

STEP_TABLES = ("tool_calls", "file_changes", "session_refs")

# SQLite writes the times, several times faster than Python would. Without the session's start they are NULL.
_INSERT_CALL = """
    INSERT INTO tool_calls VALUES (
        ?1, ?2, ?3, ?4, ?5, ?6,
        strftime('%Y-%m-%dT%H:%M:%fZ', (?7 + ?8) / 1000.0, 'unixepoch'),
        strftime('%Y-%m-%dT%H:%M:%fZ', (?7 + ?9) / 1000.0, 'unixepoch')
    )
"""


def insert_steps(db: sqlite3.Connection, trace: Trace) -> None:
    """Adds the rows of a trace whose copied history has been taken out."""
    calls = [span for span in trace.spans if span.kind != "advisor"]
    start = trace.start_epoch_ms
    db.executemany(
        _INSERT_CALL,
        ((trace.id, c.agent_id, c.call_id, c.tool, c.action, _status(c), start, c.start_ms, c.end_ms) for c in calls),
    )
    db.executemany(
        "INSERT INTO file_changes VALUES (?, ?, ?, ?, ?, ?)",
        (
            (trace.id, call.agent_id, call.call_id, change.path, change.lines_added, change.lines_removed)
            for call in calls
            for change in call.changes
        ),
    )
    db.executemany(
        "INSERT OR IGNORE INTO session_refs VALUES (?, ?, ?, ?)",
        ((trace.id, ref.agent_id, ref.kind, ref.value) for ref in trace.references if ref.kind in ("commit", "pr")),
    )


def insert_steps_of_format_1(db: sqlite3.Connection) -> None:
    """Fills the new tables of a store that is being migrated, and changes no row that it had."""
    session_ids = [session_id for (session_id,) in db.execute("SELECT id FROM sessions")]
    for session_id in session_ids:
        # One damaged session must not keep the others from being migrated. It is reported when it is asked for.
        with suppress(msgspec.DecodeError):
            trace = without_copies(merge_readings(load_readings(db, session_id)), copied_responses(db, session_id))
            insert_steps(db, trace)
            write_origins(db, trace)
    write_links(db, session_ids)


def _status(call: Span) -> CallStatus | None:
    if call.id or call.status or call.end_ms is None or call.kind == "wait":
        return call.status
    # Format 1 kept only whether the harness flagged the result, and for a wait not even that.
    return "failed" if call.failed else "ok"
