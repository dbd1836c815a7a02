"""Decides what is kept when a session's transcripts are read again."""

from collections.abc import Collection

import msgspec
from msgspec.structs import replace

from runatlas.model import Notice, Record
from runatlas.model.merge import merge
from runatlas.store.queries import decode_trace


class _Response(Record, frozen=True):
    key: str
    request_key: str | None = None
    inherited: bool = False


class _Outline(Record, frozen=True):
    """Enough of a trace to tell whether another has lost anything, in a fraction of the memory."""

    usage: tuple[_Response, ...] = ()
    notices: tuple[Notice, ...] = ()


def archived(old_blob: bytes, new_blob: bytes, shrunk: Collection[str], present: Collection[str]) -> bytes:
    """While files only grow, the new reading replaces the old, so a better parser also takes back its mistakes."""
    if not shrunk and _holds_all_usage(new_blob, old_blob):
        return new_blob
    old, new = decode_trace(old_blob), decode_trace(new_blob)
    of_lost_files = (notice for notice in old.notices if ascii(notice.file) not in present)
    return msgspec.json.encode(replace(merge(old, new), notices=tuple(dict.fromkeys((*new.notices, *of_lost_files)))))


def _holds_all_usage(new_blob: bytes, old_blob: bytes) -> bool:
    """Sizes alone do not tell: a file may have been cut short, and then have grown again."""
    new, old = (msgspec.json.decode(blob, type=_Outline) for blob in (new_blob, old_blob))
    keys = {key for usage in new.usage for key in (usage.key, usage.request_key) if key}
    unreadable = any(notice.damage == "unreadable" for notice in new.notices)
    return not unreadable and all(u.inherited or u.key in keys or u.request_key in keys for u in old.usage)
