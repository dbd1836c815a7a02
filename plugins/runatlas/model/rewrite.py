"""Copies of a trace in order, with its clock moved, or with agents renamed or left out."""

from collections.abc import Collection, Iterable, Mapping
from operator import attrgetter
from typing import TypeVar

from msgspec.structs import replace

from runatlas.model import MAIN, Agent, Record, Trace

R = TypeVar("R", bound=Record)
T = TypeVar("T", bound=Trace)

_TIMED = ("agents", "edges", "spans", "turns", "todos", "usage", "reported", "compactions")
_OWNED = ("edges", "spans", "turns", "todos", "usage", "compactions", "references")
_TIMES = ("t_ms", "start_ms", "end_ms", "outcome_ms")
_AGENT_IDS = ("agent_id", "sender", "receiver", "other_id", "advises", "launched_by")


def in_order(trace: T) -> T:
    """By time, so that the order is the same however it was read or merged, and what is new comes last."""
    by_start = attrgetter("start_ms", "agent_id")
    return replace(
        trace,
        agents=tuple(sorted(trace.agents, key=place_of_agent)),
        edges=tuple(sorted(trace.edges, key=lambda e: (e.kind != "spawn", e.t_ms or 0, e.receiver, e.sender, e.kind))),
        spans=tuple(sorted(trace.spans, key=by_start)),
        turns=tuple(sorted(trace.turns, key=by_start)),
        todos=tuple(sorted(trace.todos, key=attrgetter("start_ms", "agent_id", "number"))),
        usage=tuple(sorted(trace.usage, key=lambda usage: (usage.t_ms or 0, usage.agent_id))),
        compactions=tuple(sorted(trace.compactions, key=attrgetter("t_ms", "agent_id"))),
    )


def place_of_agent(agent: Agent) -> tuple[bool, bool, bool, int, str]:
    return agent.id != MAIN, agent.kind == "system", agent.start_ms is None, agent.start_ms or 0, agent.id


def starting_at(trace: Trace, start_epoch_ms: int | None) -> Trace:
    """The same events, counted from another start."""
    if trace.start_epoch_ms is None or start_epoch_ms is None or trace.start_epoch_ms == start_epoch_ms:
        return trace
    shift = trace.start_epoch_ms - start_epoch_ms

    def moved(record: R) -> R:
        times = {name: getattr(record, name, None) for name in _TIMES}
        return replace(record, **{name: t_ms + shift for name, t_ms in times.items() if t_ms is not None})

    changes = {part: tuple(map(moved, getattr(trace, part))) for part in _TIMED}
    return replace(trace, start_epoch_ms=start_epoch_ms, **changes)


def with_agent_ids(trace: Trace, ids: Mapping[str, str]) -> Trace:
    if all(old == new for old, new in ids.items()):
        return trace

    def renamed(record: R) -> R:
        return replace(record, **{name: ids[old] for name in _AGENT_IDS if (old := getattr(record, name, "")) in ids})

    agents = tuple(replace(renamed(agent), id=ids.get(agent.id, agent.id)) for agent in trace.agents)
    return replace(
        trace, agents=agents, **{part: tuple(map(renamed, getattr(trace, part))) for part in (*_OWNED, "runs")}
    )


def without_agents(trace: Trace, gone: Collection[str]) -> Trace:
    def kept(records: Iterable[R]) -> tuple[R, ...]:
        return tuple(r for r in records if not any(getattr(r, name, None) in gone for name in _AGENT_IDS))

    agents = tuple(agent for agent in trace.agents if agent.id not in gone)
    return replace(trace, agents=agents, **{part: kept(getattr(trace, part)) for part in _OWNED})
