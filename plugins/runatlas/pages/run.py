"""The workflow inspector: a run's page in the site, the same views as one file, and its figures as JSON."""

from collections.abc import Iterator
from typing import Any

from runatlas.analysis.findings import layers_label, lost_label, run_findings, without_result
from runatlas.analysis.layers import TOPOLOGY_WORDS
from runatlas.analysis.run import RunReport, duration_ms
from runatlas.analysis.session import SessionReport
from runatlas.analysis.spend import total
from runatlas.analysis.status import recorded
from runatlas.analysis.wording import duration, plural
from runatlas.draw.run_views import draw_comparison, draw_map, map_links
from runatlas.draw.session_graph import picture_label
from runatlas.draw.timeline import run_timeline
from runatlas.model import Agent
from runatlas.pages.bundle import script, stylesheet
from runatlas.pages.cards import Cards
from runatlas.pages.page import Links, Page
from runatlas.pages.pagination import Sheet, sheets_of
from runatlas.pages.render import render


def run_pages(report: SessionReport, run: RunReport, site_links: Links) -> Iterator[Page]:
    """A run's page, and its further sheets if it has many agents."""
    lost = without_result(report, run)
    summary = f"{plural(len(run.agents), 'agent')}, {duration(run.wall_ms)}"
    summary += f", {len(lost)} of {len(run.agents)} never reported back" if lost else ""
    summary += " (mock data)" if report.trace.sample else ""
    stem = f"sessions/{report.trace.id}/runs/{run.run.id}"
    # Beside the run's page and not below it: no page of the site lies deeper than a run's.
    for sheet in sheets_of(run.agents, f"{stem}/", f"{stem}-", site_links):
        html = render("run.html", links=sheet.links, summary=summary, **_views(report, run, sheet))
        title = f"Run {run.name}" + (f", sheet {sheet.number}" if sheet.number > 1 else "")
        yield Page(sheet.path, title, str(html), summary)


def inspector_html(report: SessionReport, run: RunReport, title: str | None, lede: str | None) -> str:
    """A run's views as one HTML file that needs nothing beside it."""
    return render(
        "inspect.html",
        title=title or run.name,
        lede=lede or run.run.summary,
        stylesheet=stylesheet(),
        scripts=[script("picture"), script("selection")],
        **_views(report, run, None),
    )


def inspector_json(report: SessionReport, run: RunReport) -> dict[str, Any]:
    """Times are seconds from the run's start. What the run did not record is null."""
    sample = report.trace.sample

    def node(agent: Agent, layer: int) -> dict[str, Any]:
        status = report.statuses[agent.id]
        return {
            "id": agent.id,
            "label": agent.label or agent.name,
            "start": _seconds(agent.start_ms, run.start_ms),
            "end": _seconds(agent.end_ms, run.start_ms),
            "dur": _seconds(duration_ms(agent)),
            "layer": layer,
            "model": agent.model,
            "status": "failed" if status == "no_result" else status,
            "no_result": status not in ("done", "running"),
            "provenance": report.status_label(agent.id).provenance,
            **({"question": agent.prompt, "output": agent.result} if report.trace.level == "full" else {}),
        }

    return {
        "nodes": [node(agent, number) for number, layer in enumerate(run.layers, 1) for agent in layer.agents],
        "edges": [
            {"from": link.tail, "to": link.head, "provenance": "mock" if sample else link.provenance}
            for link in map_links(report, run)
        ],
        "domains": [layer.name for layer in run.layers if layer.is_named],
        "meta": {
            "topology": run.topology,
            "provenance": recorded(sample),
            "started": len(run.agents),
            "no_result": len(without_result(report, run)),
            "sum_s": _seconds(run.sum_ms),
            "wall_s": _seconds(run.wall_ms),
            "speedup": run.speedup and round(run.speedup, 2),
            "critical_path": [agent.id for agent in run.critical_path],
        },
    }


def _seconds(t_ms: int | None, since_ms: int | None = None) -> float | None:
    return None if t_ms is None else (t_ms - (since_ms or 0)) / 1000


def _views(report: SessionReport, run: RunReport, sheet: Sheet | None) -> dict[str, Any]:
    """Without a sheet, they are for a file that stands alone and holds all agents."""
    agents = sheet.agents if sheet else run.agents
    links = sheet.links if sheet else Links()
    agent_href = sheet.agent_href if sheet else "#agent-{}".format
    shown = {agent.id for agent in agents}
    members = {agent.id for agent in run.agents}

    def mention_href(agent_id: str) -> str | None:
        if agent_id in members:
            return agent_href(agent_id)
        return links.session(report.trace.id, agent_id) if sheet else None

    sample = report.trace.sample
    topology = TOPOLOGY_WORDS[run.topology]
    lost = without_result(report, run)
    return {
        "report": report,
        "run": run,
        "recorded": recorded(sample),
        "topology": topology,
        "layers_label": layers_label(report, run),
        "lost": lost,
        "lost_label": lost_label(report, lost),
        "running": sum(report.statuses[agent.id] == "running" for agent in run.agents),
        "spend": total(report.costs.own[agent.id] for agent in run.agents),
        "findings": run_findings(report, run),
        "chain_label": picture_label(sample, f"{topology} · times observed · on one scale · critical path inferred"),
        "comparison": draw_comparison(report, run) if run.sum_ms and not (sheet and sheet.number > 1) else None,
        "timeline": run_timeline(report, run).only(shown),
        "map": draw_map(report, run, shown, links.svg_link_attribute),
        "cards": Cards(report, mention_href).of(agents),
        "sheet": sheet,
        "agent_href": agent_href,
    }
