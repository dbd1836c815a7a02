"""Stores a new reading of a session, and decides what is kept of the one before."""

import sqlite3
from collections.abc import Collection
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from runatlas.model import Notice, Record, Trace
from runatlas.model.conversation import merge_conversations
from runatlas.model.merge import merge
from runatlas.store.conversations import conversation_digests, store_conversation, stored_conversation
from runatlas.store.faults import UNDECODABLE
from runatlas.store.queries import Origin, compress_reading, decode_trace, load_readings
from runatlas.store.reading import Reading
from runatlas.store.rows import Unsettled, rewrite_session
from runatlas.store.scan import SessionSource

# A fingerprint that no files have, so that the session is read again.
_READ_AGAIN = ""


class ArchivedReading(NamedTuple):
    """One reading of a session, as another store holds it."""

    session_id: str
    origin: Origin
    sizes: bytes
    """As JSON."""
    trace: bytes
    """As JSON."""
    conversation: bytes
    places: list[str]


class _Response(Record, frozen=True):
    key: str
    request_key: str | None = None
    inherited: bool = False


class _Outline(Record, frozen=True):
    """Enough of a trace to tell whether another has lost anything, in a fraction of the memory."""

    usage: tuple[_Response, ...] = ()
    notices: tuple[Notice, ...] = ()
    fork_source: str | None = None


def archive_reading(db: sqlite3.Connection, found: SessionSource, reading: Reading, copies: Unsettled) -> None:
    """Writes a reading and brings the session's rows in line. Call it inside a transaction.

    While transcripts only grow, the new reading replaces the old, so a better parser also takes back its mistakes.
    Once they have lost something, the two are merged. A trace file's reading is always just what the file holds.
    """
    key = (found.session_id, found.origin)
    trace, conversation, sizes = reading.trace, reading.conversation, found.sizes()
    readings = load_readings(db, found.session_id)
    before = readings.pop(found.origin, None)
    keeps_stored_words = False

    if before and found.origin == "transcripts":
        largest = _largest_sizes(db, *key)
        has_shrunk = any(sizes.get(name, -1) < size for name, size in largest.items())
        has_lost = has_shrunk or (before != trace and not _holds_all_usage(trace, before))
        if has_lost and before != trace:
            trace = _merged(before, trace, present=sizes)
        if has_lost and conversation:
            conversation = merge_conversations(stored_conversation(db, *key), conversation)
        if not conversation and found.origin in conversation_digests(db, found.session_id):
            # `keep_conversations` has been turned off, or the files have been emptied.
            keeps_stored_words = True
            trace = msgspec.json.encode(replace(decode_trace(trace), has_conversation=True))
        sizes = largest | {name: max(size, largest.get(name, 0)) for name, size in sizes.items()}

    has_changed = before != trace
    del before  # It may be large, and writing the rows is when memory peaks.
    fingerprint = found.fingerprint if reading.is_whole else _READ_AGAIN
    row = (*key, fingerprint, msgspec.json.encode(sizes, order="sorted"), compress_reading(trace))
    db.execute("INSERT OR REPLACE INTO readings VALUES (?, ?, ?, ?, ?)", row)
    del row
    if not keeps_stored_words:
        has_changed |= store_conversation(db, *key, conversation)
    if has_changed:
        rewrite_session(db, found.session_id, readings | {found.origin: trace}, copies)


def merge_archived(db: sqlite3.Connection, theirs: ArchivedReading, copies: Unsettled) -> bool:
    """Takes in another store's reading, and says whether that changed anything. Call it inside a transaction."""
    key = (theirs.session_id, theirs.origin)
    trace, conversation = theirs.trace, theirs.conversation
    sizes = msgspec.json.decode(theirs.sizes, type=dict[str, int])
    ours = _sound_trace(db, *key)
    if ours:
        if theirs.origin == "trace files":
            return False  # It is always just what the file holds.
        our_sizes = _largest_sizes(db, *key)
        if ours != trace:
            older, newer = sorted((trace, ours), key=lambda blob: _fullness(decode_trace(blob)))
            trace = _merged(older, newer, present=our_sizes if newer is ours else sizes)
        sizes = our_sizes | {name: max(size, our_sizes.get(name, 0)) for name, size in sizes.items()}
    conversation = merge_conversations(conversation, stored_conversation(db, *key))
    row = (*key, _READ_AGAIN, msgspec.json.encode(sizes, order="sorted"), compress_reading(trace))
    db.execute(
        "INSERT INTO readings VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT (session_id, origin) DO UPDATE SET sizes = excluded.sizes, trace = excluded.trace",
        row,
    )
    has_changed = store_conversation(db, *key, conversation) or trace != ours
    if has_changed:
        rewrite_session(db, theirs.session_id, copies=copies)
    return has_changed


def _sound_trace(db: sqlite3.Connection, session_id: str, origin: Origin) -> bytes | None:
    """None also if it is damaged, so that a backup can mend it."""
    try:
        trace = load_readings(db, session_id).get(origin)
        if trace:
            decode_trace(trace)
    except UNDECODABLE:
        return None
    return trace


def _fullness(trace: Trace) -> tuple[int, bool]:
    """Of two readings, the one that saw the later moment is believed, and then the one with more than format 1 kept."""
    return (trace.start_epoch_ms or 0) + trace.end_ms, bool(trace.remarks)


def _largest_sizes(db: sqlite3.Connection, session_id: str, origin: Origin) -> dict[str, int]:
    query = "SELECT sizes FROM readings WHERE session_id = ? AND origin = ?"
    (stored,) = db.execute(query, (session_id, origin)).fetchone()
    return msgspec.json.decode(stored, type=dict[str, int])


def _merged(old_blob: bytes, new_blob: bytes, present: Collection[str]) -> bytes:
    old, new = decode_trace(old_blob), decode_trace(new_blob)
    of_lost_files = (notice for notice in old.notices if ascii(notice.file) not in present)
    return msgspec.json.encode(replace(merge(old, new), notices=tuple(dict.fromkeys((*new.notices, *of_lost_files)))))


def _holds_all_usage(new_blob: bytes, old_blob: bytes) -> bool:
    """Sizes alone do not tell: a file may have been cut short, and then have grown again."""
    new, old = (msgspec.json.decode(blob, type=_Outline) for blob in (new_blob, old_blob))
    if old.fork_source == "shared_history" and new.fork_source is None:
        return False  # The origin that it was inferred from has been deleted.
    keys = {key for usage in new.usage for key in (usage.key, usage.request_key) if key}
    unreadable = any(notice.damage == "unreadable" for notice in new.notices)
    return not unreadable and all(u.inherited or u.key in keys or u.request_key in keys for u in old.usage)
