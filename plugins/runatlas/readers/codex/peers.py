"""What one thread recorded of other agents: whom it spawned, what it sent, and what came back."""

from typing import Any, NamedTuple

from msgspec import Struct

from runatlas.model import Evidence, Outcome
from runatlas.model.values import bounded
from runatlas.readers.codex.headers import safe_id
from runatlas.readers.codex.records import Payload
from runatlas.readers.codex.tools import json_object

_ERRORED = "Agent errored:"


class Contact(Struct):
    """A call that spawned an agent or sent it a message, and that Codex accepted."""

    thread_id: str
    t_ms: int | None
    text: str | None = None
    agent_path: str | None = None


class Heard(NamedTuple):
    """How a child's work ended, as its parent was told."""

    thread_id: str
    outcome: Outcome
    t_ms: int | None
    source: Evidence
    text: str | None = None


class Peers(Struct):
    """One thread's dealings with others."""

    spawns: dict[str, Contact] = {}
    """By call id, as are the messages."""
    messages: dict[str, Contact] = {}
    heard: list[Heard] = []
    threads_by_path: dict[str, str] = {}
    idle: set[str] = set()
    """The children that have reported since they were last given work. The first tool set repeats each report."""

    def note_activity(self, activity: Payload, t_ms: int | None, message: str | None) -> None:
        """The second tool set records which thread a call reached."""
        if not activity.agent_thread_id:
            return
        thread_id = safe_id(activity.agent_thread_id)
        call_id = activity.id or activity.event_id or ""
        if activity.agent_path:
            self.threads_by_path[activity.agent_path] = thread_id
        if activity.kind == "started":
            self.spawns.setdefault(call_id, Contact(thread_id, t_ms, message, activity.agent_path))
        elif activity.kind == "interacted":
            self._send(call_id, Contact(thread_id, t_ms, message))
        elif activity.kind == "interrupted":
            self.note_status(thread_id, "interrupted", t_ms, "tool_result")

    def note_item(self, item: Payload, call_id: str, t_ms: int | None, message: str | None) -> None:
        """An item of the first tool set, which is all that a call from a script leaves."""
        if item.status == "failed" and item.tool != "wait":
            return
        for receiver in item.receiver_thread_ids or ():
            contact = Contact(safe_id(receiver), t_ms, message)
            if item.tool == "spawn_agent":
                self.spawns.setdefault(call_id, contact)
            elif item.tool == "send_input":
                self._send(call_id, contact)
        if item.tool == "wait":
            for thread_id, status in (item.agents_states or {}).items():
                self.note_status(thread_id, status, t_ms, "tool_result")

    def note_output(self, call_id: str, asked: Contact, output: str, t_ms: int | None) -> None:
        """The output of a call of the first tool set. `asked` is whom the call named, when, and with what."""
        answer = json_object(output)
        if isinstance(child := answer.get("agent_id"), str):
            self.spawns.setdefault(call_id, Contact(safe_id(child), asked.t_ms, asked.text))
        elif "submission_id" in answer:
            self._send(call_id, asked)
        elif answer.get("previous_status") == "running":
            self.note_status(asked.thread_id, "shutdown", t_ms, "tool_result")
        elif not asked.text:
            for thread_id, status in json_object(answer.get("status")).items():
                self.note_status(thread_id, status, t_ms, "tool_result")

    def note_status(self, agent: str, status: Any, t_ms: int | None, source: Evidence) -> None:
        """An agent's status, in the first tool set's words. It is named by its path or its thread."""
        thread_id = self.threads_by_path.get(agent) or safe_id(agent)
        if thread_id in self.idle:
            return
        ended = json_object(status)
        if status in ("shutdown", "interrupted"):
            heard = Heard(thread_id, "stopped", t_ms, source)
        elif "errored" in ended:
            heard = Heard(thread_id, "failed", t_ms, source, bounded(ended["errored"]))
        elif ended.get("completed"):
            heard = Heard(thread_id, "done", t_ms, source, bounded(ended["completed"]))
        else:
            return
        self.heard.append(heard)
        self.idle.add(thread_id)

    def note_answer(self, author: str, text: str, t_ms: int | None) -> None:
        """A final answer of the second tool set, which comes once for each turn."""
        if thread_id := self.threads_by_path.get(author):
            outcome: Outcome = "failed" if text.startswith(_ERRORED) else "done"
            self.heard.append(Heard(thread_id, outcome, t_ms, "message", bounded(text)))
            self.idle.add(thread_id)

    def _send(self, call_id: str, contact: Contact) -> None:
        if call_id not in self.messages:
            self.messages[call_id] = contact
            self.idle.discard(contact.thread_id)
