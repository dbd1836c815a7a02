"""What is true at one moment of a scene or a session."""

from collections.abc import Mapping

from runatlas.analysis.replay_cues import Cue, State, cues_of
from runatlas.model import Record, Trace
from runatlas.model.scene import Scene


class Activity(Record, frozen=True):
    """A message in flight, or an advisor (the actor) at work on its host. It does not say when it will end."""

    t: int
    actor: str
    target: str | None
    label: str | None = None
    id: str | None = None
    """That of its event, in a scene."""


class Frame(Record, frozen=True):
    """The state of each agent, and what is under way, at one moment."""

    t: float
    agents: Mapping[str, State]
    """Without advisors."""
    messages: tuple[Activity, ...]
    advisors: tuple[Activity, ...]
    spawned: frozenset[str]
    completed: frozenset[str]
    blocked: frozenset[str]
    signalled: bool
    receipt_verified: bool


def frame_at(scene_or_trace: Scene | Trace, t_ms: float) -> Frame:
    """The frame after every event at or before `t_ms`. Events at the same time apply in the order of the file."""
    past = [cue for cue in cues_of(scene_or_trace) if cue.t <= t_ms]
    states: dict[str, State] = dict.fromkeys(stateful_agents(scene_or_trace), "pending")
    for cue in past:
        if cue.state:
            states[cue.actor] = cue.state
    return Frame(
        t=t_ms,
        agents=states,
        messages=_under_way(past, "message", t_ms),
        advisors=_under_way(past, "review", t_ms),
        spawned=frozenset(cue.target for cue in past if cue.kind == "spawn" and cue.target),
        completed=frozenset(agent for agent, state in states.items() if state == "done"),
        blocked=frozenset(agent for agent, state in states.items() if state == "blocked"),
        signalled=any(cue.kind == "signal" for cue in past),
        receipt_verified=any(cue.kind == "readback" for cue in past),
    )


def stateful_agents(subject: Scene | Trace) -> list[str]:
    """The ids of the agents that have a state in a frame. Advisors and system calls have none."""
    if isinstance(subject, Scene):
        return [agent.id for agent in subject.agents if agent.role != "advisor"]
    return [agent.id for agent in subject.agents if agent.kind in ("main", "task")]


def _under_way(past: list[Cue], kind: str, t_ms: float) -> tuple[Activity, ...]:
    return tuple(
        Activity(cue.t, cue.actor, cue.target, cue.label, cue.event_id)
        for cue in past
        if cue.kind == kind and (cue.end_ms is None or t_ms < cue.end_ms)
    )
