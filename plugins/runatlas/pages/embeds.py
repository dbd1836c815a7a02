"""Pictures for weaving into hand-written pages. Each keeps its label, and links to its own page."""

from typing import Literal

from runatlas.analysis.session import SessionReport
from runatlas.draw.session_graph import draw_session_graph
from runatlas.draw.timeline import session_timeline
from runatlas.model.scene import Scene
from runatlas.pages.page import Links
from runatlas.pages.pagination import MOST_AGENTS
from runatlas.pages.render import render
from runatlas.pages.replay import replay

View = Literal["graph", "timeline", "replay"]


def embed_scene(scene: Scene, links: Links) -> str:
    href, player = links.page(f"scenes/{scene.id}/"), replay(scene, owns_url=False)
    return str(render("embed.html", links=links, title=scene.title, href=href, mock=True, player=player))


def embed_session(report: SessionReport, view: View, links: Links) -> str:
    trace, href = report.trace, links.session(report.trace.id)
    player, shown = None, {agent.id for agent in report.tree.ordered[:MOST_AGENTS]}
    if view == "replay":
        player = replay(
            trace, names=report.names, owns_url=False, href=lambda agent_id: links.session(trace.id, agent_id)
        )
    return str(
        render(
            "embed.html",
            links=links,
            title=report.title,
            href=href,
            mock=trace.sample,
            player=player,
            graph=draw_session_graph(report, href) if view == "graph" else None,
            timeline=session_timeline(report).only(shown) if view == "timeline" else None,
            left_out=len(report.tree.agents) - len(shown),
        )
    )
