"""Writes a session's rows from its readings, and settles which session pays for a response that several hold."""

import hashlib
import sqlite3

from runatlas.model import Trace
from runatlas.store.conversations import conversation_digests
from runatlas.store.copies import without_copies
from runatlas.store.queries import Origin, copied_responses, load_readings, merge_readings
from runatlas.store.steps import STEP_TABLES, insert_steps
from runatlas.times import iso_time

# Pairs each response of a session with the same response in other sessions.
_SHARED = """
    SELECT mine.key, other.session_id FROM responses AS mine
    JOIN responses AS other ON other.key = mine.key AND other.session_id != mine.session_id
    WHERE mine.session_id = :id
    UNION ALL
    SELECT mine.key, other.session_id FROM responses AS mine
    JOIN responses AS other ON other.request_key = mine.request_key AND other.session_id != mine.session_id
    WHERE mine.session_id = :id
"""


def rewrite_session(db: sqlite3.Connection, session_id: str, readings: dict[Origin, bytes] | None = None) -> None:
    """Brings every table in line with the session's readings. Call it inside the transaction that changed them."""
    touched = set()
    if db.execute("SELECT 1 FROM sessions WHERE id = ?", (session_id,)).fetchone():
        touched = {other for _, other in db.execute(_SHARED, {"id": session_id})}
        db.execute("DELETE FROM sessions WHERE id = ?", (session_id,))
    if (readings := readings or load_readings(db, session_id)) and (trace := merge_readings(readings)).agents:
        _insert_responses(db, trace)
        shared = db.execute(_SHARED, {"id": session_id}).fetchall()
        touched |= {other for _, other in shared}
        _write_settled(db, trace, readings, _payers(db, session_id, shared))
    for other in sorted(touched):
        payers = _payers(db, other, db.execute(_SHARED, {"id": other}).fetchall())
        if payers != copied_responses(db, other):
            readings = load_readings(db, other)
            db.execute("UPDATE responses SET copied_from = NULL WHERE session_id = ?", (other,))
            for table in ("agents", "orchestration_edges", *STEP_TABLES):
                db.execute(f"DELETE FROM {table} WHERE session_id = ?", (other,))
            _write_settled(db, merge_readings(readings), readings, payers)


def _insert_responses(db: sqlite3.Connection, trace: Trace) -> None:
    start = trace.start_epoch_ms or 10**15
    # A copy keeps its origin's times. Then the one whose file was opened first, or that ended first, is the older.
    seniority = f"{start:016} {trace.opened_epoch_ms or start:016} {start + trace.end_ms:016} {trace.id}"
    branches = "\n".join(filter(None, (trace.branch, *trace.earlier_branches)))
    db.execute(
        "INSERT INTO sessions (id, harness, host_id, seniority, branches, digest) VALUES (?, ?, ?, ?, ?, '')",
        (trace.id, trace.harness, trace.host_id, seniority, branches),
    )
    db.executemany(
        "INSERT INTO responses VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
        ((trace.id, u.key, u.request_key, u.agent_id, u.model, *u.counts) for u in trace.usage if not u.inherited),
    )


def _payers(db: sqlite3.Connection, session_id: str, shared: list[tuple[str, str]]) -> dict[str, str]:
    """For each response of this session that an older one holds, the oldest."""
    if not shared:
        return {}
    seniority = {
        id_: db.execute("SELECT seniority FROM sessions WHERE id = ?", (id_,)).fetchone()[0]
        for id_ in {session_id, *(other for _, other in shared)}
    }
    older = [(key, other) for key, other in shared if seniority[other] < seniority[session_id]]
    return dict(sorted(older, key=lambda pair: seniority[pair[1]], reverse=True))


def _write_settled(db: sqlite3.Connection, trace: Trace, readings: dict[Origin, bytes], payers: dict[str, str]) -> None:
    trace = without_copies(trace, payers)
    digest = hashlib.sha256(repr(sorted(payers.items())).encode())
    for origin in sorted(readings):
        digest.update(readings[origin])
    digest.update(repr(conversation_digests(db, trace.id)).encode())
    db.execute(
        "UPDATE sessions SET forked_from = ?, started_at = ?, ended_at = ?, digest = ? WHERE id = ?",
        (trace.forked_from, _iso(trace, 0), _iso(trace, trace.end_ms), digest.hexdigest()[:20], trace.id),
    )
    if payers:
        db.executemany(
            "UPDATE responses INDEXED BY responses_by_key SET copied_from = ? WHERE key = ? AND session_id = ?",
            ((payer, key, trace.id) for key, payer in payers.items()),
        )
    db.executemany(
        "INSERT INTO agents VALUES (?, ?, ?, ?, ?, ?)",
        ((trace.id, agent.id, agent.public_id, agent.kind, agent.run_id, agent.outcome) for agent in trace.agents),
    )
    db.executemany(
        "INSERT INTO orchestration_edges VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
        (
            (trace.id, edge.sender, edge.receiver, edge.source, trace.instance, trace.host_id, _iso(trace, edge.t_ms))
            for edge in trace.edges
            if edge.kind == "spawn"
        ),
    )
    insert_steps(db, trace)


def _iso(trace: Trace, t_ms: int | None) -> str | None:
    return None if trace.start_epoch_ms is None or t_ms is None else iso_time(trace.start_epoch_ms + t_ms)
