"""Asks Graphviz where boxes and lines go.

Graphviz gets sizes and opaque names only. No text reaches it, so a layout needs no fonts and is the same everywhere.
"""

import json
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

Point = tuple[float, float]

ARROW_LENGTH = 8


class Box(NamedTuple):
    """The size of a node, and the index of its cluster."""

    width: int
    height: int
    cluster: int | None = None


class Line(NamedTuple):
    """A line between two boxes, which are named by their indices."""

    tail: int
    head: int
    label_width: int = 0
    ranks: bool = True
    """Whether it pushes its head to the right of its tail."""
    is_spine: bool = False
    """Whether it is kept straight and short before all others."""


class Cluster(NamedTuple):
    """A frame around boxes, perhaps inside another."""

    label_width: int
    parent: int | None = None


class Route(NamedTuple):
    """Where a line runs, and where its arrow's tip and its label lie."""

    curve: tuple[Point, ...]
    """A start, then three points for each cubic Bézier piece."""
    tip: Point
    label: Point | None
    corners: tuple[Point, ...] = ()
    """Where it goes on to in straight lines, after the curve."""


class Layout(NamedTuple):
    """Where everything goes, in the order in which it was given. The origin is at the top left."""

    width: float
    height: float
    centres: tuple[Point, ...]
    routes: tuple[Route | None, ...]
    frames: tuple[tuple[float, float, float, float] | None, ...]
    """Left, top, right and bottom of each cluster that holds something."""


@lru_cache(maxsize=256)
def lay_out(boxes: tuple[Box, ...], lines: tuple[Line, ...], clusters: tuple[Cluster, ...]) -> Layout:
    """Place boxes, lines and clusters from left to right.

    Siblings come out from top to bottom in the order of `boxes`, as far as Graphviz can be brought to.
    """
    # Whether it stacks them upwards or downwards depends on the clusters, in ways that it does not document.
    first = _run(boxes, lines, clusters, backwards=bool(clusters))
    misplaced = _misplaced(first, lines)
    if misplaced * 4 <= len(lines):
        return first
    second = _run(boxes, lines, clusters, backwards=not clusters)
    if _misplaced(second, lines) < misplaced:
        return second
    return first


def _misplaced(layout: Layout, lines: Sequence[Line]) -> int:
    pairs = pairwise(sorted((line.tail, line.head) for line in lines if line.ranks))
    return sum(a[0] == b[0] and layout.centres[a[1]][1] > layout.centres[b[1]][1] for a, b in pairs)


def _run(boxes: Sequence[Box], lines: Sequence[Line], clusters: Sequence[Cluster], backwards: bool) -> Layout:
    import pygraphviz

    graph = pygraphviz.AGraph(string=_dot(boxes, lines, clusters, backwards))
    placed = json.loads(graph.draw(format="json0", prog="dot"))
    graph.close()
    _, _, width, height = map(float, placed["bb"].split(","))

    def point(text: str) -> Point:
        x, y = text.split(",")[-2:]
        return float(x), height - float(y)

    def route(edge: dict[str, Any]) -> Route | None:
        if "pos" not in edge:
            return None
        tip, *curve = map(point, edge["pos"].split(";")[0].split())
        if edge.get("dir") == "back":
            curve.reverse()
        return Route(tuple(curve), tip, point(edge["lp"]) if edge.get("lp") else None)

    def frame(cluster: dict[str, Any]) -> tuple[float, float, float, float] | None:
        if not cluster.get("nodes") or not cluster.get("bb"):
            return None
        left, bottom, right, top = map(float, cluster["bb"].split(","))
        return left, height - top, right, height - bottom

    objects = {item["name"]: item for item in placed.get("objects", ())}
    edges = {edge["id"]: edge for edge in placed.get("edges", ())}
    centres = tuple(point(objects[f"n{index}"]["pos"]) for index in range(len(boxes)))
    direct = _direct_routes(boxes, lines, centres)
    return Layout(
        width,
        height,
        centres,
        tuple(direct.get(index) or route(edges.get(f"e{index}", {})) for index in range(len(lines))),
        tuple(frame(objects.get(f"cluster_{index}", {})) for index in range(len(clusters))),
    )


def _direct_routes(boxes: Sequence[Box], lines: Sequence[Line], centres: Sequence[Point]) -> dict[int, Route]:
    """One curve from side to side between neighbouring columns. Graphviz sends a fan-out through its parent's lid."""
    # Labels and lines that lead back need Graphviz to keep them apart.
    if any(line.label_width or not line.ranks for line in lines):
        return {}
    columns = {x: number for number, x in enumerate(sorted({x for x, _ in centres}))}
    routes = {}
    for index, line in enumerate(lines):
        (from_x, from_y), (to_x, to_y) = centres[line.tail], centres[line.head]
        if line.ranks and columns[to_x] == columns[from_x] + 1:
            start, tip = from_x + boxes[line.tail].width / 2, to_x - boxes[line.head].width / 2
            end = tip - ARROW_LENGTH
            middle = (start + end) / 2
            routes[index] = Route(((start, from_y), (middle, from_y), (middle, to_y), (end, to_y)), (tip, to_y), None)
    return routes


def _dot(boxes: Sequence[Box], lines: Sequence[Line], clusters: Sequence[Cluster], backwards: bool) -> str:
    import graphviz

    # A line between siblings needs room, and two lines between one pair stay apart only if neither has a port.
    if all(line.ranks for line in lines):
        spacing, ports = "0.12", {"headport": "w"}
    else:
        spacing, ports = "0.3", {}
    # The limits bound the time of a layout by its size.
    graph = graphviz.Digraph(
        graph_attr={"rankdir": "LR", "nodesep": spacing, "nslimit": "8", "mclimit": "0.5"},
        node_attr={"shape": "box", "fixedsize": "true", "label": ""},
        edge_attr={"arrowsize": "0.9"},
    )
    members: dict[int | None, list[int]] = {}
    heads = {line.head for line in lines if line.ranks}
    # It always stacks separate trees, and clusters, from the bottom up.
    for index in sorted(range(len(boxes)), key=lambda index: index if index in heads and not backwards else -index):
        members.setdefault(boxes[index].cluster, []).append(index)
    widest = max(Counter(line.tail for line in lines).values(), default=0)
    graph.attr(ranksep=f"{min(0.5 + widest / 60, 1.6):.1f}")

    def fill(target: graphviz.Digraph, cluster: int | None) -> None:
        for index in members.get(cluster, ()):
            target.node(f"n{index}", width=f"{boxes[index].width / 72:.3f}", height=f"{boxes[index].height / 72:.3f}")
        for index, inner in reversed(list(enumerate(clusters))):
            if inner.parent == cluster:
                with target.subgraph(name=f"cluster_{index}") as subgraph:
                    subgraph.attr(label=_room_for_text(inner.label_width))
                    fill(subgraph, index)

    fill(graph, None)
    steps = {(line.tail, line.head) for line in lines if line.ranks}
    labelled = {frozenset((line.tail, line.head)) for line in lines if line.label_width}
    for index, line in enumerate(lines):
        # A line with no room of its own would be drawn through the label of its twin.
        label = None
        if frozenset((line.tail, line.head)) in labelled:
            label = _room_for_text(line.label_width)
        tail, head, style = line.tail, line.head, ports
        if not line.ranks and (head, tail) in steps:
            # An answer runs beside the line that it answers, and not in a loop around it.
            tail, head, style = head, tail, {"dir": "back"}
        elif (tail, head) not in steps:
            style = {"constraint": "false"}
        if line.is_spine:
            style = style | {"weight": "100"}
        graph.edge(f"n{tail}", f"n{head}", label, id=f"e{index}", **style)
    return str(graph.source)


def _room_for_text(width: int) -> str:
    sizes = f'border="0" cellpadding="0" cellspacing="0" fixedsize="true" width="{max(width, 1)}" height="14"'
    return f"<<table {sizes}><tr><td></td></tr></table>>"
