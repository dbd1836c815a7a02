"""Merges two readings of one session, agent by agent, so that neither loses anything."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

from msgspec.structs import replace

from runatlas.model import (
    LEVELS,
    Agent,
    Edge,
    Record,
    Span,
    Todo,
    Trace,
    Turn,
    Usage,
    closes_a_cycle,
    larger_counts,
    provenance_of,
    public_agent_id,
)
from runatlas.model.rewrite import place_of_agent, starting_at, with_agent_ids

R = TypeVar("R", bound=Record)
Timed = TypeVar("Timed", Span, Turn, Todo)


def merge(old: Trace, new: Trace) -> Trace:
    """Where both know a thing, `new` is believed, unless it has been cut short."""
    if not old.agents:
        return new
    if not new.agents:
        return replace(old, notices=new.notices or old.notices)
    start = min((t.start_epoch_ms for t in (old, new) if t.start_epoch_ms is not None), default=None)
    old, new = _with_same_ids(starting_at(old, start), starting_at(new, start))
    turns = _union(old.turns, new.turns, lambda turn: (turn.agent_id, turn.start_ms), _longer)
    woken_ms = {turn.agent_id: turn.start_ms for turn in sorted(turns, key=_start) if turn.trigger != "spawn"}
    agents = _union(old.agents, new.agents, lambda a: a.id, lambda a, b: _agent(a, b, woken_ms.get(b.id, 0)))
    outranked = old.level is not None and new.level is None
    return replace(
        _filled(old, new),
        level=old.level and new.level and max(old.level, new.level, key=LEVELS.index),
        sample=new.sample or (old.sample and new.level is not None),
        cwd=(old.cwd or new.cwd),
        earlier_branches=_earlier_branches(old, new),
        agents=tuple(sorted(agents, key=place_of_agent)),
        edges=(*_spawns(old, new), *_union(_others(old), _others(new), _event, _filled)),
        spans=_union(old.spans, new.spans, lambda span: (span.agent_id, span.start_ms), _longer),
        turns=tuple(sorted(turns, key=_start)),
        todos=_union(old.todos, new.todos, lambda todo: (todo.agent_id, todo.start_ms, todo.number), _longer),
        usage=tuple(_usage(old, new, outranked)),
        reported=max(new.reported, old.reported, key=lambda costs: sum(cost.cost_usd for cost in costs)),
        compactions=_union(old.compactions, new.compactions, lambda c: (c.agent_id, c.t_ms), _filled),
        runs=_union(old.runs, new.runs, lambda run: run.id, _filled),
        references=_union(old.references, new.references, lambda reference: reference.value, _filled),
        notices=new.notices,
    )


def _with_same_ids(old: Trace, new: Trace) -> tuple[Trace, Trace]:
    """Agents match on their public id. A teammate keeps its earliest file's id, even when that file has gone."""

    def later_files(trace: Trace) -> dict[str, Agent]:
        return {public_agent_id(trace.id, alias): agent for agent in trace.agents for alias in agent.aliases}

    def renamed(trace: Trace, known: dict[str, Agent]) -> Trace:
        ids: dict[str, str] = {}
        taken = {agent.id for agent in trace.agents}
        for agent in trace.agents:
            if (match := known.get(agent.public_id)) and match.id not in taken:
                ids[agent.id] = match.id
                taken.add(match.id)
        agents = (replace(a, public_id=known[a.public_id].public_id) if a.id in ids else a for a in trace.agents)
        return with_agent_ids(replace(trace, agents=tuple(agents)), ids)

    old = renamed(old, later_files(new) | {agent.public_id: agent for agent in new.agents})
    return old, renamed(new, later_files(old))


def _union(
    old: Iterable[R], new: Iterable[R], key: Callable[[R], Hashable], pick: Callable[[R, R], R]
) -> tuple[R, ...]:
    def numbered(records: Iterable[R]) -> Iterator[tuple[Hashable, R]]:
        seen: Counter[Hashable] = Counter()
        for record in records:
            seen[key(record)] += 1
            yield (key(record), seen[key(record)]), record

    merged = dict(numbered(old))
    for place, record in numbered(new):
        merged[place] = pick(merged[place], record) if place in merged else record
    return tuple(merged.values())


def _filled(old: R, new: R) -> R:
    """`new`, with what it does not know taken from `old`."""
    return replace(new, **{f: getattr(old, f) for f in new.__struct_fields__ if getattr(new, f) in (None, ())})


def _longer(old: Timed, new: Timed) -> Timed:
    if isinstance(old, Turn) and old.end_ms is not None and new.end_ms is not None:
        return replace(_filled(old, new), end_ms=max(old.end_ms, new.end_ms))
    return _filled(new, old) if old.end_ms is not None and new.end_ms is None else _filled(old, new)


def _start(turn: Turn) -> int:
    return turn.start_ms


def _event(edge: Edge) -> Hashable:
    return edge.kind, edge.sender, edge.receiver, edge.t_ms


def _others(trace: Trace) -> list[Edge]:
    return [edge for edge in trace.edges if edge.kind != "spawn"]


def _earlier_branches(old: Trace, new: Trace) -> tuple[str, ...]:
    names = dict.fromkeys((*new.earlier_branches, old.branch, *old.earlier_branches))
    return tuple(name for name in names if name and name != (new.branch or old.branch))


def _is_whole(old: Agent, new: Agent) -> bool:
    return not old.has_transcript or (new.has_transcript and (new.end_ms or 0) >= (old.end_ms or 0))


def _agent(old: Agent, new: Agent, woken_ms: int) -> Agent:
    fuller, other = (new, old) if _is_whole(old, new) else (old, new)
    witnesses = [
        agent
        for agent in (fuller, other)
        if agent.outcome
        and (agent.outcome_ms is None or agent.outcome_ms >= woken_ms)
        # An answer alone is no result in a run, and none at all once the agent has gone on.
        and not (agent.outcome_source == "final_answer" and (agent is other or (agent.run_id and not other.outcome)))
    ]
    if len({agent.outcome for agent in witnesses}) == 1:
        witnesses.sort(key=lambda agent: provenance_of(agent.outcome_source) != "observed")
    witness = witnesses[0] if witnesses else replace(fuller, outcome=None, outcome_ms=None, outcome_source=None)
    starts = [agent.start_ms for agent in (old, new) if agent.start_ms is not None and agent.has_transcript]
    return replace(
        _filled(other, fuller),
        label=new.label or old.label,
        start_ms=min(starts) if starts else _filled(other, fuller).start_ms,
        outcome=witness.outcome,
        outcome_ms=witness.outcome_ms,
        outcome_source=witness.outcome_source,
        aliases=tuple(dict.fromkeys(old.aliases + new.aliases)),
    )


def _spawns(old: Trace, new: Trace) -> Iterable[Edge]:
    spawns = {edge.receiver: edge for edge in new.edges if edge.kind == "spawn"}
    readable = {agent.id for agent in new.agents if agent.has_transcript}
    for edge in old.edges:
        if edge.kind != "spawn":
            continue
        if again := spawns.get(edge.receiver):
            if again.sender == edge.sender:
                # With its call cut off or its file gone, an agent is joined again on weaker evidence.
                weaker = provenance_of(again.source) != "observed" or edge.receiver not in readable
                spawns[edge.receiver] = _filled(again, edge) if weaker and old.level is None else _filled(edge, again)
        elif not closes_a_cycle(edge, spawns):
            spawns[edge.receiver] = edge
    return spawns.values()


def _usage(old: Trace, new: Trace, outranked: bool) -> Iterator[Usage]:
    before, now = ({agent.id: agent for agent in trace.agents} for trace in (old, new))
    stored = {key: usage for usage in old.usage for key in (usage.key, usage.request_key) if key}
    matched = set()
    for usage in new.usage:
        known = stored.get(usage.key) or stored.get(usage.request_key or "")
        if known is None or known.key in matched:
            yield usage
            continue
        matched.add(known.key)
        # With its owner's file gone, a response may be found only as a copy in another's.
        owner_is_here = known.agent_id in now and _is_whole(before[known.agent_id], now[known.agent_id])
        kept = usage if owner_is_here or outranked else known
        counts = usage.counts if outranked and not usage.partial else larger_counts(known.counts, usage.counts)
        yield replace(
            kept,
            **dict(zip(("input", "output", "cache_read", "cache_write_5m", "cache_write_1h"), counts, strict=True)),
            partial=known.partial and usage.partial,
        )
    yield from (usage for usage in old.usage if usage.key not in matched)
