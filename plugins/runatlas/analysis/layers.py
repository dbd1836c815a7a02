"""Sorts a run's agents into layers, by the best evidence there is."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from runatlas.analysis.critical_path import SLACK_MS
from runatlas.model import Agent, Provenance

Topology = Literal["manual", "phases", "inferred"]
Groups = Mapping[str, Sequence[str]]
"""A group's name to the ids of its agents."""

TOPOLOGY_WORDS: dict[Topology, str] = {
    "manual": "topology manual",
    "phases": "topology from phases",
    "inferred": "topology inferred",
}
TOPOLOGY_PROVENANCE: dict[Topology, Provenance] = {"manual": "declared", "phases": "observed", "inferred": "inferred"}


class Layer(NamedTuple):
    """The agents of one step of a run. It `is_named` if a group or a phase names it."""

    name: str
    agents: list[Agent]
    is_named: bool = False


def find_layers(
    agents: Sequence[Agent], phases: Sequence[str] = (), groups: Groups | None = None
) -> tuple[Topology, list[Layer]]:
    """Sort agents by the user's groups, else by recorded phases, else by time, and say which it was."""
    agents = sorted(agents, key=lambda agent: (agent.start_ms is None, agent.start_ms, agent.id))
    topology: Topology
    if groups:
        topology, rest = "manual", "In no group"
        first = {agent_id: name for name, ids in reversed(list(groups.items())) for agent_id in ids}
        layers = [Layer(name, [agent for agent in agents if first.get(agent.id) == name], True) for name in groups]
    elif numbers := sorted({agent.phase for agent in agents if agent.phase}):
        topology, rest = "phases", "In no phase"
        layers = []
        for number in numbers:
            name = f"Phase {number}"
            if 0 < number <= len(phases):
                name = phases[number - 1]
            layers.append(Layer(name, [agent for agent in agents if agent.phase == number], is_named=True))
    else:
        topology, rest = "inferred", "No times on record"
        layers = _by_time(agents)
    placed = {agent.id for layer in layers for agent in layer.agents}
    layers.append(Layer(rest, [agent for agent in agents if agent.id not in placed]))
    return topology, [layer for layer in layers if layer.agents]


def last_ms(agent: Agent) -> int:
    """The time of an agent's last record, or 0 if it has no times."""
    return max(agent.start_ms or 0, agent.end_ms or 0)


def _by_time(agents: Sequence[Agent]) -> list[Layer]:
    layers: list[Layer] = []
    ended_ms = 0
    for agent in agents:
        if agent.start_ms is None:
            continue
        if not layers or agent.start_ms >= ended_ms - SLACK_MS:
            layers.append(Layer(f"Layer {len(layers) + 1}", []))
            ended_ms = last_ms(agent)
        layers[-1].agents.append(agent)
        ended_ms = max(ended_ms, last_ms(agent))
    return layers
