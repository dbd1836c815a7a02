"""The whole graph as DOT and as JSON, with nothing folded.

In the JSON, `nodes` holds only agents and `edges` joins only those. Commits and pull requests have keys of their own.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any
from urllib.parse import quote

import graphviz
import msgspec

from runatlas.analysis.status import label_of, recorded
from runatlas.analysis.summary import AgentSummary, SessionSummary
from runatlas.analysis.wording import pull_number, short_hash
from runatlas.draw.session_graph import spend_words, status_words
from runatlas.draw.symbols import provenance_words
from runatlas.model import MAIN, Evidence, Provenance, Record, Reference
from runatlas.pages.page import Download

Entry = dict[str, Any]


class GraphPart(Record, frozen=True, array_like=True):
    """One session's agents and spawns. It is kept with the session's pages, so that a build writes none again."""

    nodes: bytes
    edges: bytes
    """Like the nodes, as the inside of a JSON list."""
    dot: str


def graph_part(session: SessionSummary) -> GraphPart:
    """Writes a session's part of both files."""
    edges = [
        _edge(session, f"{session.id}/{agent.parent}", agent.id, "spawn", agent.join)
        for agent in session.agents
        if agent.parent
    ]
    graph = _new_graph()
    for agent in session.agents:
        name = session.title if agent.id == MAIN else agent.name
        status = status_words(agent.status, agent.status_is_inferred) + (" (mock)" if session.sample else "")
        graph.node(f"{session.id}/{agent.id}", _label(name, status, spend_words(agent.spend)))
    _add_edges(graph, edges)
    return GraphPart(_encoded(_nodes(session)), _encoded(edges), "".join(graph.body))


def dag_downloads(summaries: Sequence[SessionSummary], parts: Mapping[str, GraphPart]) -> Iterator[Download]:
    """`graph.dot` and `graph.json`. `parts` has, by id, that of each session with a page."""
    sessions = [summary for summary in summaries if summary.agents]
    links = list(_links(sessions))
    products, product_edges = _products(sessions)
    own_dot = (parts[session.id].dot for session in sessions)
    yield Download.of_pieces("dag/graph.dot", _dot(own_dot, products, [*links, *product_edges]))
    lists = {
        b"nodes": (parts[session.id].nodes for session in sessions),
        b"edges": chain((parts[session.id].edges for session in sessions), [_encoded(links)]),
        b"products": [_encoded(products)],
        b"product_edges": [_encoded(product_edges)],
    }
    yield Download.of_pieces("dag/graph.json", _json(lists))


def _encoded(entries: Iterable[Entry]) -> bytes:
    """With an entry on each line."""
    return b",\n".join(map(msgspec.json.encode, entries))


def _json(lists: Mapping[bytes, Iterable[bytes]]) -> Iterator[bytes]:
    """An object of lists, each given as runs of encoded entries."""
    for number, (key, runs) in enumerate(lists.items()):
        yield b'%s"%s": [\n' % (b",\n" if number else b"{", key)
        for index, run in enumerate(filter(None, runs)):
            yield b",\n" + run if index else run
        yield b"\n]"
    yield b"}\n"


def _nodes(session: SessionSummary) -> Iterator[Entry]:
    for agent in session.agents:
        spend = agent.spend
        yield {
            "id": f"{session.id}/{agent.id}",
            "session": session.id,
            "agent": agent.id,
            "name": session.title if agent.id == MAIN else agent.name,
            "kind": agent.kind,
            "run": agent.run_id,
            "host": session.host,
            "status": agent.status,
            "provenance": _status_provenance(agent, session.sample),
            "tokens": spend.known_tokens,
            "estimated_usd": spend.known_usd,
            "at_least": spend.is_lower_bound,
        }


def _status_provenance(agent: AgentSummary, sample: bool) -> Provenance:
    if sample:
        return "mock"
    if agent.status == "unknown":
        return "unknown"
    return "inferred" if agent.status_is_inferred else "observed"


def _links(sessions: Sequence[SessionSummary]) -> Iterator[Entry]:
    with_main = {session.id for session in sessions if session.agents[0].id == MAIN}
    for session in sessions:
        for link in session.links:
            if link.from_id in with_main and session.id in with_main:
                yield _edge(session, f"{link.from_id}/{MAIN}", MAIN, link.kind, link.source)


def _edge(session: SessionSummary, tail: str, agent_id: str, relation: str, source: Evidence | None) -> Entry:
    return {
        "from": tail,
        "to": f"{session.id}/{agent_id}",
        "relation": relation,
        "provenance": label_of(source, session.sample).provenance,
        "source": source,
    }


def _products(sessions: Sequence[SessionSummary]) -> tuple[list[Entry], list[Entry]]:
    """Each commit and pull request once, and an edge to it from each agent that has it on record."""
    products: dict[str, Entry] = {}
    edges = []
    for session in sessions:
        agent_ids = {agent.id for agent in session.agents}
        provenance = recorded(session.sample)
        for made in session.references:
            if made.kind not in ("commit", "pr") or made.agent_id not in agent_ids:
                continue
            product_id = _product_id(made, session.repo)
            product = {
                "id": product_id,
                "kind": made.kind,
                "value": made.value,
                "subject": made.subject,
                "repo": session.repo,
                "provenance": provenance,
            }
            products.setdefault(product_id, product)
            edges.append(
                {
                    "from": f"{session.id}/{made.agent_id}",
                    "to": product_id,
                    "relation": "made",
                    "provenance": provenance,
                    "step": made.step_id,
                }
            )
    return list(products.values()), edges


def _product_id(made: Reference, repo: str | None) -> str:
    """Quoted, since a colon in DOT starts a port. Two repos may have the same short hash."""
    if made.kind == "pr":
        return quote(f"pr/{made.value.rpartition('://')[2]}")
    return quote("/".join(filter(None, ("commit", repo, made.value))))


def _product_lines(product: Entry) -> list[str]:
    name = short_hash(product["value"])
    if product["kind"] == "pr":
        name = f"PR {pull_number(product['value'])}"
    if product["provenance"] == "mock":
        name += " (mock)"
    return list(filter(None, (name, product["subject"])))


def _dot(own: Iterable[str], products: Iterable[Entry], edges: Iterable[Entry]) -> Iterator[bytes]:
    graph = _new_graph()
    *opening, closing = graph
    for product in products:
        graph.node(product["id"], _label(*_product_lines(product)), shape="note")
    _add_edges(graph, edges)
    return (text.encode() for text in chain(opening, own, graph.body, [closing]))


def _new_graph() -> graphviz.Digraph:
    return graphviz.Digraph(
        "runatlas", graph_attr={"rankdir": "LR", "label": "costs estimated"}, node_attr={"shape": "box"}
    )


def _label(*lines: str) -> str:
    text = "\\n".join(line.replace("\\", "\\\\").replace("&", "&amp;") for line in lines)
    label: str = graphviz.nohtml(text)
    return label


def _add_edges(graph: graphviz.Digraph, edges: Iterable[Entry]) -> None:
    for edge in edges:
        style = "dashed" if edge["provenance"] == "inferred" else None
        words = provenance_words(edge["provenance"], edge.get("source"))
        graph.edge(edge["from"], edge["to"], words, style=style, **{"class": edge["relation"]})
