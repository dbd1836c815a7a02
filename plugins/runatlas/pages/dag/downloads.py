"""The whole graph as DOT and as JSON, with nothing folded."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from runatlas.analysis.status import label_of
from runatlas.analysis.summary import SessionSummary
from runatlas.draw.session_graph import spend_words, status_words
from runatlas.draw.symbols import provenance_words
from runatlas.model import MAIN
from runatlas.pages.page import Download


def dag_downloads(summaries: Sequence[SessionSummary]) -> Iterator[Download]:
    sessions = [summary for summary in summaries if summary.agents]
    edges = list(_edges(sessions))
    yield Download("dag/graph.dot", _dot(sessions, edges))
    nodes = b",\n".join(map(msgspec.json.encode, _nodes(sessions)))
    yield Download(
        "dag/graph.json",
        b'{"nodes": [\n%s\n],\n"edges": [\n%s\n]}\n' % (nodes, b",\n".join(map(msgspec.json.encode, edges))),
    )


def _nodes(sessions: Sequence[SessionSummary]) -> Iterator[dict[str, Any]]:
    for session in sessions:
        for agent in session.agents:
            spend = agent.spend
            stated = "unknown" if agent.status == "unknown" else "inferred" if agent.status_is_inferred else "observed"
            yield {
                "id": f"{session.id}/{agent.id}",
                "session": session.id,
                "agent": agent.id,
                "name": session.title if agent.id == MAIN else agent.name,
                "kind": agent.kind,
                "run": agent.run_id,
                "host": session.host,
                "status": agent.status,
                "provenance": "mock" if session.sample else stated,
                "tokens": spend.known_tokens,
                "estimated_usd": spend.known_usd,
                "at_least": spend.is_lower_bound,
            }


def _edges(sessions: Sequence[SessionSummary]) -> Iterator[dict[str, Any]]:
    with_main = {session.id for session in sessions if session.agents[0].id == MAIN}
    for session in sessions:
        found = [(f"{session.id}/{a.parent}", a.id, "spawn", a.join) for a in session.agents if a.parent]
        if session.forked_from in with_main and session.id in with_main:
            found.append((f"{session.forked_from}/{MAIN}", MAIN, "fork", session.fork_source))
        for tail, head, relation, source in found:
            provenance = label_of(source, session.sample).provenance
            yield {
                "from": tail,
                "to": f"{session.id}/{head}",
                "relation": relation,
                "provenance": provenance,
                "source": source,
            }


def _dot(sessions: Sequence[SessionSummary], edges: Sequence[dict[str, Any]]) -> bytes:
    import graphviz

    def text(*lines: str) -> str:
        return "\\n".join(line.replace("\\", "\\\\").replace("&", "&amp;") for line in lines)

    graph = graphviz.Digraph(
        "runatlas", graph_attr={"rankdir": "LR", "label": "costs estimated"}, node_attr={"shape": "box"}
    )
    for session in sessions:
        for agent in session.agents:
            name = session.title if agent.id == MAIN else agent.name
            status = status_words(agent.status, agent.status_is_inferred) + (" (mock)" if session.sample else "")
            graph.node(f"{session.id}/{agent.id}", graphviz.nohtml(text(name, status, spend_words(agent.spend))))
    for edge in edges:
        style = "dashed" if edge["provenance"] == "inferred" else None
        graph.edge(edge["from"], edge["to"], provenance_words(edge["provenance"], edge["source"]), style=style)
    return str(graph.source).encode()
