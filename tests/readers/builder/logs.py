"""Builds sessions straight from events."""

from runatlas.model import MAIN
from runatlas.model.conversation import unpack
from runatlas.readers.builder.log import AgentLog
from runatlas.readers.builder.session import build_session
from runatlas.readers.drafts import AgentDraft, SessionDraft
from runatlas.readers.events import CallEnded, CallStarted, TurnStarted

T0 = 1_770_000_000_000
OPENING = TurnStarted(T0, "person")


def agent(*events, id=MAIN, keeps_words=True, **fields):
    log = AgentLog.new("s", id, keeps_words)
    for event in events:
        log.add(event)
    return AgentDraft(log, "main" if id == MAIN else "task", **fields)


def build(*agents, cwd="/work/shop", **fields):
    return build_session(SessionDraft("s", "toy", list(agents), cwd, **fields), agents[0].log.keeps_words)


def trace_of(*events, **fields):
    """Of a main agent whose first turn opens at 0."""
    return build(agent(OPENING, *events), **fields).trace


def words(built):
    return [(said.part, said.text) for said in unpack(built.conversation)]


def shell(command, output="", status="ok", id="c", **fields):
    return CallStarted(id, T0 + 1, "sh", "shell", command, **fields), CallEnded(id, T0 + 2, status, output)
