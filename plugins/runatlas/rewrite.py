"""Copies of a trace with its clock moved, or with agents renamed or left out."""

from collections.abc import Collection, Iterable, Mapping
from typing import TypeVar

from msgspec.structs import replace

from runatlas.model import Record, Trace

R = TypeVar("R", bound=Record)

_TIMED = ("agents", "edges", "spans", "turns", "todos", "usage", "reported", "compactions")
_OWNED = ("edges", "spans", "turns", "todos", "usage", "compactions", "references")
_TIMES = ("t_ms", "start_ms", "end_ms", "outcome_ms")
_AGENT_IDS = ("agent_id", "sender", "receiver", "other_id", "advises", "launched_by")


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
