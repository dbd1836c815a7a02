"""When each agent worked, and what it waited for in between."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

from runatlas.analysis.clock import Interval, gaps, union
from runatlas.model import Agent, Span, Trace, Turn


class Wait(NamedTuple):
    """A time between two stretches of work, spent waiting for a person or for something else."""

    start_ms: int
    end_ms: int
    kind: Literal["wait", "person"]


class Activity(NamedTuple):
    """One agent's time, split into work and waits."""

    work: list[Interval]
    """Disjoint and in order. A moment with a record and nothing else is an empty interval."""
    waits: list[Wait]
    """What lies between."""
    tools: list[Interval]

    @property
    def work_ms(self) -> int:
        """How long the agent worked."""
        return length(self.work)


def activities(trace: Trace) -> dict[str, Activity]:
    """Work out each agent's activity.

    An agent with no times on record is left out.
    """
    turns: dict[str, list[Turn]] = defaultdict(list)
    spans: dict[str, list[Span]] = defaultdict(list)
    for turn in trace.turns:
        turns[turn.agent_id].append(turn)
    for span in trace.spans:
        if span.kind != "advisor":
            spans[span.agent_id].append(span)
    reviews = [span for span in trace.spans if span.kind == "advisor"]
    found = {}
    for agent in trace.agents:
        if agent.kind == "advisor":
            work = union((s.start_ms, s.end_ms or s.start_ms) for s in reviews if s.other_id == agent.id)
            if work:
                found[agent.id] = Activity(work, waits=[], tools=[])
        elif agent.kind != "system" and agent.start_ms is not None:
            found[agent.id] = _activity(agent, agent.start_ms, turns[agent.id], spans[agent.id])
    return found


def length(intervals: Iterable[Interval]) -> int:
    """Add up the intervals. Time that they share counts once for each."""
    return sum(end - start for start, end in intervals)


def peak_parallelism(intervals: Iterable[Interval]) -> int:
    """The most intervals that are open at one moment."""
    steps = sorted(step for start, end in intervals if end > start for step in ((start, 1), (end, -1)))
    return max(accumulate(change for _, change in steps), default=0)


def overlap(one: list[Interval], other: list[Interval]) -> int:
    """How much time the two lists have in common."""
    return length(union(one)) + length(union(other)) - length(union([*one, *other]))


def _activity(agent: Agent, start_ms: int, turns: list[Turn], spans: list[Span]) -> Activity:
    last_ms = max(agent.end_ms or 0, start_ms)
    awake = union((t.start_ms, max(last_ms if t.end_ms is None else t.end_ms, t.start_ms)) for t in turns)
    awake = awake or [(start_ms, last_ms)]
    ends = [end for _, end in awake]

    def clipped(span: Span) -> Interval:
        """A call with no result is known to last only as long as its turn's records."""
        if span.end_ms is not None:
            return span.start_ms, span.end_ms
        index = bisect_left(ends, span.start_ms)
        if index == len(ends):
            return span.start_ms, span.start_ms
        return span.start_ms, ends[index]

    tools = union(clipped(span) for span in spans if span.kind == "tool" and span.end_ms is not None)
    asks = [clipped(span) for span in spans if span.kind == "ask"]
    waiting = union([*asks, *(clipped(span) for span in spans if span.kind == "wait")])
    asleep = [(before[1], after[0]) for before, after in pairwise(awake)]
    edges = [(moment, moment) for interval in awake for moment in interval]
    work = union([*gaps(union([*waiting, *asleep]), awake[0][0], awake[-1][1]), *edges, *tools])
    answered = {end for _, end in asks} | {turn.start_ms for turn in turns if turn.trigger == "person"}
    waits = []
    for (_, paused_ms), (resumed_ms, _) in pairwise(work):
        waits.append(Wait(paused_ms, resumed_ms, "person" if resumed_ms in answered else "wait"))
    return Activity(work, waits, tools)
