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
    name: str
    agents: list[Agent]
    is_named: bool = False


def find_layers(
    agents: Sequence[Agent], phases: Sequence[str] = (), groups: Groups | None = None
) -> tuple[Topology, list[Layer]]:
    agents = sorted(agents, key=lambda agent: (agent.start_ms is None, agent.start_ms, agent.id))
    topology: Topology
    if groups:
        topology, rest = "manual", "In no group"
        first = {agent_id: name for name, ids in reversed(list(groups.items())) for agent_id in ids}
        layers = [Layer(name, [agent for agent in agents if first.get(agent.id) == name], True) for name in groups]
    elif numbers := sorted({agent.phase for agent in agents if agent.phase}):
        topology, rest = "phases", "In no phase"
        layers = [
            Layer(phases[n - 1] if 0 < n <= len(phases) else f"Phase {n}", [a for a in agents if a.phase == n], True)
            for n in numbers
        ]
    else:
        topology, rest, layers = "inferred", "No times on record", _by_time(agents)
    placed = {agent.id for layer in layers for agent in layer.agents}
    layers.append(Layer(rest, [agent for agent in agents if agent.id not in placed]))
    return topology, [layer for layer in layers if layer.agents]


def last_ms(agent: Agent) -> int:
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
