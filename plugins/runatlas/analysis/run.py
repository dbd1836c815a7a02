"""The figures of one workflow run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from runatlas.analysis.activity import Activity, length, without
from runatlas.analysis.critical_path import went_before
from runatlas.analysis.layers import Groups, Layer, Topology, find_layers, last_ms
from runatlas.analysis.tree import Tree
from runatlas.model import Agent, Run


@dataclass(frozen=True)
class RunReport:
    """A workflow run with its layers, critical path and times."""

    run: Run
    topology: Topology
    layers: list[Layer]
    critical_path: list[Agent]
    start_ms: int | None
    wall_ms: int | None
    sum_ms: int | None
    """Of the agents whose start and end are both on record, less their stalls."""
    untimed: int
    stalled_ms: int = 0
    """The part of `wall_ms` in which a call was stalled and nobody worked."""

    @property
    def agents(self) -> list[Agent]:
        """The run's agents, layer by layer."""
        return [agent for layer in self.layers for agent in layer.agents]

    @property
    def speedup(self) -> float | None:
        """How many times longer the agents would have taken one after another, if that is known."""
        if not self.wall_ms or self.sum_ms is None or self.wall_ms <= self.stalled_ms:
            return None
        return self.sum_ms / (self.wall_ms - self.stalled_ms)

    @property
    def name(self) -> str:
        """The run's name, or its id if it has none."""
        return self.run.name or self.run.id


def analyse_run(run: Run, agents: Sequence[Agent], groups: Groups | None = None) -> RunReport:
    """Work out a run's layers, critical path and times. `groups` overrule its recorded phases."""
    topology, layers = find_layers(agents, run.phases, groups)
    durations = [duration for duration in map(duration_ms, agents) if duration is not None]
    started = [agent for agent in agents if agent.start_ms is not None]
    start_ms = min((agent.start_ms or 0 for agent in started), default=None)
    wall_ms = None
    if start_ms is not None and durations:
        wall_ms = max(map(last_ms, started)) - start_ms
    sum_ms = sum(durations) if durations else None
    return RunReport(
        run=run,
        topology=topology,
        layers=layers,
        critical_path=_chain(layers, topology),
        start_ms=start_ms,
        wall_ms=wall_ms,
        sum_ms=sum_ms,
        untimed=len(agents) - len(durations),
    )


def less_stalls(run: RunReport, tree: Tree, activities: Mapping[str, Activity]) -> RunReport:
    """The run without the time in which its agents were stalled, or only waited for a descendant that was."""
    if run.sum_ms is None or not any(activity.stalled for activity in activities.values()):
        return run
    lives, working = [], []
    for agent in run.agents:
        if agent.start_ms is None or agent.end_ms is None:
            continue
        family = [agent.id]
        for agent_id in family:
            family += tree.children.get(agent_id, ())
        found = [activities[agent_id] for agent_id in family if agent_id in activities]
        stalled = without((s for one in found for s in one.stalled), (w for one in found for w in one.work))
        lives.append((agent.start_ms, agent.end_ms))
        working += without(lives[-1:], stalled)
    return replace(run, sum_ms=length(working), stalled_ms=length(without(lives, working)))


def duration_ms(agent: Agent) -> int | None:
    """The time from an agent's start to its end, or None unless both are on record."""
    if agent.start_ms is None or agent.end_ms is None or not agent.is_timed:
        return None
    return max(agent.end_ms - agent.start_ms, 0)


def _chain(layers: list[Layer], topology: Topology) -> list[Agent]:
    """Recorded phases may overlap and queue, so there an agent may also have waited for one of its own phase."""
    number = {agent.id: index for index, layer in enumerate(layers) for agent in layer.agents}
    timed = (agent for layer in layers for agent in layer.agents if agent.start_ms is not None)
    chain: list[Agent] = []
    for agent in sorted(timed, key=lambda agent: (last_ms(agent), number[agent.id], agent.id), reverse=True):
        if chain:
            later = chain[-1]
            in_earlier_layer = number[agent.id] < number[later.id]
            if not (in_earlier_layer or topology == "phases") or (agent.start_ms or 0) > (later.start_ms or 0):
                continue
            if not went_before(agent.start_ms or 0, last_ms(agent), later.start_ms or 0):
                continue
        chain.append(agent)
    return chain[::-1]
