"""Writes small OMP sessions. Times are seconds from the session's start."""

import json
from datetime import UTC, datetime, timedelta

from runatlas.model.conversation import unpack
from runatlas.model.files import SourceFile
from runatlas.readers.builder.session import build_session
from runatlas.readers.omp import OmpReader
from runatlas.readers.protocol import ReadOptions

ROOT = "2026-01-05T10-00-00-000Z_s1"


def entry(t, kind, **fields):
    moment = datetime(2026, 1, 5, 10, tzinfo=UTC) + timedelta(seconds=t)
    return {"type": kind, "id": f"{kind}{t}", "timestamp": moment.isoformat(), **fields}


def header(t=0, **fields):
    return entry(t, "session", id="s1", cwd="/work/shop", **fields)


def prompt(t, text="Go."):
    return entry(t, "message", message={"role": "user", "content": text})


def reply(t, stop="stop", content=()):
    usage = {"input": 10, "output": 5, "cost": {"total": 0.25}}
    message = {"role": "assistant", "model": "m", "content": content, "stopReason": stop, "usage": usage}
    return entry(t, "message", message=message)


def call(t, tool, arguments=None, details=None, output="", error=False):
    """A call, and its result one second later."""
    result = {"role": "toolResult", "toolCallId": f"c{t}", "details": details, "content": output, "isError": error}
    block = {"type": "toolCall", "id": f"c{t}", "name": tool, "arguments": arguments}
    return [reply(t, "toolUse", [block]), entry(t + 1, "message", message=result)]


def incoming(t, sender, text):
    return entry(t, "custom_message", customType="irc:incoming", details={"from": sender, "message": text})


def write(folder, agent, *entries):
    path = folder / (f"{ROOT}/{agent}.jsonl" if agent else f"{ROOT}.jsonl")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(one) + "\n" for one in entries))


def files_in(folder):
    return [SourceFile(str(path), path.stat().st_size, 0) for path in sorted(folder.rglob("*")) if path.is_file()]


def claim_sessions(files):
    return OmpReader().claim(files)


def build(session, checkpoints=None):
    return build_session(OmpReader().read(session, ReadOptions(True, checkpoints)), True)


def read_session(session):
    return build(session).trace


def read(folder):
    (session,) = claim_sessions(files_in(folder))
    return read_session(session)


def read_with_words(folder, checkpoints=None):
    """The trace, and each text by its step and part."""
    (session,) = claim_sessions(files_in(folder))
    trace, conversation = build(session, checkpoints)
    return trace, {(words.step_id, words.part): words.text for words in unpack(conversation)}
