"""Turns a scene or a session into one list of cues. Frames and the player are both made from that list alone."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import inf
from typing import Literal

from runatlas.analysis.status import Status, status_label
from runatlas.model import Agent, Evidence, Record, Span, Trace, Turn, provenance_of
from runatlas.model.scene import Event, EventKind, Scene

FLIGHT_MS = 250

State = Literal["pending", "waiting", "blocked", "returned"] | Status
CueKind = Literal["seat", "state", "spawn", "message", "result", "review", "signal", "readback"]


class Cue(Record, frozen=True):
    """Something that happens in a replay, `t` milliseconds after its start."""

    t: int
    kind: CueKind
    actor: str
    target: str | None = None
    state: State | None = None
    """The state that the actor takes."""
    end_ms: int | None = None
    """When a message lands or a review ends."""
    label: str | None = None
    detail: str | None = None
    rule: str | None = None
    """The rule's name, if the cue is inferred."""
    event_id: str | None = None


def cues_of(subject: Scene | Trace, statuses: Mapping[str, Status] | None = None) -> list[Cue]:
    """List the cues of a scene or a session.

    They are in order of time, and equal times keep the order in which they were written.
    An agent with no outcome ends on its entry in `statuses`, else on `unknown`.
    """
    if isinstance(subject, Scene):
        advisors = {agent.id for agent in subject.agents if agent.role == "advisor"}
        cues = [_scene_cue(event, event.actor in advisors) for event in subject.events]
        return sorted(cues, key=lambda cue: cue.t)
    return sorted(_session_cues(subject, statuses or {}), key=lambda cue: cue.t)


_CUE_KINDS: dict[EventKind, CueKind] = {
    "seat.start": "seat",
    "agent.spawn": "spawn",
    "agent.start": "state",
    "hub.message": "message",
    "agent.block": "state",
    "agent.unblock": "state",
    "agent.result": "result",
    "advisor.span": "review",
    "signal": "signal",
    "receipt.readback": "readback",
}


def _scene_cue(event: Event, by_advisor: bool) -> Cue:
    lasts_ms = {"hub.message": FLIGHT_MS, "advisor.span": event.duration_ms}.get(event.kind)
    return Cue(
        t=event.t,
        kind=_CUE_KINDS[event.kind],
        actor=event.actor,
        target=event.target,
        state=None if by_advisor else _state_after(event),
        end_ms=None if lasts_ms is None else event.t + lasts_ms,
        label=event.label,
        detail=event.detail,
        event_id=event.id,
    )


def _state_after(event: Event) -> State | None:
    match event.kind:
        case "agent.start" | "agent.unblock":
            return "running"
        case "agent.block":
            if event.wait:
                return "waiting"
            return "blocked"
        case "agent.result":
            if event.final:
                return "done"
            return "returned"
    return None


def _session_cues(trace: Trace, statuses: Mapping[str, Status]) -> Iterator[Cue]:
    agents = {agent.id: agent for agent in trace.agents if agent.kind in ("main", "task")}
    spawned_ms: dict[str, int] = {}
    results: dict[str, list[int]] = defaultdict(list)
    for edge in trace.edges:
        t, rule = edge.t_ms, _rule(edge.source)
        if edge.kind == "spawn" and edge.receiver in agents:
            # A spawn without a time has happened by the time that its child starts.
            if t is None:
                t = agents[edge.receiver].start_ms
            if t is not None:
                spawned_ms[edge.receiver] = t
                yield Cue(t, "spawn", edge.sender, edge.receiver, rule=rule)
        elif edge.kind == "message" and t is not None:
            yield Cue(t, "message", edge.sender, edge.receiver, end_ms=t + FLIGHT_MS, label=edge.text, rule=rule)
        elif edge.kind == "result" and t is not None and edge.sender in agents:
            results[edge.sender].append(t)
            yield Cue(t, "result", edge.sender, edge.receiver, rule=rule)

    session_end_ms = trace.end_ms
    last_records = {agent.id: agent.end_ms for agent in trace.agents}
    waits: dict[str, list[Span]] = defaultdict(list)
    for span in trace.spans:
        if span.kind in ("wait", "ask"):
            waits[span.agent_id].append(span)
        elif span.kind == "advisor":
            advisor = span.other_id or "advisor"
            # A review that never ended is not shown as going on after the advisor's last record.
            end_ms = span.end_ms
            if end_ms is None:
                end_ms = max(span.start_ms, last_records.get(advisor) or 0) + 1
            yield Cue(span.start_ms, "review", advisor, span.agent_id, end_ms=end_ms)

    turns: dict[str, list[Turn]] = defaultdict(list)
    for turn in trace.turns:
        turns[turn.agent_id].append(turn)
    for key, agent in agents.items():
        states = _AgentStates(agent, turns[key], waits[key], results[key], spawned_ms.get(key), session_end_ms)
        yield from states.changes(statuses.get(key, "unknown"))


def _rule(evidence: Evidence | None) -> Evidence | None:
    if provenance_of(evidence) == "inferred":
        return evidence
    return None


class _AgentStates:
    """The states of one real agent."""

    def __init__(
        self,
        agent: Agent,
        turns: Sequence[Turn],
        waits: Sequence[Span],
        results_ms: Sequence[int],
        spawned_ms: int | None,
        session_end_ms: int,
    ) -> None:
        self._agent = agent
        self._results = sorted(results_ms)
        self._spawned_ms = spawned_ms or 0
        if not turns and agent.start_ms is not None:
            turns = [Turn(agent.id, "spawn", agent.start_ms)]
        turns = sorted(turns, key=lambda turn: turn.start_ms)
        self._turn_starts = [turn.start_ms for turn in turns]
        self._turn_ends = [
            _first_from(self._results, turn.start_ms) if turn.end_ms is None else turn.end_ms for turn in turns
        ]
        wait_ends = [self._wait_end(wait) for wait in waits]
        self._wait_starts = sorted(wait.start_ms for wait in waits)
        self._wait_ends = sorted(wait_ends)

        on_record = [agent.end_ms or 0, self._spawned_ms, *self._turn_starts, *self._results]
        if inf in wait_ends:
            # A wait that nothing ended is open for as long as the session has records.
            on_record.append(session_end_ms)
        self._last_ms = max(on_record)
        self._outcome_ms = agent.outcome_ms
        if self._outcome_ms is None:
            # Evidence without a time is put as late as it can be, so that no frame shows it early.
            self._outcome_ms = session_end_ms if agent.end_ms is None else self._last_ms

    def changes(self, status: Status) -> Iterator[Cue]:
        agent = self._agent
        moments = {self._spawned_ms, self._last_ms, self._last_ms + 1, self._outcome_ms or 0, *self._results}
        moments.update(self._turn_starts, self._wait_starts)
        moments.update(int(end) for end in (*self._turn_ends, *self._wait_ends) if end != inf)
        state: State = "pending"
        for t in sorted(moments):
            now = self._state_at(t)
            rule: str | None = None
            if now == agent.outcome:
                rule = _rule(agent.outcome_source)
            elif not agent.outcome and t > self._last_ms:
                now = status
                rule = status_label(agent, status, sample=False).rule
            if now != state:
                state = now
                yield Cue(t, "state", agent.id, state=state, rule=rule)

    def _state_at(self, t: int) -> State:
        turn = bisect_right(self._turn_starts, t) - 1
        in_turn = turn >= 0 and t < self._turn_ends[turn] and (t <= self._last_ms or self._agent.outcome is not None)
        if self._agent.outcome and self._outcome_ms is not None and t >= self._outcome_ms:
            woken_since = in_turn and self._turn_starts[turn] > self._outcome_ms and t < self._last_ms
            if not woken_since:
                return self._agent.outcome
        if not self._agent.outcome and t > self._last_ms:
            return "unknown"
        if bisect_right(self._wait_starts, t) > bisect_right(self._wait_ends, t):
            return "waiting"
        if in_turn:
            return "running"
        if _first_from(self._results, self._turn_starts[turn] if turn >= 0 else -inf) <= t:
            return "returned"
        if turn >= 0:
            return "waiting"
        # With no record of its own, nothing says that it has not started.
        if not self._turn_starts and t >= self._spawned_ms:
            return "unknown"
        return "pending"

    def _wait_end(self, wait: Span) -> float:
        """A wait without an end is over once its agent starts another turn."""
        if wait.end_ms is None:
            return _first_from(self._turn_starts, wait.start_ms + 1)
        return max(wait.start_ms, wait.end_ms)


def _first_from(moments: Sequence[int], earliest: float) -> float:
    index = bisect_left(moments, earliest)
    if index == len(moments):
        return inf
    return moments[index]
