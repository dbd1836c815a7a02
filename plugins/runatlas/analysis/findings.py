"""At most five plain sentences that answer a reader's first questions about a session or a run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from runatlas.analysis.critical_path import went_before
from runatlas.analysis.diagnoses import Place
from runatlas.analysis.layers import TOPOLOGY_PROVENANCE, last_ms
from runatlas.analysis.run import RunReport
from runatlas.analysis.session import SessionReport
from runatlas.analysis.status import Label, recorded
from runatlas.analysis.wording import duration, plural, short_count, shorten
from runatlas.model import MAIN, Agent

MOST_FINDINGS = 5
_MOST_NAMED = 3
_NOTABLE_SHARE = 0.25
_LAYERED_BY = {"manual": "groups", "phases": "phases", "inferred": "layers by time"}
_LOST_AS = {"failed": "failed", "stopped": "stopped", "no_result": "left no result", "unknown": "fell silent"}


class Mention(NamedTuple):
    """Words in a finding that link to an agent, or to one of its steps."""

    text: str
    agent_id: str
    place: Place | None = None


Part = str | Mention


class Finding(NamedTuple):
    """One sentence about a session or a run, with its provenance."""

    parts: Sequence[Part]
    label: Label
    is_trouble: bool = False
    usd: float = 0
    """The money at stake."""
    ms: int = 0
    """The time at stake."""

    @property
    def sentence(self) -> str:
        """The finding as plain text."""
        return "".join(part if isinstance(part, str) else part.text for part in self.parts)


def session_findings(report: SessionReport) -> list[Finding]:
    """The findings about a session, with trouble first."""
    ahead = [*(found for run in report.runs for found in _steps_ahead(report, run)), *_parents_ahead(report)]
    findings = [
        *_lost(report, report.lost, len(report.tree.tasks)),
        *_main_ending(report),
        *ahead[:1],
        *_stalled(report),
        *_session_chain(report),
        *_costliest_subtree(report),
        *_single_agent(report),
    ]
    return findings[:MOST_FINDINGS]


def run_findings(report: SessionReport, run: RunReport) -> list[Finding]:
    """The findings about a workflow run, with trouble first."""
    findings = [*_lost(report, without_result(report, run), len(run.agents)), *list(_steps_ahead(report, run))[:2]]
    if run.critical_path and len(run.agents) > 1:
        chain = _listed(report, [agent.id for agent in run.critical_path], " → ")
        path_ms = last_ms(run.critical_path[-1]) - (run.critical_path[0].start_ms or 0)
        took = f"the {duration(run.wall_ms)} that the run took."
        if duration(path_ms) != duration(run.wall_ms):
            took = f"{duration(path_ms)} of {took}"
        parts: list[Part] = [*chain, f" set {took}"]
        if len(run.critical_path) > 1:
            parts.insert(0, "The chain ")
        findings.append(Finding(parts, Label("inferred", "critical path")))
    return findings + list(_costliest_agent(report, run.agents))


def without_result(report: SessionReport, run: RunReport) -> list[Agent]:
    """The run's agents that are neither done nor still running."""
    return [agent for agent in run.agents if report.statuses[agent.id] not in ("done", "running")]


def lost_label(report: SessionReport, lost: Sequence[Agent]) -> Label:
    """The provenance of the count of agents that never reported back.

    A count of none rests on the absence of such records, so it is inferred too.
    """
    stated = lost and all(report.status_label(agent.id).provenance in ("observed", "mock") for agent in lost)
    if stated:
        return Label(recorded(report.trace.sample))
    return Label("inferred", "no result on record")


def active_label(report: SessionReport) -> Label:
    """The provenance of the active time, which is inferred once a stall is left out of it."""
    if any(activity.stalled for activity in report.activities.values()) and not report.trace.sample:
        return Label("inferred", "stalls left out")
    return Label(recorded(report.trace.sample))


def layers_label(report: SessionReport, run: RunReport) -> Label:
    """The provenance of a run's layers, with what they were made from."""
    provenance = TOPOLOGY_PROVENANCE[run.topology]
    if provenance == "observed":
        provenance = recorded(report.trace.sample)
    return Label(provenance, _LAYERED_BY[run.topology])


def _mention(report: SessionReport, agent_id: str) -> Mention:
    return Mention(shorten(report.names[agent_id], 48), agent_id)


def _listed(report: SessionReport, ids: Sequence[str], separator: str = ", ") -> list[Part]:
    shown: list[Part] = [_mention(report, agent_id) for agent_id in ids]
    if len(ids) > _MOST_NAMED + 1:
        more = f"{len(ids) - _MOST_NAMED} more"
        if separator == ", ":
            shown[_MOST_NAMED:] = [f"and {more}"]
        else:
            # A chain keeps its last link.
            shown[2:-1] = [more]
    return [part for item in shown for part in (separator, item)][1:]


def _lost(report: SessionReport, lost: Sequence[Agent], of: int) -> Iterator[Finding]:
    if not lost:
        return
    ways: Counter[str] = Counter(report.statuses[agent.id] for agent in lost)
    parts: list[Part] = [f"{len(lost)} of {of} never reported back: "]
    if len(lost) == 1:
        calls = [span.tool for span in report.trace.spans if span.agent_id == lost[0].id and span.tool]
        how = _LOST_AS[next(iter(ways))].replace("stopped", "was stopped")
        sent = sum(edge.kind == "message" and edge.sender == lost[0].id for edge in report.trace.edges)
        if sent:
            how += f" after sending {plural(sent, 'message')}"
        if calls:
            how += f"; its last call was {calls[-1]}"
        parts += [_mention(report, lost[0].id), f" {how}."]
    else:
        counts = {status: str(count) for status, count in ways.items()}
        if len(ways) == 1:
            counts = dict.fromkeys(ways, "both" if len(lost) == 2 else "all")
        how = ", ".join(f"{counts[status]} {words}" for status, words in _LOST_AS.items() if status in ways)
        parts += [*_listed(report, [agent.id for agent in lost]), f" ({how})."]
    yield Finding(parts, lost_label(report, lost), is_trouble=True)


def _main_ending(report: SessionReport) -> Iterator[Finding]:
    words = {"failed": " ended on an error.", "stopped": " was interrupted, and did not go on."}
    status = report.statuses.get(MAIN)
    if status in words:
        yield Finding([_mention(report, MAIN), words[status]], report.status_label(MAIN), is_trouble=status == "failed")


def _steps_ahead(report: SessionReport, run: RunReport) -> Iterator[Finding]:
    """Only a missing result shows that a step did not hear from someone. A missing quotation proves nothing."""
    lost = {agent.id for agent in without_result(report, run)}
    for earlier, later in zip(run.layers, run.layers[1:], strict=False):
        starters = [agent for agent in later.agents if agent.start_ms is not None]
        latest_start = max((agent.start_ms or 0 for agent in starters), default=-1)
        unheard = [
            agent
            for agent in earlier.agents
            if agent.id in lost and agent.start_ms is not None and agent.start_ms <= latest_start
        ]
        if not unheard or (run.topology != "inferred" and not (earlier.is_named and later.is_named)):
            continue
        silent_from_ms = min(map(last_ms, unheard))
        first = next((agent for agent in starters if (agent.start_ms or 0) >= silent_from_ms), starters[-1])
        step = Mention(shorten(later.name, 48), first.id)
        if len(later.agents) == 1:
            step = _mention(report, first.id)
        count = f"{len(unheard)} of the {plural(len(earlier.agents), 'agent')}"
        parts: list[Part] = [step, f" went ahead without hearing from {count} in {shorten(earlier.name, 48)}."]
        yield Finding(parts, layers_label(report, run), is_trouble=True)


def _parents_ahead(report: SessionReport) -> Iterator[Finding]:
    unheard: dict[str, list[str]] = {}
    messages = {(edge.sender, edge.receiver) for edge in report.trace.edges if edge.kind == "message"}
    for agent in report.lost:
        parent = report.tree.parent(agent.id)
        if (agent.id, parent) in messages:
            continue
        if parent and not agent.run_id and report.statuses[parent] == "done" and report.statuses[agent.id] == "unknown":
            unheard.setdefault(parent, []).append(agent.id)
    for parent, children in unheard.items():
        parts = [_mention(report, parent), " finished without hearing from ", *_listed(report, children), "."]
        yield Finding(parts, Label("inferred", "no result on record"), is_trouble=True)


def _session_chain(report: SessionReport) -> Iterator[Finding]:
    """Who set the active time: the subagents on the critical path if their share matters, or else main."""
    chain = _true_chain(report)
    if not chain or sum(chain.values()) < report.active_ms * _NOTABLE_SHARE:
        main_ms = report.path_work_ms.get(MAIN, 0)
        if report.tree.tasks and main_ms > report.active_ms / 2:
            words = f" itself set {duration(main_ms)} of the {duration(report.active_ms)} of active time."
            yield Finding([_mention(report, MAIN), words], Label("inferred", "critical path"))
        return
    names = _listed(report, list(chain), " → ")
    share = f" set {duration(sum(chain.values()))} of the {duration(report.active_ms)} of active time"
    parts: list[Part] = [*names, share]
    if len(chain) > 1:
        parts.insert(0, "The chain ")
    if len(chain) > 2:
        longest = max(chain, key=chain.__getitem__)
        parts += ["; ", _mention(report, longest), f" took the longest, {duration(chain[longest])}"]
    yield Finding([*parts, "."], Label("inferred", "critical path"))


def _true_chain(report: SessionReport) -> dict[str, int]:
    """The subagents' work on the critical path. Of two that ran side by side, only the one with more of it stays."""
    worked = report.path_work_ms
    chain: list[str] = []
    for agent_id in worked:
        if agent_id == MAIN:
            continue
        while chain and not _led_to(report, chain[-1], agent_id) and worked[chain[-1]] < worked[agent_id]:
            chain.pop()
        if not chain or _led_to(report, chain[-1], agent_id):
            chain.append(agent_id)
    return {agent_id: worked[agent_id] for agent_id in chain}


def _led_to(report: SessionReport, earlier_id: str, later_id: str) -> bool:
    """Whether one agent was done before the other began, spawned it, or wrote to it."""
    earlier, later = report.tree.agents[earlier_id], report.tree.agents[later_id]
    if went_before(earlier.start_ms or 0, last_ms(earlier), later.start_ms or 0):
        return True
    if earlier_id in report.tree.lineage(later_id):
        return True
    return any((edge.sender, edge.receiver) == (earlier_id, later_id) for edge in report.trace.edges)


def _stalled(report: SessionReport) -> Iterator[Finding]:
    """Only the stalls that held the session up, and only if they are a notable part of its time."""
    sections = [section for section in report.path if section.kind == "stall"]
    stalled_ms = report.path_ms("stall")
    if not sections or stalled_ms < report.active_ms * _NOTABLE_SHARE:
        return
    longest = max(sections, key=lambda section: section.end_ms - section.start_ms)
    words = f" had a call that showed no sign of life for {duration(longest.end_ms - longest.start_ms)}"
    if len(sections) > 1:
        words += f"; {len(sections)} stalls took {duration(stalled_ms)} in all"
    parts: list[Part] = [_mention(report, longest.agent_id), f"{words}. That is not counted as active time."]
    yield Finding(parts, Label("inferred", "stall"))


def _costliest_subtree(report: SessionReport) -> Iterator[Finding]:
    tree, costs = report.tree, report.costs
    tops = [agent_id for agent_id in tree.depth if agent_id != MAIN and tree.parent(agent_id) in (MAIN, None)]
    if not any(costs.subtree[agent_id].usd for agent_id in tops):
        return
    costliest = max(tops, key=lambda agent_id: costs.subtree[agent_id].usd)
    floor = costs.subtree[costliest].usd * 0.8
    # It goes down to the smallest subtree that still holds most of that money.
    while below := [child for child in tree.children.get(costliest, ()) if costs.subtree[child].usd >= floor]:
        costliest = below[0]
    names = _listed(report, [agent_id for agent_id in tree.lineage(costliest) if agent_id != MAIN], " › ")
    whole = " and the agents below it" if costliest in tree.children else ""
    spent = f"{whole} spent {costs.subtree[costliest].cost} of {costs.total.cost}"
    main = costs.own.get(MAIN)
    more = ""
    if main and main.usd > costs.subtree[costliest].usd:
        more = f"; main itself spent {main.cost}"
    if not (more or whole) and costliest in tops and costs.subtree[costliest].usd < costs.total.usd * _NOTABLE_SHARE:
        more = "; no subagent spent more"
    unpriced = ""
    if costs.total.unpriced_tokens:
        unpriced = f" {short_count(costs.total.unpriced_tokens)} tokens have no price."
    yield Finding([*names, f"{spent}{more}.{unpriced}"], Label("estimated"))


def _costliest_agent(report: SessionReport, agents: Sequence[Agent]) -> Iterator[Finding]:
    subtree = report.costs.subtree
    if len(agents) < 2:
        return
    costliest = max(agents, key=lambda agent: subtree[agent.id].usd)
    spend = subtree[costliest.id]
    if spend.usd:
        yield Finding([_mention(report, costliest.id), f" spent the most, {spend.cost}."], Label("estimated"))


def _single_agent(report: SessionReport) -> Iterator[Finding]:
    if report.tree.tasks or not report.path_work_ms.get(MAIN):
        return
    tool_ms, work_ms = report.path_tool_ms(MAIN), report.path_work_ms[MAIN]
    turns = plural(sum(turn.agent_id == MAIN for turn in report.trace.turns), "turn")
    in_tools = f", {duration(tool_ms)} of it in tool calls" if tool_ms else ""
    parts: list[Part] = [_mention(report, MAIN), f" worked alone for {duration(work_ms)} over {turns}{in_tools}."]
    yield Finding(parts, active_label(report))
