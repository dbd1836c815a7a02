"""What one agent's file says about the others: whom it spawned, wrote to and heard from, and whose work it took."""

import re
from dataclasses import dataclass, field

from runatlas.model import MAIN, Evidence, Outcome, Record, Usage, response_key
from runatlas.model.values import bounded, epoch_ms, one_line
from runatlas.readers.omp.entries import Fields, fields, items, rows, word
from runatlas.readers.omp.tools import Call
from runatlas.readers.omp.usage import usage_of

_RESULT_TAG = re.compile(r'<task-result id="([^"]{1,300})"[^>]{0,300}? status="([a-z ]{0,40})')
_PARENT_NOTE = re.compile(r"from parent agent `([^`\n]{1,300})`\.\s+Parent IRC message:(.*)", re.DOTALL)
_PARENT_TAG = re.compile(r'<irc from="parent" agent="([^"]{1,300})">(.*)', re.DOTALL)
_OUTCOMES: dict[str, Outcome] = {
    "completed": "done",
    "failed": "failed",
    "merge failed": "failed",
    "cancelled": "stopped",
    "aborted": "stopped",
}


class Child(Record, frozen=True):
    id: str
    t_ms: int
    response: str
    agent_type: str | None
    description: str | None
    prompt: str | None
    model: str | None
    usage: Usage | None
    """The parent's total for it, which counts only if its own transcript is absent."""


class Letter(Record, frozen=True):
    """One end's record of a message."""

    sender: str
    receiver: str
    t_ms: int
    body: str | None
    wakes: bool = False
    is_reply: bool = False
    relayed: bool = False
    """Marked as the harness's own reply for a woken agent."""
    steering: bool = False
    """The body was cut out of the harness's wording, so it may differ from what was sent."""


class Acceptance(Record, frozen=True):
    """An agent learns how another's work ended."""

    child: str
    by: str
    t_ms: int
    outcome: Outcome | None
    source: Evidence
    text: str | None = None


def agent_id(name: object) -> str | None:
    """Peers call the root "Main". A subagent may be named `main`, and must not become the root."""
    text = one_line(name)
    return MAIN if text in ("Main", "0-Main") else "main-subagent" if text == MAIN else text


def tagged_outcome(text: str | None) -> Outcome | None:
    tag = _RESULT_TAG.match(text or "")
    return _OUTCOMES.get(tag[2].strip()) if tag else None


@dataclass
class Peers:
    owner: str
    children: list[Child] = field(default_factory=list)
    sent: list[Letter] = field(default_factory=list)
    received: list[Letter] = field(default_factory=list)
    accepted: list[Acceptance] = field(default_factory=list)
    # Every later snapshot lists a settled job again, and an inbox can be read twice.
    _settled_jobs: set[tuple[str, str]] = field(default_factory=set)
    _letter_ids: set[str] = field(default_factory=set)

    def spawned(self, call: Call, details: Fields, t_ms: int) -> None:
        results = rows(details.get("results"))
        for row in results + rows(details.get("progress")):
            if child := agent_id(row.get("id")):
                self.add_child(child, call, row, t_ms)
        for row in results:
            if child := agent_id(row.get("id")):
                self.accept_result(child, row, t_ms)

    def add_child(self, child: str, call: Call, row: Fields, t_ms: int) -> None:
        model = _bare_model(row.get("resolvedModel")) or one_line(row.get("model"))
        total = usage_of(row.get("usage"), child, response_key(call.response, call.id, child), model, t_ms)
        prompt = bounded(row.get("assignment") or row.get("task"))
        agent_type, description = one_line(row.get("agent")), one_line(row.get("description"))
        self.children.append(Child(child, call.start_ms, call.response, agent_type, description, prompt, model, total))

    def accept_result(self, child: str, row: Fields, t_ms: int) -> None:
        code = row.get("exitCode")
        if isinstance(code, int) and code >= 0:
            outcome: Outcome = "stopped" if row.get("aborted") else "failed" if code or row.get("error") else "done"
            text = bounded(row.get("error") or row.get("output"))
            self.accepted.append(Acceptance(child, self.owner, t_ms, outcome, "tool_result", text))

    def accept_jobs(self, details: Fields, t_ms: int, source: Evidence, content: str = "") -> None:
        """A delivery says "has completed" of failures too: the status is in a field or in the result's tag."""
        jobs = rows(details.get("jobs")) or ([details] if "jobId" in details else [])
        for job in jobs:
            status, job_id = word(job.get("status")), word(job.get("id") or job.get("jobId"))
            if job.get("type") != "task" or status in ("running", "pending"):
                continue
            text = word(job.get("resultText") or job.get("errorText")) or content
            tags = dict(reversed(_RESULT_TAG.findall(text)))
            name = word(job.get("agentId") or job.get("agentUrlId")) or job_id
            if name not in tags and (unsuffixed := name.rpartition("-")[0]) in tags:
                name = unsuffixed
            if (child := agent_id(name)) and (job_id, child) not in self._settled_jobs:
                self._settled_jobs.add((job_id, child))
                outcome = _OUTCOMES.get(status or tags.get(name, "").strip())
                own_text = bounded(text) if len(tags) <= 1 else None
                self.accepted.append(Acceptance(child, self.owner, t_ms, outcome, source, own_text))

    def send(self, call: Call, details: Fields, t_ms: int) -> None:
        body = bounded(call.arguments.get("content" if call.tool == "write" else "message"))
        receipts = rows(details.get("receipts")) + [{"to": name} for name in items(details.get("delivered"))]
        for receipt in receipts:
            if receipt.get("outcome") != "failed" and (receiver := agent_id(receipt.get("to"))):
                wakes = receipt.get("outcome") in ("woken", "revived")
                self.sent.append(Letter(self.owner, receiver, t_ms, body, wakes=wakes))

    def receive(self, letter: Fields, t_ms: int) -> None:
        sender, letter_id = agent_id(letter.get("from")), word(letter.get("id"))
        if not sender or letter_id in self._letter_ids:
            return
        if letter_id:
            self._letter_ids.add(letter_id)
        body = bounded(letter.get("body") or letter.get("message"))
        sent_ms = epoch_ms(letter.get("ts")) or t_ms
        is_reply, relayed = bool(letter.get("replyTo")), bool(letter.get("wakeRelay"))
        self.received.append(Letter(sender, self.owner, sent_ms, body, is_reply=is_reply, relayed=relayed))

    def waited(self, details: Fields, t_ms: int) -> None:
        for letter in (fields(details.get("waited")), *rows(details.get("inbox"))):
            self.receive(letter, t_ms)
        self.accept_jobs(details, t_ms, "tool_result")

    def steered(self, text: str, t_ms: int) -> None:
        """A parent's message to a busy child is a prompt, with the sender only in its text."""
        found = _PARENT_NOTE.search(text) or _PARENT_TAG.search(text)
        if found and (sender := agent_id(found[1])):
            body = bounded(found[2].partition("</irc>")[0])
            self.received.append(Letter(sender, self.owner, t_ms, body, steering=True))


def _bare_model(resolved: object) -> str | None:
    """`provider/model:thinking level`, as a reply would name it."""
    model = word(resolved).split("/", 1)[-1]
    return one_line(re.sub(r":(?:off|minimal|low|medium|high|xhigh|max|auto)\Z", "", model))
