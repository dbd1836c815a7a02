"""Takes out of a trace the history that the store has found in an older session."""

from collections.abc import Mapping

from msgspec.structs import replace

from runatlas.model import MAIN, Trace
from runatlas.model.rewrite import starting_at, without_agents


def without_copies(trace: Trace, copied_from: Mapping[str, str]) -> Trace:
    """`copied_from` maps the key of each copied response to the session that pays for it."""
    copies = [usage for usage in trace.usage if usage.key in copied_from]
    if not copies:
        return trace
    spenders = {usage.agent_id for usage in trace.usage if not usage.inherited and usage.key not in copied_from}
    spawned_in_copy = {agent.id for agent in trace.agents if agent.spawned_in in copied_from}
    has_main = any(agent.id == MAIN for agent in trace.agents)
    gone = (spawned_in_copy | {usage.agent_id for usage in copies}) - spenders - {MAIN} if has_main else set()
    usage = tuple(
        replace(u, inherited=True, agent_id=MAIN if u.agent_id in gone else u.agent_id) if u.key in copied_from else u
        for u in trace.usage
    )
    edges = tuple(edge for edge in trace.edges if edge.kind != "spawn" or edge.receiver not in spawned_in_copy)
    trace = without_agents(replace(trace, usage=usage, edges=edges), gone)
    own_copies = [usage for usage in copies if usage.agent_id == MAIN and usage.t_ms is not None]
    if not own_copies:
        return trace
    last = max(own_copies, key=lambda usage: usage.t_ms or 0)
    if trace.forked_from is None:
        trace = replace(trace, forked_from=copied_from[last.key], fork_source="shared_history")
    return _from_first_own_turn(trace, last.t_ms or 0)


def _from_first_own_turn(trace: Trace, last_copy_ms: int) -> Trace:
    own = [u.t_ms for u in trace.usage if u.agent_id == MAIN and not u.inherited and u.t_ms is not None]
    if any(t_ms < last_copy_ms for t_ms in own) or trace.start_epoch_ms is None:
        return trace  # The copies are not a prefix, so there is no moment at which the session's own work begins.
    later_turns = [turn.start_ms for turn in trace.turns if turn.agent_id == MAIN and turn.start_ms > last_copy_ms]
    others = [agent.start_ms for agent in trace.agents if agent.id != MAIN and agent.start_ms is not None]
    start_ms = min([*later_turns, *own, *others], default=last_copy_ms)
    trimmed = replace(
        trace,
        agents=tuple(
            replace(a, start_ms=start_ms, end_ms=max(a.end_ms or 0, start_ms)) if a.id == MAIN else a
            for a in trace.agents
        ),
        turns=tuple(
            replace(turn, start_ms=max(turn.start_ms, start_ms))
            for turn in trace.turns
            if turn.end_ms is None or turn.end_ms >= start_ms
        ),
        edges=tuple(e for e in trace.edges if e.kind == "spawn" or e.t_ms is None or e.t_ms >= start_ms),
        spans=tuple(span for span in trace.spans if span.start_ms >= start_ms),
        todos=tuple(todo for todo in trace.todos if todo.start_ms >= start_ms),
        compactions=tuple(compaction for compaction in trace.compactions if compaction.t_ms >= start_ms),
    )
    return starting_at(trimmed, trace.start_epoch_ms + start_ms)
