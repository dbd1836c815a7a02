"""Two views of a workflow run: the chain against the graph on one scale, and the execution map by layer."""

import math
from collections.abc import Container
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from runatlas.analysis.layers import TOPOLOGY_WORDS, Layer, last_ms
from runatlas.analysis.run import RunReport, duration_ms
from runatlas.analysis.session import SessionReport
from runatlas.analysis.wording import plural
from runatlas.draw.graph import Link, box_for, draw_group, draw_link, draw_node, fitted_text, legend_of
from runatlas.draw.layout import Box, Route
from runatlas.draw.picture import Key, Picture
from runatlas.draw.session_graph import agent_node, picture_label
from runatlas.draw.text import fit, text_width
from runatlas.model import Agent, provenance_of

_UNITS = 1000
_MOST_DETAILED = 8
_MOST_ROWS = 15
_PADDING = 8
_HEADING = 24
_GAP = 6
_LAYER_GAP = 52
_THEN = '<path class="ra-critical" d="M0 4h14V0l8 6-8 6V8H0z"/>'


class Comparison(NamedTuple):
    """A run's agents end to end, and its critical path as it ran.

    Each is SVG, 1000 wide and 24 high, to be stretched.
    """

    in_a_chain: str
    as_it_ran: str


def draw_comparison(report: SessionReport, run: RunReport) -> Comparison:
    """Draw how long a run would have taken as a chain, and how long it took, on one scale."""
    scale = _UNITS / max(run.sum_ms or 0, run.wall_ms or 0, 1)

    def piece(agent: Agent, start_ms: int, lasted_ms: int) -> str:
        width = lasted_ms * scale
        drawn = max(width - min(1.5, width / 4), 0.5)
        shape = f"M{start_ms * scale:.1f} 2h{drawn:.1f}v20h-{drawn:.1f}z"
        classes = f"ra-{report.statuses[agent.id]}"
        if agent.id in report.lost_ids:
            classes += " ra-lost"
        return f'<g class="{classes}"><path class="ra-work" data-agent="{agent.id}" d="{shape}"/></g>'

    chain, at_ms = [], 0
    for agent in run.agents:
        lasted_ms = duration_ms(agent)
        if lasted_ms:
            chain.append(piece(agent, at_ms, lasted_ms))
            at_ms += lasted_ms
    critical, at_ms = [], 0
    for agent in run.critical_path:
        # A step may start just before the one that it follows has ended.
        start_ms = max((agent.start_ms or 0) - (run.start_ms or 0), at_ms)
        if start_ms > at_ms:
            critical.append(f'<path class="ra-wait ra-plain" d="M{at_ms * scale:.1f} 12H{start_ms * scale:.1f}"/>')
        at_ms = max(last_ms(agent) - (run.start_ms or 0), start_ms)
        critical.append(piece(agent, start_ms, at_ms - start_ms))
    return Comparison("".join(chain), "".join(critical))


def map_links(report: SessionReport, run: RunReport) -> list[Link]:
    """The spawns and quoted results that join a run's own agents."""
    members = {agent.id for agent in run.agents}
    return [
        Link(edge.sender, edge.receiver, "feed" if edge.kind == "feed" else "spawn", provenance_of(edge.source))
        for edge in report.trace.edges
        if edge.kind in ("feed", "spawn") and edge.sender in members and edge.receiver in members
    ]


def draw_map(report: SessionReport, run: RunReport, shown: Container[str], link_attribute: str = "href") -> Picture:
    """Draw the `shown` agents of a run, with a frame for each layer.

    Layers are joined to layers. Agents are joined only where there is evidence.
    """
    links = [link for link in map_links(report, run) if link.tail in shown and link.head in shown]
    parts = []
    for layer in run.layers:
        agents = [agent for agent in layer.agents if agent.id in shown]
        if agents:
            parts.append((layer, agents))
    linked = {end for link in links for end in (link.tail, link.head)}
    nodes = {agent.id: agent_node(report, agent) for _, agents in parts for agent in agents}
    for _, agents in parts:
        if len(agents) > _MOST_DETAILED:
            nodes.update((agent.id, replace(nodes[agent.id], notes=())) for agent in agents)
    texts = {agent_id: fitted_text(node) for agent_id, node in nodes.items()}
    places: dict[str, tuple[Box, tuple[float, float]]] = {}
    frames: list[tuple[float, float, float, float]] = []
    headings = [_heading(layer, len(agents)) for layer, agents in parts]
    for heading, (_, agents) in zip(headings, parts, strict=True):
        boxes = [box_for(nodes[agent.id], texts[agent.id], None) for agent in agents]
        box = Box(max(box.width for box in boxes), boxes[0].height)
        # Lines would cross the nodes of a layer that is wrapped into columns.
        columns = math.ceil(len(boxes) / _MOST_ROWS)
        if any(agent.id in linked for agent in agents):
            columns = 1
        rows = math.ceil(len(boxes) / columns)
        left = frames[-1][2] + _LAYER_GAP if frames else 0
        for index, agent in enumerate(agents):
            column, row = divmod(index, rows)
            x = left + _PADDING + column * (box.width + _GAP) + box.width / 2
            places[agent.id] = box, (x, _HEADING + row * (box.height + _GAP) + box.height / 2)
        width = max(columns * (box.width + _GAP) - _GAP, text_width(heading, 11)) + 2 * _PADDING
        frames.append((left, 0, left + width, _HEADING + rows * (box.height + _GAP) + 2))
    body = [
        *map(draw_group, frames, headings),
        *(
            f'<g transform="translate({frame[2] + _LAYER_GAP / 2 - 11:.0f} 6)">{_THEN}</g>'
            for frame, _ in pairwise(frames)
        ),
        *(draw_link(link, _route(places[link.tail], places[link.head])) for link in links),
        *(draw_node(nodes[agent_id], texts[agent_id], *place, link_attribute) for agent_id, place in places.items()),
    ]
    quoted = ""
    if any(link.relation == "feed" for link in links):
        quoted = " · dashed edges inferred from quoted text"
    return Picture(
        f"Execution map: {run.name}",
        picture_label(report.trace.sample, f"{TOPOLOGY_WORDS[run.topology]}{quoted} · own costs estimated"),
        "".join(body),
        max((frame[2] for frame in frames), default=0) + 40,
        max((frame[3] for frame in frames), default=0),
        (*legend_of(list(nodes.values()), links), *([Key(_THEN, 22, "the next layer")] if len(frames) > 1 else [])),
    )


def _heading(layer: Layer, shown: int) -> str:
    count = plural(len(layer.agents), "agent")
    if shown < len(layer.agents):
        count = f"{shown} of {count}"
    return f"{fit(layer.name, 200, 11)} · {count}"


def _route(tail: tuple[Box, tuple[float, float]], head: tuple[Box, tuple[float, float]]) -> Route:
    (from_box, (from_x, from_y)), (to_box, (to_x, to_y)) = tail, head
    start = from_x + from_box.width / 2
    # Within a layer, or backwards, a line comes in from the right.
    side = -1 if to_x > from_x else 1
    tip = to_x + side * to_box.width / 2
    end = tip + side * 8
    return Route(((start, from_y), (start + 36, from_y), (end + side * 32, to_y), (end, to_y)), (tip, to_y), None)
