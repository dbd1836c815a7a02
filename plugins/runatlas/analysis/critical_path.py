"""What set the total time: from what finished last, walk back through the predecessor that finished last."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import Literal, NamedTuple

from runatlas.analysis.activity import Activity
from runatlas.analysis.tree import Tree
from runatlas.model import MAIN, Trace

# A step may start a moment before the last record of the one that it follows.
SLACK_MS = 500


def went_before(start_ms: int, end_ms: int, next_start_ms: int) -> bool:
    """Whether work was over when the next began. The slack must not put two brief steps side by side in a row."""
    return end_ms - next_start_ms <= min(SLACK_MS, (end_ms - start_ms) / 4)


class Section(NamedTuple):
    """A piece of the critical path, in which one agent worked or waited."""

    agent_id: str
    start_ms: int
    end_ms: int
    kind: Literal["work", "wait", "person", "stall"]


class _Stretches:
    """Some agents' work, to be asked who was last at work before a moment."""

    def __init__(self, agent_ids: Iterable[str], activities: Mapping[str, Activity]) -> None:
        stretches = sorted(
            (*work, agent_id) for agent_id in agent_ids if agent_id in activities for work in activities[agent_id].work
        )
        self._starts = [start for start, _, _ in stretches]
        self._latest = list(accumulate(((end, agent_id) for _, end, agent_id in stretches), max))
        self._by_end = sorted((end, start, agent_id) for start, end, agent_id in stretches)

    def at_work_before(self, t_ms: int) -> tuple[int, str] | None:
        index = bisect_left(self._starts, t_ms)
        if not index:
            return None
        end_ms, agent_id = self._latest[index - 1]
        return min(end_ms, t_ms), agent_id

    def finished_by(self, t_ms: int, slack_ms: int = 0) -> tuple[int, str] | None:
        for index in range(bisect_right(self._by_end, t_ms + slack_ms, key=lambda stretch: stretch[0]) - 1, -1, -1):
            end, start, agent_id = self._by_end[index]
            if start < t_ms and went_before(start, end, t_ms):
                return min(end, t_ms), agent_id
        return None


def critical_path(trace: Trace, tree: Tree, activities: Mapping[str, Activity]) -> list[Section]:
    """Find the work and the waits that set the session's length.

    Its sections tile the time from the session's start to its last record.
    """
    activities = {agent_id: found for agent_id, found in activities.items() if tree.agents[agent_id].kind != "advisor"}
    walk = _Walk(trace, tree, activities)
    t_ms = trace.end_ms
    agent_id = MAIN if MAIN in tree.agents else next(iter(tree.agents), MAIN)
    sections: list[Section] = []
    # Each step either moves time back, or hands over to an agent that was at work just before that time.
    step = walk.idle(agent_id, t_ms, 0, "wait", walk.everyone.at_work_before(t_ms))
    while True:
        section, agent_id = step
        if section.end_ms > section.start_ms:
            last = sections[-1] if sections else None
            if last and (last.agent_id, last.kind) == (section.agent_id, section.kind):
                section = section._replace(end_ms=sections.pop().end_ms)
            sections.append(section._replace(start_ms=max(section.start_ms, 0)))
        if section.start_ms <= 0:
            return sections[::-1]
        step = walk.back_from(agent_id, section.start_ms)


class _Walk:
    def __init__(self, trace: Trace, tree: Tree, activities: Mapping[str, Activity]) -> None:
        self._tree, self._activities = tree, activities
        self.everyone = _Stretches(activities, activities)
        self._heard_from: dict[str, set[str]] = defaultdict(set)
        for edge in trace.edges:
            if edge.kind == "spawn":
                self._heard_from[edge.sender].add(edge.receiver)
            elif edge.kind == "message":
                self._heard_from[edge.receiver].add(edge.sender)
        for agent in tree.agents.values():
            if agent.run_id:
                self._heard_from[f"run {agent.run_id}"].add(agent.id)
        self._stretches: dict[str, _Stretches] = {}

    def back_from(self, agent_id: str, t_ms: int, spawning: bool = False) -> tuple[Section, str]:
        """The section that ends at `t_ms`, and the agent with which the walk goes on.

        An agent that is `spawning` at that moment is not waiting for the children that are still at work.
        """
        activity = self._activities.get(agent_id)
        index = bisect_left(activity.work, (t_ms,)) - 1 if activity else -1
        if activity is None or index < 0:
            if spawning:
                return Section(agent_id, t_ms, t_ms, "wait"), agent_id
            return self._before_start(agent_id, t_ms)
        start, end = activity.work[index]
        if end >= t_ms:
            return Section(agent_id, start, t_ms, "work"), agent_id
        if index < len(activity.waits) and activity.waits[index].kind == "person":
            # It counts as waiting for a person only while nobody is at work.
            return self.idle(agent_id, t_ms, end, "person", self.everyone.at_work_before(t_ms))
        if index < len(activity.waits) and activity.waits[index].kind == "stall":
            return Section(agent_id, end, t_ms, "stall"), agent_id
        peers = self._peers(agent_id)
        finished = peers.finished_by(t_ms)
        if not spawning and (finished is None or finished[0] <= end):
            finished = peers.at_work_before(t_ms)
        return self.idle(agent_id, t_ms, end, "wait", finished)

    def idle(
        self, agent_id: str, t_ms: int, since_ms: int, kind: Literal["wait", "person"], other: tuple[int, str] | None
    ) -> tuple[Section, str]:
        if other and other[0] > since_ms:
            return Section(agent_id, other[0], t_ms, kind), other[1]
        return Section(agent_id, since_ms, t_ms, kind), agent_id

    def _before_start(self, agent_id: str, t_ms: int) -> tuple[Section, str]:
        agent, parent = self._tree.agents.get(agent_id), self._tree.parent(agent_id)
        if agent and agent.run_id:
            earlier = self._peers(f"run {agent.run_id}").finished_by(t_ms, SLACK_MS)
            if earlier:
                return self.idle(agent_id, t_ms, 0, "wait", earlier)
        if parent:
            return self.back_from(parent, t_ms, spawning=True)
        return self.idle(agent_id, t_ms, 0, "wait", self.everyone.at_work_before(t_ms))

    def _peers(self, key: str) -> _Stretches:
        if key not in self._stretches:
            self._stretches[key] = _Stretches(self._heard_from[key], self._activities)
        return self._stretches[key]
