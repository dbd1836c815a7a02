"""The DAG folds, and still shows every agent."""

import json
import re
from html import unescape

from tests.pages.sessions import TEAM
from tests.running import query

NODE = re.compile(r'<g class="node ra-(\w+)[^>]*><a href="([^"]+)"[^>]*>(.*?)</a></g>')
CARD_COST = re.compile(r'id="agent-([^"]+)".*?<dt>(?:Own cost|Cost)</dt><dd>(.*?) <span', re.DOTALL)


def walk(atlas):
    """Follows the folds from the top. Returns the pages reached, and the lines on each agent's node."""
    pending, pages, agents = [atlas / "dag"], set(), {}
    while pending:
        if (folder := pending.pop()) in pages:
            continue
        pages.add(folder)
        for state, href, inner in NODE.findall((folder / "index.html").read_text("utf-8")):
            path, _, agent = href.partition("#agent-")
            if state == "fold":
                sheet, _, anchor = href.partition("#")
                pending.append((folder / sheet).resolve())
                assert not anchor or f'id="{anchor}"' in (pending[-1] / "index.html").read_text("utf-8")
            elif state != "plain":
                agents[(folder / path).resolve().name, agent] = list(
                    map(unescape, re.findall(">([^<]+)</text>", inner))
                )
    return pages, agents


def test_every_stored_agent_is_a_node_with_the_tokens_and_cost_of_its_card(built, atlas):
    pages, nodes = walk(atlas)
    assert pages == {file.parent for file in atlas.glob("dag/**/index.html")}
    assert {"2026-09", "2026-09-14", "2026-09-14-sheet-4"} <= {folder.name for folder in pages}
    stored = query(built / "atlas.db", "SELECT session_id, id FROM agents")
    assert len(stored) == 698
    cards = {
        (session, agent): cost
        for session in {session for session, _ in stored}
        for pattern in ("index.html", "sheet-*/index.html")
        for file in (atlas / "sessions" / session).glob(pattern)
        for agent, cost in CARD_COST.findall(file.read_text("utf-8"))
    }
    assert sorted(cards) == sorted(stored)
    assert {key: lines[2] for key, lines in nodes.items()} == cards


def test_the_download_holds_every_stored_edge_with_its_provenance(built, atlas):
    edges = json.loads((atlas / "dag/graph.json").read_bytes())["edges"]
    sql = "SELECT session_id || '/' || parent_agent_id, session_id || '/' || child_agent_id FROM orchestration_edges"
    assert sorted((edge["from"], edge["to"]) for edge in edges) == sorted(query(built / "atlas.db", sql))
    assert [(edge["to"], edge["provenance"], edge["source"]) for edge in edges if edge["provenance"] != "observed"] == [
        (f"{TEAM}/af", "inferred", "teammate_name")
    ]
