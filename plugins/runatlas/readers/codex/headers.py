"""What the first record of a rollout says about its thread."""

import re
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from runatlas.model import is_folder_name, response_key
from runatlas.model.files import SourceFile
from runatlas.model.ids import UUID
from runatlas.model.values import PATH_CHARS, epoch_ms, one_line
from runatlas.readers.codex.records import LINES, HistoryBase, Line, Payload, peek, texts_of
from runatlas.readers.jsonl import NoticeLog
from runatlas.readers.untyped import fields

_ROLLOUT_NAME = re.compile(rf"rollout-[\dT-]+-({UUID})(?:_({UUID}))?\.jsonl(?:\.zst)?")
_CWD = re.compile(r"<cwd>([^<\n]+)</cwd>|Current working directory: ([^\n]+)")
_PEEKED_RECORDS = 20


class Header(NamedTuple):
    """One file of a thread."""

    thread_id: str
    rollout_id: str
    """The thread's id, unless a revert began this file."""
    t_ms: int | None = None
    cwd: str | None = None
    branch: str | None = None
    provider: str | None = None
    root_id: str | None = None
    parent_id: str | None = None
    forked_from: str | None = None
    base: HistoryBase | None = None
    purpose: str | None = None
    """Why Codex started the thread by itself, such as `review` or `guardian`."""
    agent_path: str | None = None
    nickname: str | None = None
    role: str | None = None


# `serve` asks about every file every second.
@lru_cache(maxsize=2**16)
def read_header(file: SourceFile) -> Header | None:
    """None if it is no rollout. Where the header is damaged, a name that Codex gave still tells the thread."""
    notices = NoticeLog()
    lines = LINES.records(file, notices)
    first = next(lines, None)
    opens_with_damage = bool(notices.seen)
    named = _ROLLOUT_NAME.fullmatch(file.basename)
    header = None
    if first and first.type == "session_meta" and first.body.id:
        header = _header_in(first)
        second = next(lines, None)
        # A copy of the source's header tells a fork that does not name its source.
        if second and second.type == "session_meta" and not header.forked_from:
            header = header._replace(forked_from=_other_id(second.body.id, first.body))
    elif first and _is_bare_header(first, file):
        header = _header_in(first)._replace(cwd=_cwd_in_records(file))
    if named is None:
        return header
    thread_id = named[1]
    rollout_id = named[2] or thread_id
    if header and (header.thread_id == thread_id or not opens_with_damage):
        return header._replace(rollout_id=named[2] or header.thread_id)
    # A header that follows the damage is a copy of the source's.
    return Header(thread_id, rollout_id, cwd=_cwd_in_records(file), forked_from=header.thread_id if header else None)


def safe_id(stated: str) -> str:
    """A thread's id in a form that can name a folder."""
    return stated if is_folder_name(stated) else response_key(stated)


def _header_in(line: Line) -> Header:
    meta = line.body
    thread_id = safe_id(meta.id or "")
    subagent = fields(meta.source).get("subagent")
    spawn = fields(subagent).get("thread_spawn")
    return Header(
        thread_id=thread_id,
        rollout_id=thread_id,
        t_ms=epoch_ms(meta.timestamp) or epoch_ms(line.timestamp),
        cwd=one_line(meta.cwd, PATH_CHARS),
        branch=meta.git.branch if meta.git else None,
        provider=one_line(meta.model_provider),
        root_id=_other_id(meta.session_id, meta),
        parent_id=_other_id(meta.parent_thread_id or fields(spawn).get("parent_thread_id"), meta),
        forked_from=_other_id(meta.forked_from_id, meta),
        base=meta.history_base,
        purpose=one_line(subagent) or one_line(fields(subagent).get("other")),
        agent_path=meta.agent_path or one_line(fields(spawn).get("agent_path")),
        nickname=meta.agent_nickname or one_line(fields(spawn).get("agent_nickname")),
        role=meta.agent_role or one_line(fields(spawn).get("agent_role")),
    )


def _other_id(stated: object, meta: Payload) -> str | None:
    if stated and isinstance(stated, str) and stated != meta.id:
        return safe_id(stated)
    return None


def _is_bare_header(first: Line, file: SourceFile) -> bool:
    """An id and a time could be anyone's, so a message in Codex's form must follow."""
    if first.type or not (first.id and first.timestamp):
        return False
    lines = islice(peek(file), _PEEKED_RECORDS)
    parts = (part for line in lines if isinstance(line.content, list) for part in line.content)
    return any(part.type == "input_text" for part in parts)


def _cwd_in_records(file: SourceFile) -> str | None:
    for line in islice(peek(file), _PEEKED_RECORDS):
        if line.type == "turn_context" and line.body.cwd:
            return one_line(line.body.cwd, PATH_CHARS)
        for text in texts_of(line.body.content):
            if text.startswith("<environment_context>") and (found := _CWD.search(text)):
                return one_line(found[1] or found[2], PATH_CHARS)
    return None
