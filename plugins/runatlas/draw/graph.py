"""Draws nodes and links where Graphviz puts them, in the project's own symbols."""

import math
from collections.abc import Sequence
from html import escape

from runatlas.draw.layout import Box, Cluster, Line, Point, Route, lay_out
from runatlas.draw.picture import Key, Picture
from runatlas.draw.symbols import RELATIONS, STATES, Relation, arrowhead, relation_sample
from runatlas.draw.text import fit, text_width
from runatlas.model import Provenance, Record

NODE_LIMIT = 120
"""Above this a picture stops being readable, and callers fold."""

_TITLE_WIDTH = 210
_NOTE_WIDTH = 300


class Node(Record, frozen=True):
    id: str
    title: str
    notes: tuple[str, ...] = ()
    """Smaller lines below the title."""
    state: str = "plain"
    """A key of `STATES`, or `plain`, `fold` or `advisor`."""
    href: str | None = None
    group: str | None = None
    agent: str | None = None
    """The agent that it selects."""
    host: str | None = None
    holds: tuple[str, ...] = ()
    """The states of the agents that a fold hides, so that a filter finds them."""
    is_troubled: bool = False
    """A fold that hides agents which never reported back."""


class Link(Record, frozen=True):
    tail: str
    head: str
    relation: Relation = "spawn"
    provenance: Provenance = "observed"
    label: str = ""
    ranks: bool = True
    """False for a link that must not decide what is drawn to the right of what."""


class Group(Record, frozen=True):
    id: str
    title: str
    parent: str | None = None


def draw_graph(
    nodes: Sequence[Node],
    links: Sequence[Link] = (),
    groups: Sequence[Group] = (),
    *,
    title: str,
    label: str,
    beside: Sequence[tuple[str, str]] = (),
) -> Picture:
    """`label` is the picture's provenance in words, and `beside` pairs nodes that stand side by side with no link.

    A link with an end that is not among the nodes is left out.
    """
    place = {node.id: index for index, node in enumerate(nodes)}
    cluster: dict[str | None, int] = {group.id: index for index, group in enumerate(groups)}
    links = [link for link in links if link.tail in place and link.head in place]
    texts = list(map(fitted_text, nodes))
    group_titles = [fit(group.title, 420, 11) for group in groups]
    boxes = [box_for(node, text, cluster.get(node.group)) for node, text in zip(nodes, texts, strict=True)]
    boxes = _in_even_columns(
        boxes, [*((place[k.tail], place[k.head]) for k in links if k.ranks), *((place[a], place[b]) for a, b in beside)]
    )
    layout = lay_out(
        tuple(boxes),
        (
            *(Line(place[link.tail], place[link.head], _label_width(link.label), link.ranks) for link in links),
            *(Line(place[left], place[right]) for left, right in beside),
        ),
        tuple(Cluster(_label_width(text), cluster.get(g.parent)) for g, text in zip(groups, group_titles, strict=True)),
    )
    body = [
        *(draw_group(frame, text) for frame, text in zip(layout.frames, group_titles, strict=True) if frame),
        *(draw_link(link, route) for link, route in zip(links, layout.routes, strict=False) if route),
        *map(draw_node, nodes, texts, boxes, layout.centres),
    ]
    return Picture(title, label, "".join(body), layout.width, layout.height, legend_of(nodes, links))


def _in_even_columns(boxes: Sequence[Box], steps: Sequence[tuple[int, int]]) -> list[Box]:
    """Graphviz centres the nodes of a column, which looks ragged unless they have one width."""
    column = [0] * len(boxes)
    for tail, head in sorted(steps, key=lambda step: step[1]):
        column[head] = max(column[head], column[tail] + 1)
    widths: dict[int, int] = {}
    for number, box in zip(column, boxes, strict=True):
        widths[number] = max(widths.get(number, 0), box.width)
    return [box._replace(width=widths[number]) for number, box in zip(column, boxes, strict=True)]


def fitted_text(node: Node) -> tuple[str, ...]:
    return fit(node.title, _TITLE_WIDTH), *(fit(note, _NOTE_WIDTH, 11) for note in node.notes)


def state_key(state: str) -> Key:
    symbol = STATES[state]
    return Key(f'<text class="ra-glyph ra-{state}" y="10">{symbol.glyph}</text>', 11, symbol.words)


def legend_of(nodes: Sequence[Node], links: Sequence[Link]) -> tuple[Key, ...]:
    states = {node.state for node in nodes}
    lines = sorted({(link.relation, link.provenance) for link in links if link.provenance in ("observed", "inferred")})
    return (
        *(state_key(state) for state in STATES if state in states),
        *(Key(relation_sample(kind, how == "inferred"), 36, _line_words(kind, how)) for kind, how in lines),
    )


def _line_words(relation: Relation, provenance: Provenance) -> str:
    """The picture's label says what an unmarked line is: observed, or mock."""
    return RELATIONS[relation] + (" (inferred)" if provenance == "inferred" else "")


def _label_width(text: str) -> int:
    return math.ceil(text_width(text, 11))


def box_for(node: Node, text: Sequence[str], cluster: int | None) -> Box:
    width = max([text_width(text[0]) + (16 if node.state in STATES else 0), *map(_label_width, text[1:])]) + 16
    # Rounded up, so that sessions of one shape share a layout.
    return Box(math.ceil(width / 10) * 10, 12 + 14 * len(text), cluster)


def draw_node(node: Node, text: Sequence[str], box: Box, centre: Point) -> str:
    data = (("agent", node.agent), ("host", node.host), ("holds", " ".join(node.holds)))
    attributes = "".join(f' data-{name}="{escape(value)}"' for name, value in data if value)
    glyph = f'<tspan class="ra-glyph">{STATES[node.state].glyph}</tspan> ' if node.state in STATES else ""
    stack = f'<rect class="ra-box" x="3" y="3" width="{box.width}" height="{box.height}" rx="5"/>'
    inner = (
        (f"<title>{escape(node.title)}</title>" if text[0] != node.title else "")
        + (stack if node.state == "fold" else "")
        + f'<rect class="ra-box" width="{box.width}" height="{box.height}" rx="5"/>'
        + f'<text x="8" y="17">{glyph}{escape(text[0])}</text>'
        + "".join(
            f'<text class="ra-sub" x="8" y="{31 + 14 * row}">{escape(note)}</text>' for row, note in enumerate(text[1:])
        )
    )
    if node.href:
        inner = f'<a href="{escape(node.href)}">{inner}</a>'
    corner = f"{centre[0] - box.width / 2:.0f} {centre[1] - box.height / 2:.0f}"
    troubled = " ra-troubled" if node.is_troubled else ""
    return f'<g class="node ra-{node.state}{troubled}"{attributes} transform="translate({corner})">{inner}</g>'


def draw_link(link: Link, route: Route) -> str:
    start, *rest = (f"{x:.0f} {y:.0f}" for x, y in route.curve)
    (last_x, last_y), (tip_x, tip_y) = route.curve[-1], route.tip
    head = arrowhead(link.relation, tip_x, tip_y, math.degrees(math.atan2(tip_y - last_y, tip_x - last_x)))
    words = ""
    if route.label and link.label:
        x, y = route.label
        words = f'<text class="ra-sub" x="{x:.0f}" y="{y + 3:.0f}" text-anchor="middle">{escape(link.label)}</text>'
    inferred = " ra-inferred" if link.provenance == "inferred" else ""
    curve = f'<path d="M{start}C{" ".join(rest)}"/>'
    return f'<g class="edge ra-edge ra-{link.relation}{inferred}">{curve}{head}{words}</g>'


def draw_group(frame: tuple[float, float, float, float], title: str) -> str:
    left, top, right, bottom = frame
    return (
        f'<g class="cluster" transform="translate({left:.0f} {top:.0f})">'
        f'<rect class="ra-group" width="{right - left:.0f}" height="{bottom - top:.0f}" rx="7"/>'
        f'<text class="ra-sub" x="8" y="15">{escape(title)}</text></g>'
    )
