"""The tree and the timeline as one picture: an indented row for each agent, with a bar on a shared clock.

A page lays the rows out in HTML, so that they fit any width. `as_picture` draws the same rows as one SVG.
"""

from collections.abc import Container, Iterable, Sequence
from html import escape
from typing import NamedTuple

from runatlas.analysis.clock import Clock, Interval
from runatlas.analysis.layers import TOPOLOGY_WORDS, last_ms
from runatlas.analysis.run import RunReport, duration_ms
from runatlas.analysis.session import SessionReport
from runatlas.analysis.wording import duration, plural
from runatlas.draw.graph import state_key
from runatlas.draw.picture import Key, Picture
from runatlas.draw.session_graph import picture_label
from runatlas.draw.symbols import STATES
from runatlas.draw.text import fit
from runatlas.model import Agent

MOST_INDENTS = 8
_UNITS = 1000
_NARROWEST = 3
_ROW_HEIGHT = 24
_NAMES_WIDTH = 280
_BARS_WIDTH = 560
_FIGURES_WIDTH = 200

_WORKING = Key('<path class="ra-work ra-plain" d="M0 1h22v10H0z"/>', 22, "working")
_WAITING = Key('<path class="ra-wait ra-plain" d="M0 6h22"/>', 22, "waiting")
_PERSON = Key('<path class="ra-person" d="M0 6h22"/>', 22, "waiting for a person")
_STALL = Key('<path class="ra-stall" d="M0 6h22"/>', 22, "stalled in a call (inferred)")
_REVIEW = Key('<path class="ra-work ra-advisor" d="M0 1h22v10H0z"/>', 22, "advisor's review")
_CRITICAL = Key('<path class="ra-critical" d="M0 5h22v3H0z"/>', 22, "critical path")


class Row(NamedTuple):
    """One line of a timeline: an agent or a heading."""

    name: str
    agent_id: str | None = None
    """None for a heading."""
    depth: int = 0
    state: str = "plain"
    bar: str = ""
    """SVG, 1000 wide and 24 high, to be stretched."""
    lasted: str = ""
    cost: str = ""
    is_lost: bool = False

    @property
    def classes(self) -> str:
        """Its CSS classes. An agent that never reported back is dashed."""
        if self.is_lost:
            return f"ra-{self.state} ra-lost"
        return f"ra-{self.state}"


class Timeline(NamedTuple):
    """Rows of bars on one clock, with its ticks and its cut gaps."""

    title: str
    label: str
    rows: list[Row]
    ticks: list[str]
    """Evenly spaced, from the left edge to the right."""
    cuts: list[tuple[float, float]]
    """In percent."""
    legend: tuple[Key, ...]

    @property
    def cuts_as_gradient(self) -> str:
        """A CSS background that shades the gaps that were cut short."""
        if not self.cuts:
            return "none"
        stops = (f"#0000 0 {start:.2f}%,var(--ra-cut) 0 {end:.2f}%" for start, end in self.cuts)
        return f"linear-gradient(90deg,{','.join(stops)},#0000 0)"

    def only(self, agent_ids: Container[str]) -> "Timeline":
        """The rows of those agents, each under its heading, on the same clock."""
        rows: list[Row] = []
        heading: list[Row] = []
        for row in self.rows:
            if row.agent_id is None:
                heading = [row]
            elif row.agent_id in agent_ids:
                rows += [*heading, row]
                heading = []
        return self._replace(rows=rows)

    def as_picture(self) -> Picture:
        """Draw the timeline as one SVG."""
        height = _ROW_HEIGHT * (len(self.rows) + 1)
        parts = [
            f'<rect class="ra-cut" x="{_x(start):.1f}" y="18" width="{_x(end) - _x(start):.1f}" '
            f'height="{height - 18}"/>'
            for start, end in self.cuts
        ]
        for index, tick in enumerate(self.ticks):
            x = _x(25 * index)
            anchor = {0: "start", 4: "end"}.get(index, "middle")
            parts.append(f'<text class="ra-sub" x="{x:.0f}" y="12" text-anchor="{anchor}">{tick}</text>')
        parts.append(_svg_figures("time", "cost", 12))
        parts += (_svg_row(row, _ROW_HEIGHT * number) for number, row in enumerate(self.rows, 1))
        return Picture(
            self.title, self.label, "".join(parts), _NAMES_WIDTH + _BARS_WIDTH + _FIGURES_WIDTH, height, self.legend
        )


def session_timeline(report: SessionReport) -> Timeline:
    """A session's timeline, with its agents in the order of the tree."""
    clock = Clock.cutting(report.work, 0, report.trace.end_ms)
    critical: dict[str, list[Interval]] = {}
    if report.tree.tasks:
        for section in report.path:
            if section.kind == "work":
                critical.setdefault(section.agent_id, []).append((section.start_ms, section.end_ms))
    rows = [
        _row(report, agent, report.tree.depth[agent.id], clock, critical.get(agent.id, []))
        for agent in report.tree.ordered
    ]
    label = "times observed"
    if critical:
        label += " · critical path inferred"
    label += " · costs estimated, with subtree"
    return _timeline(f"Timeline: {report.title}", picture_label(report.trace.sample, label), rows, clock, report.work)


def run_timeline(report: SessionReport, run: RunReport) -> Timeline:
    """A run's timeline, with a heading for each layer."""
    start_ms = run.start_ms or 0
    busy = [work for agent in run.agents if agent.id in report.activities for work in report.activities[agent.id].work]
    clock = Clock.cutting(busy, start_ms, start_ms + (run.wall_ms or 0))
    critical = {agent.id: [(agent.start_ms or 0, last_ms(agent))] for agent in run.critical_path}
    rows = []
    for layer in run.layers:
        rows.append(Row(f"{layer.name} · {plural(len(layer.agents), 'agent')}"))
        rows += (_row(report, agent, 0, clock, critical.get(agent.id, [])) for agent in layer.agents)
    label = f"{TOPOLOGY_WORDS[run.topology]} · times observed · critical path inferred · costs estimated, with subtree"
    return _timeline(f"Timeline: {run.name}", picture_label(report.trace.sample, label), rows, clock, busy)


def _timeline(title: str, label: str, rows: list[Row], clock: Clock, busy: Sequence[Interval]) -> Timeline:
    bars = "".join(row.bar for row in rows)
    states = {row.state for row in rows}
    marks = (
        ("ra-work", _WORKING),
        ("ra-wait", _WAITING),
        ("ra-person", _PERSON),
        ("ra-stall", _STALL),
        ("ra-critical", _CRITICAL),
    )
    legend = [state_key(state) for state in STATES if state in states]
    legend += [key for name, key in marks if name in bars]
    if "advisor" in states:
        legend.append(_REVIEW)
    if clock.cuts:
        words = f"idle, cut short ({duration(sum(end - start for start, end in clock.cuts))})"
        legend.append(Key('<path class="ra-cut" d="M0 0h14v12H0z"/>', 14, words))
    ticks = []
    if busy and clock.end_ms - clock.start_ms > 1:
        ticks = [duration(clock.moment(at) - clock.start_ms) for at in (0, 25, 50, 75, 100)]
    cuts = [(clock.percent(start), clock.percent(end)) for start, end in clock.cuts]
    return Timeline(title, label, rows, ticks, cuts, tuple(legend))


def _row(report: SessionReport, agent: Agent, depth: int, clock: Clock, critical: list[Interval]) -> Row:
    bar = ""
    activity = report.activities.get(agent.id)
    if activity:
        for kind in ("wait", "person", "stall"):
            pieces = _placed(clock, ((wait.start_ms, wait.end_ms) for wait in activity.waits if wait.kind == kind))
            bar += _path(f"ra-{kind}", "".join(f"M{x} 11h{width}" for x, width in pieces if width > _NARROWEST))
        bar += _path("ra-work", "".join(f"M{x} 5h{w}v12h-{w}z" for x, w in _placed(clock, activity.work)))
        bar += _path("ra-critical", "".join(f"M{x} 19h{w}v3h-{w}z" for x, w in _placed(clock, critical)))
    state: str = report.statuses[agent.id]
    lasted = duration_ms(agent)
    if agent.kind == "advisor":
        state = "advisor"
        if activity:
            lasted = activity.work_ms
    cost = report.costs.subtree[agent.id].short_cost
    return Row(report.names[agent.id], agent.id, depth, state, bar, duration(lasted), cost, agent.id in report.lost_ids)


def _placed(clock: Clock, intervals: Iterable[Interval]) -> list[tuple[int, int]]:
    """Left and width of each. Those that touch are joined, so a bar's size does not grow with its session's."""
    pieces: list[tuple[int, int]] = []
    for start_ms, end_ms in intervals:
        left = min(round(clock.percent(start_ms) * _UNITS / 100), _UNITS - _NARROWEST)
        right = max(round(clock.percent(end_ms) * _UNITS / 100), left + _NARROWEST)
        if pieces and left <= sum(pieces[-1]):
            left = pieces.pop()[0]
        pieces.append((left, right - left))
    return pieces


def _path(kind: str, commands: str) -> str:
    if not commands:
        return ""
    return f'<path class="{kind}" d="{commands}"/>'


def _x(percent: float) -> float:
    return _NAMES_WIDTH + _BARS_WIDTH * percent / 100


def _svg_row(row: Row, top: int) -> str:
    indent = 12 * min(row.depth, MOST_INDENTS)
    glyph = f'<tspan class="ra-glyph">{STATES[row.state].glyph}</tspan> ' if row.state in STATES else ""
    deep = f"[{row.depth}] " if row.depth > MOST_INDENTS else ""
    name = escape(fit(deep + row.name, _NAMES_WIDTH - indent - 26))
    return (
        f'<g class="{row.classes}" transform="translate(0 {top})"><text x="{indent}" y="15">{glyph}{name}</text>'
        f'<g class="ra-bar" transform="matrix({_BARS_WIDTH / _UNITS} 0 0 1 {_NAMES_WIDTH} 0)">{row.bar}</g>'
        f"{_svg_figures(row.lasted, row.cost, 15)}</g>"
    )


def _svg_figures(lasted: str, cost: str, y: int) -> str:
    return "".join(
        f'<text class="ra-sub" x="{_NAMES_WIDTH + _BARS_WIDTH + right}" y="{y}" text-anchor="end">{escape(text)}</text>'
        for text, right in ((lasted, 86), (cost, _FIGURES_WIDTH))
    )
