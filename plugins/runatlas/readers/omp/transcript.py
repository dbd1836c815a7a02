"""Reads one agent's file. Times stay epoch milliseconds until the session's start is known."""

import json
from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from runatlas.model import MAIN, Compaction, Evidence, Outcome, Reference, Span, Trigger, Usage, response_key
from runatlas.model.values import bounded, count, epoch_ms, one_line
from runatlas.readers.omp import tools
from runatlas.readers.omp.entries import Block, Entry, Fields, Message, fields, rows, text_of, word
from runatlas.readers.omp.layout import run_agent_id
from runatlas.readers.omp.peers import Peers, agent_id
from runatlas.readers.omp.todos import TodoList
from runatlas.readers.omp.tools import Call
from runatlas.readers.omp.turns import Ending, Turns
from runatlas.readers.omp.usage import usage_of

_ASSIGNMENT_PREFIX = "Complete assignment thoroughly:"
_ONLY_OMP_WRITES = ("title", "title_change", "session_init", "model_usage")
_STOPS: dict[str | None, tuple[Outcome | None, Evidence]] = {
    "stop": ("done", "final_answer"),
    "length": (None, "final_answer"),
    "error": ("failed", "api_error"),
    "aborted": ("stopped", "interrupt"),
}


class Transcript:
    """Entries of every branch count: an abandoned one did happen, and cost money."""

    def __init__(self, owner: str, first_trigger: Trigger, copied_before_ms: int = 0) -> None:
        self.owner = owner
        self.header: Entry | None = None
        self.copied_before_ms = copied_before_ms
        self.has_copies = False
        self.is_omp = False
        self.start_ms: int | None = None
        self.end_ms: int | None = None
        self.title: str | None = None
        self.agent_type: str | None = None
        self.model: str | None = None
        self.prompts: list[str] = []
        """Copied ones too, since a fork keeps its origin's title."""
        self.turns = Turns(first_trigger)
        self.peers = Peers(owner)
        self.todos = TodoList(owner)
        self.spans: list[Span] = []
        self.usage: list[Usage] = []
        self.compactions: list[Compaction] = []
        self.references: list[Reference] = []
        self.advice: list[tuple[int, str | None, str | None]] = []
        """The time, the advisor's name and the text of each note that it was given."""
        self.inline: list[Transcript] = []
        self._first_trigger = first_trigger
        self._model_in_use: str | None = None
        self._calls: dict[str, Call] = {}
        self._now = 0

    @property
    def is_copy(self) -> bool:
        """Whether all its work was done before the fork."""
        return self.has_copies and not self.turns.stints

    def read(self, entries: Iterable[Entry]) -> "Transcript":
        seen: set[tuple[str, int]] = set()
        for entry in entries:
            self._now = epoch_ms(entry.timestamp) or self._now
            if entry.id:
                if (entry.id, self._now) in seen:
                    continue
                seen.add((entry.id, self._now))
            self._note_settings(entry)
            copied = 0 < self._now < self.copied_before_ms
            self.has_copies |= copied
            self._count_usage(entry, copied)
            if not copied:
                self._follow(entry)
        self._abandon_calls()
        return self

    def _note_settings(self, entry: Entry) -> None:
        kind, message = entry.type, entry.message
        self.is_omp |= kind in _ONLY_OMP_WRITES or bool(message and message.attribution)
        if kind == "session" and self.header is None:
            self.header, self._model_in_use = entry, entry.model_id
            self.title = self.title or one_line(entry.title)
            if entry.parent_session or entry.branched_from:
                self.copied_before_ms = max(self.copied_before_ms, self._now)
        elif kind in ("title", "title_change", "session_info"):
            self.title = one_line(entry.title or entry.name) or self.title
        elif kind == "session_init":
            self.agent_type = one_line(entry.agent)
        elif kind == "model_change":
            self.is_omp |= bool(entry.model)
            self._model_in_use = entry.model_id or (entry.model or "").split("/", 1)[-1]
        elif message and message.role == "assistant":
            self._model_in_use = message.model or self._model_in_use
        elif message and message.role == "user" and (prompt := bounded(text_of(message.content))):
            self.prompts.append(prompt)

    def _count_usage(self, entry: Entry, copied: bool) -> None:
        # A tool result may repeat what its children spent, so of messages only replies count.
        spender = entry.message if entry.message and entry.message.role == "assistant" else entry
        if spender.usage:
            model = spender.model or self._model_in_use
            if usage := usage_of(spender.usage, self.owner, self._key(entry), model, self._now):
                self.usage.append(replace(usage, agent_id=MAIN, inherited=True, t_ms=None) if copied else usage)

    def _key(self, entry: Entry) -> str:
        """A copy keeps an entry's id and time. The id alone is too short to be unique, and format 1 has none."""
        message = entry.message or Message()
        began = str(epoch_ms(message.timestamp))
        return response_key(entry.id or self.owner, str(self._now), began, message.response_id or "")

    def _follow(self, entry: Entry) -> None:
        message = entry.message
        if entry.custom_type == "session_exit":
            # Written in every file when the process closes, so it is no record of this agent's work.
            self._abandon_calls()
            self.turns.close()
            return
        if self._now and entry.type != "title":
            self.start_ms = min(self.start_ms or self._now, self._now)
            self.end_ms = max(self.end_ms or 0, self._now)
        if entry.type == "custom_message":
            self._delivery(entry.custom_type, entry.content, fields(entry.details))
        elif entry.type == "custom":
            self._custom(entry.custom_type, fields(entry.data))
        elif entry.type == "compaction":
            before, after = count(entry.tokens_before) or None, count(entry.tokens_after) or None
            self.compactions.append(Compaction(self.owner, self._now, before, after))
        elif message is None:
            return
        elif message.role == "user":
            self._prompt(message)
        elif message.role == "assistant":
            self._reply(message, self._key(entry))
        elif message.role == "toolResult" and (call := self._calls.pop(message.tool_call_id or "", None)):
            self._result(call, message)
        elif message.role in ("custom", "hookMessage"):
            self._delivery(message.custom_type, message.content, fields(message.details))

    def _custom(self, kind: str | None, data: Fields) -> None:
        if kind == "tool_execution_start" and (call := self._calls.get(word(data.get("toolCallId")))):
            self._calls[call.id] = replace(call, start_ms=epoch_ms(data.get("startedAt")) or self._now)
            self.turns.touch(self._now)
        elif kind == "user_todo_edit":
            self.todos.update(data.get("phases"), self._now)

    def _delivery(self, kind: str | None, content: str | list[Block] | None, details: Fields) -> None:
        self._settle_yields()
        if kind == "irc:incoming":
            self.peers.receive(details, self._now)
            self.turns.wake("result" if details.get("wakeRelay") else "message", self._now)
        elif kind == "irc:autoreply":
            self.turns.unwake()
        elif kind == "async-result":
            self.peers.accept_jobs(details, self._now, "task_notification", text_of(content))
            self.turns.wake("result", self._now)
        elif kind == "skill-prompt" and self._first_trigger == "person":
            self.turns.begin("person", self._now)
        elif kind == "advisor":
            notes = rows(details.get("notes"))
            self.advice += [(self._now, one_line(note.get("advisor")), bounded(note.get("note"))) for note in notes]
            self.turns.expect("message")

    def _prompt(self, message: Message) -> None:
        self._settle_yields()
        text, turns = text_of(message.content), self.turns
        from_agent = message.attribution == "agent" or message.synthetic
        if self._first_trigger == "message":
            # An advisor is shown its host's transcript in several pieces, and reviews them together.
            if not turns.current or turns.current.replied:
                turns.begin("message", self._now)
        elif message.steering and from_agent:
            self.peers.steered(text, epoch_ms(message.timestamp) or self._now)
            turns.wake("message", self._now)
        elif self._first_trigger == "spawn" and not turns.stints:
            turns.begin("spawn", self.start_ms or self._now, bounded(text.removeprefix(_ASSIGNMENT_PREFIX)))
        elif message.attribution == "user" or (self._first_trigger == "person" and not from_agent):
            turns.begin("person", self._now, bounded(text))
        elif not message.synthetic:
            turns.expect("message")

    def _reply(self, message: Message, key: str) -> None:
        blocks = message.content if isinstance(message.content, list) else []
        # The calls of a reply that broke off were never run.
        broke_off = message.stop_reason in ("error", "aborted")
        calls = [] if broke_off else [block for block in blocks if block.type == "toolCall"]
        began_ms = min(max(epoch_ms(message.timestamp) or self._now, self.start_ms or 0), self._now)
        self._abandon_calls()
        if not self.turns.reply(began_ms, self._now, bool(calls)):
            return
        self.model = one_line(message.model) or self.model
        for block in calls:
            if block.id:
                tool = one_line(block.name) or "unknown"
                self._calls[block.id] = Call(block.id, tool, fields(block.arguments), self._now, key)
        if not calls and message.stop_reason in _STOPS:
            text = bounded(message.error_message if broke_off else text_of(message.content))
            self.turns.close(Ending(self._now, *_STOPS[message.stop_reason], text))

    def _result(self, call: Call, message: Message) -> None:
        details = fields(message.details)
        self.turns.touch(self._now)
        span = self._span(call, details, failed=bool(message.is_error))
        self.references += tools.references(call, text_of(message.content), self.owner)
        if call.is_send:
            report = fields(details.get("message")) or details
            self.peers.send(call, report, call.start_ms if span.kind == "wait" else self._now)
            self.peers.waited(report, self._now)
        elif call.concerns_peers:
            self.peers.waited(details, self._now)
        elif call.tool in tools.SPAWN_TOOLS:
            self.peers.spawned(call, details, self._now)
            self._read_inline_children(call, details)
        elif message.is_error:
            return
        elif call.tool in tools.YIELD_TOOLS:
            self._yield(call, details, self._now)
        elif call.tool in tools.TODO_TOOLS:
            self.todos.update(details.get("phases"), self._now)
        elif call.tool == "advise" and self.turns.current and (note := bounded(call.arguments.get("note"))):
            self.turns.current.advice.append(note)

    def _span(self, call: Call, details: Fields | None, failed: bool = False) -> Span:
        kind = tools.span_kind(call, details)
        end_ms = None if details is None else max(self._now, call.start_ms)
        other = tools.waited_for(call, details or {}) if kind == "wait" else None
        # A wait that a message cut short, or that found no peer running, is flagged as an error and is none.
        failed = failed and kind != "wait"
        self.spans.append(Span(self.owner, kind, call.start_ms, end_ms, call.tool, agent_id(other), failed, call.line))
        return self.spans[-1]

    def _yield(self, call: Call, details: Fields, t_ms: int) -> None:
        stated = {**call.arguments, **fields(call.arguments.get("result")), **details}
        if isinstance(stated.get("type"), list):
            return  # one section of a result that is still being written
        failed = stated.get("status") == "aborted" or (stated.get("status") != "success" and stated.get("error"))
        text = _as_text(stated.get("error" if failed else "data"))
        self.turns.close(Ending(t_ms, "failed" if failed else "done", "yield", text))

    def _settle_yields(self) -> None:
        """The harness may stop an agent between its yield and that call's result."""
        for call in [call for call in self._calls.values() if call.tool in tools.YIELD_TOOLS]:
            del self._calls[call.id]
            self._yield(call, {}, call.start_ms)

    def _abandon_calls(self) -> None:
        self._settle_yields()
        for call in self._calls.values():
            self._span(call, None)
        self._calls.clear()

    def _read_inline_children(self, call: Call, details: Fields) -> None:
        """pi's `subagent` extensions put each child's messages in the call's result, or name its file, or both."""
        for index, row in enumerate(rows(details.get("results"))):
            filed = run_agent_id(word(row.get("sessionFile")))
            if filed or ("messages" in row and "id" not in row and self.owner == MAIN):
                child = filed or response_key(call.response, call.id, str(index))
                self.peers.add_child(child, call, row, self._now)
                self.peers.accept_result(child, row, self._now)
                if entries := _inline_entries(rows(row.get("messages"))):
                    self.inline.append(Transcript(child, "spawn").read(entries))


def _inline_entries(messages: list[Fields]) -> list[Entry]:
    try:
        parsed = msgspec.convert(messages, list[Message])
    except (ValueError, RecursionError):
        return []
    return [Entry("message", timestamp=message.timestamp, message=message) for message in parsed]


def _as_text(data: object) -> str | None:
    """A result is any JSON value, and most often an object with one text in it."""
    if isinstance(data, dict) and len(data) == 1 and isinstance(only := next(iter(data.values())), str):
        data = only
    try:
        return bounded(data if data is None or isinstance(data, str) else json.dumps(data, ensure_ascii=False))
    except RecursionError:
        return None
