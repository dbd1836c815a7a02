"""Draws money flowing through columns: from sessions through agent types to models."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from html import escape
from itertools import pairwise
from typing import NamedTuple

from runatlas.analysis.wording import dollars
from runatlas.draw.picture import Picture
from runatlas.draw.text import fit

_COLUMN_WIDTH = 370
_BAR_WIDTH = 8
_HEIGHT = 300
_GAP = 6
_LEAST_SLOT = 14
_LABEL_WIDTH = 230


class Stop(NamedTuple):
    """A named place in a column, through which money flows."""

    name: str
    href: str | None = None


def draw_sankey(
    flows: Mapping[tuple[Stop, ...], float],
    headings: Sequence[str],
    title: str,
    label: str,
    link_attribute: str = "href",
) -> Picture:
    """Draw flows of dollars as ribbons between columns.

    Each flow has one stop for each heading.
    """
    scale = _HEIGHT / sum(flows.values())
    tops: list[dict[Stop, float]] = []
    bars, height = [], 0.0
    for column, heading in enumerate(headings):
        amounts: dict[Stop, float] = defaultdict(float)
        for stops, usd in flows.items():
            amounts[stops[column]] += usd
        x, y = column * _COLUMN_WIDTH, 22.0
        tops.append({})
        bars.append(f'<text x="{x}" y="12" style="font-weight:700">{escape(heading)}</text>')
        for stop, usd in sorted(amounts.items(), key=lambda item: (-item[1], item[0].name)):
            # A thin flow still gets room for its label, and a linked one for a finger.
            slot = max(usd * scale, _LEAST_SLOT + (6 if stop.href else 0))
            tops[column][stop] = top = y + (slot - usd * scale) / 2
            text = f'<text x="{x + _BAR_WIDTH + 5}" y="{y + slot / 2 + 4:.0f}">{escape(fit(stop.name, _LABEL_WIDTH))} '
            text += f'<tspan class="ra-sub">{escape(dollars(usd))}</tspan></text>'
            if stop.href:
                target = f'<rect x="{x}" y="{y - 2:.0f}" width="{_LABEL_WIDTH}" height="{slot + 4:.0f}" fill="#0000"/>'
                text = f'<a {link_attribute}="{escape(stop.href)}">{target}{text}</a>'
            size = f'width="{_BAR_WIDTH}" height="{max(usd * scale, 1):.1f}"'
            bars.append(f'<rect class="ra-work ra-running" x="{x}" y="{top:.1f}" {size}/>{text}')
            y += slot + _GAP
        height = max(height, y)
    ribbons = [_ribbons(flows, column, left, right, scale) for column, (left, right) in enumerate(pairwise(tops))]
    return Picture(
        title, label, "".join(ribbons + bars), (len(headings) - 1) * _COLUMN_WIDTH + _LABEL_WIDTH + 80, height
    )


def _ribbons(
    flows: Mapping[tuple[Stop, ...], float],
    column: int,
    left: dict[Stop, float],
    right: dict[Stop, float],
    scale: float,
) -> str:
    pairs: dict[tuple[Stop, Stop], float] = defaultdict(float)
    for stops, usd in flows.items():
        pairs[stops[column], stops[column + 1]] += usd
    leaving, arriving = dict(left), dict(right)
    start, end = column * _COLUMN_WIDTH + _BAR_WIDTH, (column + 1) * _COLUMN_WIDTH
    middle = (start + end) / 2
    parts = []
    for (source, target), usd in sorted(pairs.items(), key=lambda item: (left[item[0][0]], right[item[0][1]])):
        a, b, size = leaving[source], arriving[target], usd * scale
        leaving[source], arriving[target] = a + size, b + size
        parts.append(
            f'<path class="ra-flow" d="M{start} {a:.1f}C{middle} {a:.1f} {middle} {b:.1f} {end} {b:.1f}v{size:.1f}'
            f'C{middle} {b + size:.1f} {middle} {a + size:.1f} {start} {a + size:.1f}z"/>'
        )
    return "".join(parts)
