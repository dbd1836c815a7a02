"""What an agent's own records say of its subagents: the calls that it made to them, and what came back."""

import re
from typing import NamedTuple

from runatlas.model import Outcome
from runatlas.model.values import bounded, one_line
from runatlas.readers.drafts import ResultReport
from runatlas.readers.opencode.tools import Call
from runatlas.readers.untyped import text_in

_OPENING = re.compile(r'<(?:task id|subagent sessionID)="([^"]+)" state="(\w+)"[^\n]*>\n?')
_RESULT_START = re.compile(r"<task_(?:result|error)>")
_CLOSING_TAGS = ("</subagent>", "</task>", "</task_result>", "</task_error>")
_OUTCOMES: dict[str | None, Outcome] = {
    "ok": "done",
    "completed": "done",
    "failed": "failed",
    "error": "failed",
    "interrupted": "stopped",
    "cancelled": "stopped",
}


class Request(NamedTuple):
    """A call that started a subagent, or gave more work to one."""

    child: str
    call: Call
    response: str
    """The key of the response that made it."""
    is_message: bool


class Heard(NamedTuple):
    """How a subagent's work ended, as its caller was told."""

    child: str
    report: ResultReport


def request_in(call: Call, response: str) -> Request | None:
    """None if the call names no child: it was refused, or the harness was killed before it wrote the name."""
    addressed = one_line(call.argument("task_id", "sessionID"))
    child = one_line(text_in(call.metadata, "sessionId", "sessionID"))
    if child is None and call.status is None:
        child = addressed
    # Given an id that it does not know, OpenCode starts a new child.
    return Request(child, call, response, child == addressed) if child else None


def runs_in_background(call: Call) -> bool:
    """Whether the call returns while its child still works."""
    if call.status != "ok":
        return call.input.get("background") is True
    return call.metadata.get("background") is True or call.metadata.get("status") == "running"


def result_of(request: Request) -> Heard | None:
    """What a call that waited for its child was told."""
    call = request.call
    outcome = _OUTCOMES.get(call.status)
    if outcome is None or runs_in_background(call):
        return None
    text = None if outcome == "stopped" else bounded(untagged(call.output))
    return Heard(request.child, ResultReport(outcome, call.end_ms, "tool_result", text))


def notification_in(text: str, t_ms: int | None) -> Heard | None:
    """What the harness wrote when a child in the background had ended, if this text is that."""
    opening = _OPENING.match(text)
    if opening is None or opening[2] not in _OUTCOMES:
        return None
    return Heard(opening[1], ResultReport(_OUTCOMES[opening[2]], t_ms, "task_notification", bounded(untagged(text))))


def untagged(text: str) -> str:
    """A child's answer without what the harness wrapped it in."""
    start = _OPENING.match(text) if text.startswith("<subagent") else _RESULT_START.search(text)
    if start is None:
        return text
    text = text[start.end() :].strip()
    for tag in _CLOSING_TAGS:
        text = text.removesuffix(tag).rstrip()
    return text
