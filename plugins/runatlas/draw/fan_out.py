"""Wraps a wide fan-out into a grid, which Graphviz places as one box. Each child keeps its own node and line."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

from runatlas.draw.layout import ARROW_LENGTH, Box, Point, Route

MOST_IN_A_COLUMN = 12
_WIDTH = 660
_COLUMN_GAP = 16
_ROW_GAP = 3


class Grid(NamedTuple):
    """Boxes of one size in rows. A line runs down the left of each column, and one along the top joins those."""

    size: int
    cell: Box

    @property
    def columns(self) -> int:
        """As few as keep each short, within the width that there is."""
        most = max(_WIDTH // (self.cell.width + _COLUMN_GAP), 1)
        return min(most, math.ceil(self.size / MOST_IN_A_COLUMN))

    @property
    def box(self) -> Box:
        """The room for all of it."""
        rows = math.ceil(self.size / self.columns)
        width = self.columns * (self.cell.width + _COLUMN_GAP)
        return Box(width, rows * (self.cell.height + _ROW_GAP), self.cell.cluster)

    def places(self, centre: Point, way_in: Route) -> Iterator[tuple[Point, Route]]:
        """Each box's centre, and the line to it. `centre` is the whole grid's, and `way_in` leads to its left side."""
        whole = self.box
        left, top = centre[0] - whole.width / 2, centre[1] - whole.height / 2
        for index in range(self.size):
            row, column = divmod(index, self.columns)
            line_x = left + column * (self.cell.width + _COLUMN_GAP) + 4
            side = line_x + _COLUMN_GAP - 4
            y = top + row * (self.cell.height + _ROW_GAP) + _ROW_GAP + self.cell.height / 2
            corners = [(left + 4, way_in.tip[1])]
            if column:
                corners += [(left + 4, top), (line_x, top)]
            corners += [(line_x, y), (side - ARROW_LENGTH, y)]
            # The lines share their way in, so its label is written once.
            label = None if index else way_in.label
            yield (side + self.cell.width / 2, y), Route(way_in.curve, (side, y), label, tuple(corners))


def wide_fans(kinds: Mapping[str, Hashable], ends: Counter[str]) -> list[list[str]]:
    """The children of each fan-out that is too tall for one column.

    Children whose `kinds` are equal may share a grid. One with any other line stays out of it, since there is no room
    for that line; `ends` counts each node's lines.
    """
    fans: dict[Hashable, list[str]] = defaultdict(list)
    for child, kind in kinds.items():
        if ends[child] == 1:
            fans[kind].append(child)
    return [children for children in fans.values() if len(children) > MOST_IN_A_COLUMN]
