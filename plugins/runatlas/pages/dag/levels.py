"""Splits the sessions into pages until each picture is small enough to read."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from runatlas.analysis.spend import total
from runatlas.analysis.summary import SessionSummary
from runatlas.analysis.wording import day
from runatlas.draw.graph import NODE_LIMIT, draw_graph
from runatlas.draw.picture import Picture
from runatlas.model import Record
from runatlas.pages.dag.drawings import Drawing, Fold, Slice, folded, group_of, opened, session_anchor
from runatlas.pages.page import Links, Page
from runatlas.pages.render import render

_ROOT = "dag/"
_MOST_PERIODS = 40
_MOST_REPOS = 4
_LATEST_NODES = 40
# How much of "2026-12-25" names a day, a month and a year.
_PERIOD_LENGTHS = (10, 7, 4)

Trail = tuple[tuple[str, str], ...]


class Plan(Record, frozen=True):
    """All that a page of the DAG is made from. Planning is cheap and drawing is not, so pages are cached by plan."""

    path: str
    title: str
    above: Trail
    drawings: tuple[Drawing, ...]
    beside: Trail = ()
    """The previous and the next sheet."""


def plan_dag(summaries: Sequence[SessionSummary], links: Links) -> Iterator[Plan]:
    """A plan for each page of the DAG, each before those that it opens into."""
    sessions = [summary for summary in summaries if summary.agents]
    if not sessions:
        return iter([Plan(_ROOT, "DAG", (), ())])
    return _Planner(sessions, links).period(sessions, _ROOT, "DAG", ())


def dag_page(plan: Plan, links: Links) -> Page:
    """Draws one planned page."""
    pictures = [(drawing, _picture(drawing, links)) for drawing in plan.drawings]
    html = render("dag.html", links=links.at(plan.path), plan=plan, pictures=pictures)
    return Page(plan.path, plan.title, str(html), "Who spawned whom, across sessions")


def _picture(drawing: Drawing, links: Links) -> Picture:
    return draw_graph(
        drawing.nodes,
        drawing.links,
        drawing.groups,
        title=drawing.title,
        label=drawing.label,
        beside=drawing.beside,
        link_attribute=links.svg_link_attribute,
    )


class _Planner:
    def __init__(self, sessions: Sequence[SessionSummary], links: Links) -> None:
        self._known = {session.id: session for session in sessions}
        self._links = links

    def period(self, sessions: Sequence[SessionSummary], path: str, title: str, above: Trail) -> Iterator[Plan]:
        if _size(sessions) <= NODE_LIMIT:
            yield Plan(path, title, above, (self._opened(title, _whole(sessions), path),))
            return
        splits = (_by_period(sessions, length) for length in _PERIOD_LENGTHS)
        periods = next((split for split in splits if len(split) <= _MOST_PERIODS), None) or _by_period(sessions, 4)
        trail = (*above, (title.removeprefix("DAG: "), path))
        if len(periods) == 1:
            drawing, below = self._day(sessions, next(iter(periods)), path, title, trail)
        else:
            about = (
                "Each stack is a period, and opens on a click. It holds the sessions that began in it, with all that "
                "they spent; the cost page counts by the day spent."
            )
            drawing = folded(title, about, self._period_folds(periods, path))
            below = (
                plan for name, own in periods.items() for plan in self.period(own, _path(name), f"DAG: {name}", trail)
            )
        latest = [self._opened("The latest sessions", _latest(sessions), path)] if path == _ROOT else []
        yield Plan(path, title, above, (drawing, *latest))
        yield from below

    def _period_folds(self, periods: dict[str, list[SessionSummary]], path: str) -> list[Fold]:
        links = self._links.at(path)
        cells: dict[tuple[str, str], list[SessionSummary]] = {}
        for name, sessions in periods.items():
            for session in sessions:
                cells.setdefault((session.repo or "repo not shown", name), []).append(session)
        if len({repo for repo, _ in cells}) > _MOST_REPOS or len(cells) > NODE_LIMIT:
            return [Fold(name, sessions, links.page(_path(name))) for name, sessions in periods.items()]
        return [Fold(name, sessions, links.page(_path(name)), repo) for (repo, name), sessions in cells.items()]

    def _day(
        self, sessions: Sequence[SessionSummary], name: str, path: str, title: str, trail: Trail
    ) -> tuple[Drawing, Iterator[Plan]]:
        links = self._links.at(path)
        lanes = {lane: index for index, lane in enumerate(dict.fromkeys(map(group_of, sessions)))}
        sheets = _sheets(sorted(sessions, key=lambda session: lanes[group_of(session)]))
        paths = [_path(f"{name}-sheet-{number}") for number in range(1, len(sheets) + 1)]
        if len(sessions) <= NODE_LIMIT:
            about = "Each stack is a session, grouped by repo, branch and host, in order of time. It opens on a click."
            folds = [
                _session_fold(piece, links.page(sheet_path))
                for sheet, sheet_path in zip(sheets, paths, strict=True)
                for piece in sheet
            ]
        else:
            about = "Each stack is a sheet of sessions. It says what it holds, and opens on a click."
            folds = [
                Fold(f"Sheet {number}: {group_of(sheet[0].session)}", list(map(_part, sheet)), links.page(sheet_path))
                for number, (sheet, sheet_path) in enumerate(zip(sheets, paths, strict=True), 1)
            ]

        def plans() -> Iterator[Plan]:
            for number, (sheet, sheet_path) in enumerate(zip(sheets, paths, strict=True), 1):
                sheet_title = f"DAG: {name}, sheet {number} of {len(sheets)}"
                steps = (("← Previous sheet", number - 2), ("Next sheet →", number))
                beside = tuple((words, paths[index]) for words, index in steps if 0 <= index < len(paths))
                yield Plan(sheet_path, sheet_title, trail, (self._opened(sheet_title, sheet, sheet_path),), beside)

        return folded(title, about, folds), plans()

    def _opened(self, title: str, slices: Sequence[Slice], path: str) -> Drawing:
        return opened(title, slices, self._known, self._links.at(path))


def _path(name: str) -> str:
    return f"{_ROOT}{name}/"


def _size(sessions: Sequence[SessionSummary]) -> int:
    return sum(len(session.agents) for session in sessions)


def _whole(sessions: Sequence[SessionSummary]) -> list[Slice]:
    return [Slice(session, session.agents) for session in sessions]


def _session_fold(piece: Slice, sheet_href: str) -> Fold:
    session = piece.session
    href = f"{sheet_href}#{session_anchor(session.id)}"
    return Fold(session.title, [_part(piece)], href, group_of(session), len(session.agents))


def _part(piece: Slice) -> SessionSummary:
    """A summary of only what a slice holds, so that a fold says what it hides."""
    session = piece.session
    if len(piece.agents) == len(session.agents):
        return session
    return replace(session, agents=tuple(piece.agents), spend=total(agent.spend for agent in piece.agents))


def _by_period(sessions: Sequence[SessionSummary], length: int) -> dict[str, list[SessionSummary]]:
    periods: dict[str, list[SessionSummary]] = {}
    for session in sessions:
        name = day(session.start_epoch_ms)
        periods.setdefault(name[:length] if session.start_epoch_ms is not None else name, []).append(session)
    return periods


def _latest(sessions: Sequence[SessionSummary]) -> list[Slice]:
    count = 1
    while count < len(sessions) and _size(sessions[-count - 1 :]) <= _LATEST_NODES:
        count += 1
    return [Slice(session, session.agents[:NODE_LIMIT]) for session in sessions[-count:]]


def _sheets(sessions: Sequence[SessionSummary]) -> list[list[Slice]]:
    sheets: list[list[Slice]] = []
    room = 0
    for session in sessions:
        for start in range(0, len(session.agents), NODE_LIMIT):
            agents = session.agents[start : start + NODE_LIMIT]
            if len(agents) > room:
                sheets.append([])
                room = NODE_LIMIT
            sheets[-1].append(Slice(session, agents))
            room -= len(agents)
    return sheets
