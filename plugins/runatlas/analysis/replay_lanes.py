"""Who has a lane in a replay, in what order, and in which seat."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import inf

from runatlas.analysis.replay_cues import Cue
from runatlas.analysis.tree import short_agent_id
from runatlas.model import Agent, Record, Trace
from runatlas.model.scene import Scene


class Lane(Record, frozen=True):
    """One row of a replay."""

    agent_id: str
    name: str
    depth: int
    seat: str
    """The first part of a scene's seat path, or a session's host."""
    owner: str | None = None
    """The parent, or an advisor's host."""
    is_advisor: bool = False


class _Member(Record, frozen=True):
    name: str
    seat: str
    parent: str | None
    is_advisor: bool


def lanes_of(subject: Scene | Trace, cues: Sequence[Cue], names: Mapping[str, str]) -> list[Lane]:
    """List the rows of a replay, from the top.

    Each agent follows its parent. An advisor has a sublane under each agent that it reviews.
    """
    members = _members(subject)
    advisors_of: dict[str | None, dict[str, None]] = defaultdict(dict)
    for cue in cues:
        if cue.kind == "review" and cue.target in members:
            members.setdefault(cue.actor, _Member("Advisor", members[cue.target].seat, None, True))
            advisors_of[cue.target][cue.actor] = None
    placed = {advisor for advisors in advisors_of.values() for advisor in advisors}
    lanes = []
    for key, depth, parent in _depth_first({key: member for key, member in members.items() if key not in placed}):
        member = members[key]
        lanes.append(Lane(key, names.get(key, member.name), depth, member.seat, parent, member.is_advisor))
        for advisor in advisors_of[key]:
            lanes.append(Lane(advisor, names.get(advisor, members[advisor].name), depth + 1, member.seat, key, True))
    return lanes


def seats_of(lanes: Sequence[Lane]) -> dict[str, list[tuple[Lane, int]]]:
    """The agents of each seat, each with its depth in that seat. One whose owner sits elsewhere is at depth 0."""
    seats: dict[str, list[tuple[Lane, int]]] = defaultdict(list)
    places: dict[str | None, tuple[str, int]] = {}
    for lane in lanes:
        if not lane.is_advisor:
            owner_seat, owner_depth = places.get(lane.owner, (None, 0))
            depth = owner_depth + 1 if owner_seat == lane.seat else 0
            places[lane.agent_id] = lane.seat, depth
            seats[lane.seat].append((lane, depth))
    return seats


def _members(subject: Scene | Trace) -> dict[str, _Member]:
    if isinstance(subject, Scene):
        return _scene_members(subject)
    return _session_members(subject)


def _scene_members(scene: Scene) -> dict[str, _Member]:
    return {
        agent.id: _Member(agent.label, agent.seat.strip("/").partition("/")[0], agent.parent, agent.role == "advisor")
        for agent in sorted(scene.agents, key=lambda agent: agent.lane)
    }


def _session_members(trace: Trace) -> dict[str, _Member]:
    parents = {edge.receiver: edge.sender for edge in trace.edges if edge.kind == "spawn"}
    agents = sorted(trace.agents, key=lambda a: (a.kind != "main", inf if a.start_ms is None else a.start_ms))
    return {
        agent.id: _Member(_name(agent), trace.host_id, parents.get(agent.id), agent.kind == "advisor")
        for agent in agents
        if agent.kind != "system"
    }


def _name(agent: Agent) -> str:
    if agent.kind == "main":
        return "Main"
    if agent.kind == "advisor":
        return agent.name or agent.label or "Advisor"
    return agent.name or agent.label or f"Agent {short_agent_id(agent.id)}"


def _depth_first(members: Mapping[str, _Member]) -> Iterator[tuple[str, int, str | None]]:
    children: dict[str | None, list[str]] = defaultdict(list)
    for key, member in members.items():
        owned = not member.is_advisor and member.parent in members
        if owned:
            children[member.parent].append(key)
        else:
            children[None].append(key)
    seen = set()
    # What no root leads to is in a loop of parents, and is shown all the same.
    for root in [*children[None], *members]:
        stack: list[tuple[str, int, str | None]] = [(root, 0, None)]
        while stack:
            key, depth, parent = stack.pop()
            if key not in seen:
                seen.add(key)
                yield key, depth, parent
                stack += [(child, depth + 1, key) for child in reversed(children[key])]
