"""Takes out of a trace the history that the store has found in an older session."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from runatlas.model import MAIN, Remark, Trace
from runatlas.model.branches import switches_from
from runatlas.model.rewrite import starting_at, without_agents, without_records_before


def without_copies(trace: Trace, copied_from: Mapping[str, str]) -> Trace:
    """The session's own work. `copied_from` maps the key of each copied response to the session that pays for it."""
    if not copied_from or not any(usage.key in copied_from for usage in trace.usage):
        return trace
    own = _without_copied_agents_and_turns(_without_copied_steps(trace, copied_from), copied_from)
    copied_calls = {span.id for span in trace.spans if span.id} - {span.id for span in own.spans}
    return replace(own, references=tuple(ref for ref in own.references if ref.step_id not in copied_calls))


def _without_copied_steps(trace: Trace, copied_from: Mapping[str, str]) -> Trace:
    responses: dict[str, list[tuple[int, bool]]] = {}
    for usage in trace.usage:
        if usage.t_ms is not None:
            responses.setdefault(usage.agent_id, []).append((usage.t_ms, usage.key in copied_from))
    for of_one_agent in responses.values():
        of_one_agent.sort()
    return replace(
        trace,
        spans=tuple(span for span in trace.spans if span.response not in copied_from),
        remarks=tuple(remark for remark in trace.remarks if not _is_copied(remark, responses.get(remark.agent_id, ()))),
    )


def _is_copied(remark: Remark, responses: Sequence[tuple[int, bool]]) -> bool:
    """A reply goes with the response nearest in time, and any other remark with the response that answered it.

    `responses` are its agent's, in order: the time of each, and whether it is a copy.
    """
    following = bisect_left(responses, (remark.t_ms, False))
    first = max(following - 1, 0) if remark.kind == "reply" else following
    candidates = responses[first : following + 1]
    if not candidates:
        return False
    _, is_copy = min(candidates, key=lambda response: abs(response[0] - remark.t_ms))
    return is_copy


def _without_copied_agents_and_turns(trace: Trace, copied_from: Mapping[str, str]) -> Trace:
    copies = [usage for usage in trace.usage if usage.key in copied_from]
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
        branch_switches=switches_from(trace.branch_switches, start_ms),
    )
    trimmed = without_records_before(trimmed, start_ms, spare=("agents", "turns", "usage", "reported", "edges"))
    return starting_at(trimmed, trace.start_epoch_ms + start_ms)
