"""A session as a graph, with one node for each agent instance."""

from collections import Counter
from collections.abc import Callable, Iterator

from runatlas.analysis.run import duration_ms
from runatlas.analysis.session import SessionReport
from runatlas.analysis.spend import Spend, total
from runatlas.analysis.status import Status
from runatlas.analysis.wording import duration, plural
from runatlas.draw.graph import NODE_LIMIT, Group, Link, Node, draw_graph
from runatlas.draw.picture import Picture
from runatlas.draw.symbols import STATES, provenance_words
from runatlas.model import Agent, Evidence, provenance_of

_MOST_EXCHANGES = 60


def draw_session_graph(
    report: SessionReport,
    page: str = "",
    *,
    sheet_of: Callable[[str], str] = lambda _: "",
    link_attribute: str = "href",
) -> Picture:
    """Draw a session's agents and what joins them, folded if there are too many.

    `page` leads from where the picture is shown to the session's page, and `sheet_of` to the sheet that holds an
    agent, if that is another page.
    """
    tree = report.tree
    hidden = folded_agents(report)
    shown = [agent for agent in tree.ordered if agent.id not in hidden]
    nodes = [agent_node(report, agent, sheet_of(agent.id) or page, group=agent.run_id) for agent in shown]
    spawns = [tree.spawns[agent.id] for agent in shown if agent.id in tree.spawns]
    links = [spawn_link(edge.sender, edge.receiver, edge.source) for edge in spawns]
    for parent, members in _by_fold(hidden).items():
        spend = total(report.costs.own[agent_id] for agent_id in members)
        notes = (tally(Counter(report.statuses[agent_id] for agent_id in members)), spend_words(spend))
        fold = Node(f"fold {parent}", f"{plural(len(members), 'more agent')}", notes, "fold", f"{page}#agents")
        nodes.append(fold)
        if parent:
            links.append(Link(parent, fold.id))
    groups = [Group(run.run.id, f"run {run.name}") for run in report.runs]
    title = f"Agent graph: {report.title}"
    exchanges = [link for link in _exchanges(report) if link.tail not in hidden and link.head not in hidden]
    label = picture_label(report.trace.sample, "edges observed unless marked inferred · own costs estimated")
    if len(exchanges) > _MOST_EXCHANGES:
        label += f" · {_MOST_EXCHANGES} of {len(exchanges):,} message and result edges are drawn"
    links += exchanges[:_MOST_EXCHANGES]
    return draw_graph(nodes, links, groups, title=title, label=label, link_attribute=link_attribute, wraps=True)


def agent_node(report: SessionReport, agent: Agent, page: str = "", group: str | None = None) -> Node:
    """An agent's node, with its status, duration and spend."""
    status = report.statuses[agent.id]
    facts = [status_words(status, report.status_label(agent.id).provenance == "inferred")]
    if agent.kind == "advisor":
        facts = [f"advisor of {report.names.get(agent.advises or '', 'an unknown agent')}"]
    elif (lasted := duration_ms(agent)) is not None:
        facts.append(duration(lasted))
    if agent.kind == "task" and agent.id not in report.tree.spawns:
        facts.append("orphan")
    notes = (" · ".join(facts), spend_words(report.costs.own[agent.id]))
    state = "advisor" if agent.kind == "advisor" else status
    href = f"{page}#agent-{agent.id}"
    is_lost = agent.id in report.lost_ids
    return Node(agent.id, report.names[agent.id], notes, state, href, group, agent.id, is_lost=is_lost)


def spawn_link(parent: str, child: str, source: Evidence | None) -> Link:
    """The link from a parent to its child. An inferred one is labelled with its rule."""
    provenance = provenance_of(source)
    if provenance == "inferred":
        return Link(parent, child, "spawn", provenance, provenance_words(provenance, source))
    return Link(parent, child, "spawn", provenance)


def status_words(status: Status, inferred: bool) -> str:
    """A status in words, marked if it is inferred."""
    if inferred:
        return f"{STATES[status].words} (inferred)"
    return STATES[status].words


def spend_words(spend: Spend) -> str:
    """Cost and tokens on one line."""
    if spend.is_unknown:
        return "usage unknown"
    return f"{spend.short_cost} · {spend.short_tokens}"


def tally(statuses: Counter[str]) -> str:
    """Counts by status in words, such as `3 done, 1 failed`."""
    return ", ".join(f"{statuses[key]} {symbol.words}" for key, symbol in STATES.items() if key in statuses)


def picture_label(sample: bool, words: str) -> str:
    """The line that states a picture's provenance.

    Nothing in a sample was observed, so its label leaves those clauses out.
    """
    if not sample:
        return words
    clauses = (clause for clause in words.split(" · ") if "observed" not in clause)
    return " · ".join(("MOCK DATA", *clauses))


def _exchanges(report: SessionReport) -> Iterator[Link]:
    """What a tree cannot show. A result is drawn only when an agent returned more than once."""
    counts = Counter((edge.kind, edge.sender, edge.receiver) for edge in report.trace.edges)
    for (kind, sender, receiver), count in counts.items():
        if kind == "message":
            yield Link(sender, receiver, "message", ranks=False)
        elif kind == "result" and count > 1:
            yield Link(sender, receiver, "result", ranks=False)


def folded_agents(report: SessionReport) -> dict[str, str | None]:
    """Each hidden agent, and the nearest of its ancestors that is shown. Trouble and shallow agents stay in sight."""
    tree = report.tree
    if len(tree.agents) <= NODE_LIMIT:
        return {}
    shown: set[str] = set()
    for agent_id in sorted(
        tree.depth, key=lambda id_: (id_ != "main", report.statuses[id_] == "done", tree.depth[id_])
    ):
        grown = shown.union(tree.lineage(agent_id))
        if len(grown) <= NODE_LIMIT * 2 // 3:
            shown = grown
    hidden: dict[str, str | None] = {}
    for agent_id in tree.depth:
        if agent_id not in shown:
            parent = tree.parent(agent_id)
            hidden[agent_id] = hidden.get(parent, parent) if parent else None
    return hidden


def _by_fold(hidden: dict[str, str | None]) -> dict[str | None, list[str]]:
    folds: dict[str | None, list[str]] = {}
    for agent_id, ancestor in hidden.items():
        folds.setdefault(ancestor, []).append(agent_id)
    return folds
