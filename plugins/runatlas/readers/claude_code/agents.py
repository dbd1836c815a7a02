"""Writes a session's threads out as the records of the model."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Literal

from runatlas.model import MAIN, Agent, Compaction, Edge, Reference, Span, Todo, Turn, Usage, public_agent_id
from runatlas.model.values import bounded, count, one_line
from runatlas.readers.claude_code.calls import ASKING_TOOLS, READING_TOOLS, SPAWNING_TOOLS, Call
from runatlas.readers.claude_code.cast import Cast
from runatlas.readers.claude_code.labels import step_label, unless_quoted, without_preamble
from runatlas.readers.claude_code.outcomes import decide_outcome, gather_reports
from runatlas.readers.claude_code.records import ToolInput
from runatlas.readers.claude_code.thread import Thread
from runatlas.readers.claude_code.todos import read_todos
from runatlas.readers.claude_code.transcript import Transcripts
from runatlas.readers.claude_code.workflows import Step, Workflow
from runatlas.readers.feeds import Exchange, find_feeds
from runatlas.readers.references import writes_project_graph


class AgentRecords:
    def __init__(self, transcripts: Transcripts, cast: Cast, workflows: Mapping[str, Workflow]) -> None:
        self._session_id = transcripts.session_id
        self._cast = cast
        self._workflows = workflows
        self._ids = cast.ids()
        self._reports = gather_reports(transcripts, cast.threads, cast.spawns, self._ids)
        # System calls open with copied lines under old times, so only their usage is kept.
        self._working = [thread for thread in cast.threads.values() if cast.kind(thread) != "system"]
        self._system = [t for t in cast.threads.values() if cast.kind(t) == "system" and t.responses.all]
        main = cast.threads[MAIN]
        if len(self._working) == 1 and main.start_ms is None and not main.responses.all and main.prompt is None:
            self._working = []
        self._starts = {thread.id: self._start_of(thread) for thread in self._working}
        self._working.sort(key=lambda t: (t.id != MAIN, self._starts[t.id] or float("inf"), t.id))
        spent = (r.t_ms for thread in cast.threads.values() for r in thread.responses.all if r.t_ms)
        self.start_epoch_ms = min(filter(None, self._starts.values()), default=None) or min(spent, default=None)
        self._origin_ms = self.start_epoch_ms or 0

    def relative(self, t_ms: int | None) -> int | None:
        return None if t_ms is None else max(t_ms - self._origin_ms, 0)

    def agents(self) -> Iterator[Agent]:
        yield from map(self._agent, self._working)
        for thread in sorted(self._system, key=lambda thread: thread.id):
            yield Agent(thread.id, public_agent_id(self._session_id, thread.id), "system", model=_model_of(thread))

    def edges(self) -> Iterator[Edge]:
        for thread in self._working:
            yield from self._messages(thread)
            if not (spawn := self._cast.spawns.get(thread.id)):
                continue
            # A run spawns each of its agents when the script gets there, long after the launching call.
            called_ms = spawn.call.start_ms if spawn.call and spawn.source != "directory" else None
            spawned_ms = self.relative(called_ms or self._starts[thread.id])
            yield Edge("spawn", spawn.parent_id, thread.id, spawn.source, spawned_ms)
            for report in self._reports.get(thread.id, ()):
                if report.outcome in ("done", None):
                    yield Edge("result", thread.id, spawn.parent_id, report.source, self.relative(report.t_ms))
            if (step := self._step(thread)) and step.outcome == "done" and step.source:
                yield Edge(
                    "result", thread.id, spawn.parent_id, step.source, self.relative(thread.end_ms or step.end_ms)
                )
        for run_id in sorted(self._workflows):
            for feeder, fed in find_feeds(list(self._exchanges(run_id))):
                yield Edge("feed", feeder, fed, "quoted_text", self.relative(self._starts[fed]))

    def spans(self) -> Iterator[Span]:
        spawned = {spawn.call.id: child for child, spawn in self._cast.spawns.items() if spawn.call}
        origin = self._origin_ms
        for thread in self._working:
            for call in thread.calls.values():
                if call.start_ms is None:
                    continue
                kind, other_id = self._kind_of(call, spawned) if call.input else (_plain_kind(call), None)
                start_ms = max(call.start_ms - origin, 0)
                end_ms = None if call.end_ms is None else max(call.end_ms - origin, start_ms)
                yield Span(thread.id, kind, start_ms, end_ms, call.tool, other_id, call.failed, call.line)

    def turns(self) -> Iterator[Turn]:
        for thread in self._working:
            for turn in thread.turns:
                is_open = turn is thread.turns[-1] and not thread.ending and not thread.ends_in_text
                end_ms = None if is_open else self.relative(turn.end_ms)
                yield Turn(thread.id, turn.trigger, turn.start_ms - self._origin_ms, end_ms, turn.prompt)

    def todos(self) -> Iterator[Todo]:
        for thread in self._working:
            yield from read_todos(thread.id, thread.calls.values(), self._origin_ms)

    def usage(self) -> Iterator[Usage]:
        for thread in (*self._working, *self._system):
            for response in thread.responses.all:
                if any(response.counts) or response.other_models:
                    yield from response.usage(thread.id, self._origin_ms)

    def compactions(self) -> Iterator[Compaction]:
        for thread in self._working:
            for t_ms, before, after in dict.fromkeys(thread.compactions):
                yield Compaction(thread.id, t_ms - self._origin_ms, count(before) or None, count(after) or None)

    def references(self) -> Iterator[Reference]:
        for thread in self._working:
            for call in thread.calls.values():
                if call.may_make:
                    yield from (Reference(kind, value, thread.id) for kind, value in call.made)
                    if writes_project_graph(call.tool) and (call_id := one_line(call.id)):
                        yield Reference("call", call_id, thread.id)

    def _step(self, thread: Thread) -> Step | None:
        workflow = self._workflows.get(thread.run_id or "")
        return workflow.steps.get(thread.id) if workflow else None

    def _spawning_call(self, thread: Thread) -> Call | None:
        spawn = self._cast.spawns.get(thread.id)
        return spawn.call if spawn and spawn.source != "directory" else None

    def _start_of(self, thread: Thread) -> int | None:
        step, call = self._step(thread), self._spawning_call(thread)
        return thread.start_ms or (step.start_ms if step else None) or (call.start_ms if call else None)

    def _agent(self, thread: Thread) -> Agent:
        recorded, call, sidecar = self._step(thread), self._spawning_call(thread), thread.sidecar
        reports = self._reports.get(thread.id, [])
        verdict = decide_outcome(thread, reports, recorded)
        step, given = recorded or Step(), call.arguments if call else ToolInput()
        prompt = without_preamble(given.prompt or thread.prompt or step.prompt)
        label = one_line(given.description or step.label or sidecar.description)
        if thread.run_id:
            label = step_label(label, prompt)
        elif thread.forked and not call:
            # A fork that the user started is described by their own words.
            label = unless_quoted(label, prompt)
        workflow = self._workflows.get(thread.run_id or "")
        answered = thread.answer if thread.ends_in_text or thread.ending == "api_error" else None
        return Agent(
            id=thread.id,
            public_id=public_agent_id(self._session_id, thread.id),
            kind=self._cast.kind(thread),
            start_ms=self.relative(self._starts[thread.id]),
            end_ms=self.relative(thread.end_ms or step.end_ms or (verdict.t_ms if verdict else None)),
            outcome=verdict.outcome if verdict else None,
            outcome_ms=self.relative(verdict.t_ms) if verdict else None,
            outcome_source=verdict.source if verdict else None,
            has_transcript=bool(thread.turns or thread.responses.all or thread.prompt or thread.first_seen_ms),
            model=_model_of(thread)
            or step.model
            or (one_line(call.result.resolved_model) if call and call.result else None),
            label=label,
            name=(call and call.given_name) or one_line(sidecar.name),
            agent_type=one_line(given.subagent_type or sidecar.agent_type),
            run_id=thread.run_id,
            phase=workflow.phase_number(step.phase or one_line(sidecar.workflow_phase)) if workflow else None,
            prompt=bounded(prompt),
            result=bounded(step.result or thread.handed_back or answered or (verdict.text if verdict else None)),
            aliases=tuple(thread.aliases),
            spawned_in=call.response_key if call else None,
        )

    def _kind_of(self, call: Call, spawned: Mapping[str, str]) -> tuple[Literal["tool", "wait", "ask"], str | None]:
        if call.tool in READING_TOOLS and (other_id := self._ids.get(str(call.arguments.task_id))):
            return "wait", other_id
        if (
            call.tool in SPAWNING_TOOLS
            and not call.only_launches
            and (other_id := self._ids.get(str(call.arguments.resume)))
        ):
            return "wait", other_id
        spawns = call.tool in SPAWNING_TOOLS or (call.tool == "Skill" and call.id in spawned)
        refused = call.failed and call.id not in spawned
        return ("wait", spawned.get(call.id)) if spawns and not call.only_launches and not refused else ("tool", None)

    def _messages(self, sender: Thread) -> Iterator[Edge]:
        """The sender's call is the event; the recipient's record of it is its mirror."""
        for call in sender.calls.values():
            if call.tool != "SendMessage" or not call.delivered:
                continue
            # Two agents may have had one name, but the result says which was woken.
            to = str((call.result and call.result.resumed_agent_id) or call.arguments.to or call.arguments.recipient)
            teammates = [thread.id for thread in self._working if thread.id == MAIN or thread.aliases]
            for receiver in teammates if to == "*" else filter(None, [self._ids.get(to)]):
                if receiver != sender.id and receiver in self._starts:
                    text = bounded(call.arguments.message)
                    yield Edge("message", sender.id, receiver, "message", self.relative(call.start_ms), text)

    def _exchanges(self, run_id: str) -> Iterator[Exchange]:
        for thread in self._working:
            if thread.run_id == run_id and (start_ms := self._starts[thread.id]):
                step = self._step(thread) or Step()
                prompt = without_preamble(thread.prompt or step.prompt) or ""
                yield Exchange(thread.id, start_ms, thread.end_ms or step.end_ms or start_ms, prompt, step.result or "")


def _plain_kind(call: Call) -> Literal["tool", "ask"]:
    return "ask" if call.tool in ASKING_TOOLS else "tool"


def _model_of(thread: Thread) -> str | None:
    models = Counter(response.model for response in thread.responses.all if not response.inherited)
    return max(models, key=models.__getitem__, default=None)
