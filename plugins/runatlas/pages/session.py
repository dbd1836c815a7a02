"""A session's page, and the files beside it."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from runatlas.analysis.findings import lost_label, session_findings
from runatlas.analysis.prices import table_version
from runatlas.analysis.session import SessionReport, published_title, short_id
from runatlas.analysis.spend import Spend
from runatlas.analysis.status import Label, label_of, recorded
from runatlas.analysis.wording import duration, plural
from runatlas.draw.session_graph import draw_session_graph
from runatlas.draw.timeline import session_timeline
from runatlas.formats.trace_file import encode_trace
from runatlas.model import MAIN, Record
from runatlas.pages.cards import Cards
from runatlas.pages.page import Download, Links, Page
from runatlas.pages.pagination import sheets_of
from runatlas.pages.render import render
from runatlas.pages.replay import replay
from runatlas.pages.run import run_pages
from runatlas.privacy.scrub import count_redactions

_MOST_TURNS = 200
_MOST_TIME_ROWS = 8
_MOST_COMMITS = 8
_WOKEN_BY = {"person": "a person", "spawn": "its parent", "message": "a message", "result": "a result"}


class Surroundings(Record, frozen=True):
    """What a session's page links to outside the session."""

    origin_has_page: bool = False
    forks: tuple[str, ...] = ()
    records: tuple[tuple[str, str], ...] = ()
    """The title and the link of each project-graph record that it made."""
    repo_url: str | None = None


class Relation(NamedTuple):
    words: str
    name: str
    href: str | None
    label: Label | None = None


class TurnRow(NamedTuple):
    start_ms: int
    woken_by: str
    lasted_ms: int | None
    calls: int
    spend: Spend
    prompt: str | None


def session_path(session_id: str) -> str:
    return f"sessions/{session_id}/"


def session_outputs(report: SessionReport, site_links: Links, around: Surroundings) -> Iterator[Page | Download]:
    trace, path = report.trace, session_path(report.trace.id)
    links, summary = site_links.at(path), session_words(report)
    graph, timeline, trace_json = draw_session_graph(report), session_timeline(report), encode_trace(trace)
    cards = Cards(report, report.tree.ordered)
    first, *later = sheets_of(report.tree.ordered, path, path, site_links)
    html = render(
        "session.html",
        links=links,
        sheet=first,
        report=report,
        published_title=published_title(trace),
        summary=summary,
        recorded=recorded(trace.sample),
        relations=list(_relations(report, links, around)),
        running=sum(report.statuses[agent.id] == "running" for agent in report.tree.tasks),
        lost_label=lost_label(report, report.lost),
        tool_calls=[span for span in trace.spans if span.kind != "advisor"],
        findings=session_findings(report),
        timeline=timeline.only(first.ids),
        graph=graph,
        cards=cards.of(first.agents),
        time_rows=list(_time_rows(report)),
        turns=_turn_rows(report),
        MOST_TURNS=_MOST_TURNS,
        player=replay(trace, names=report.names, owns_url=True, href="#agent-{}".format) if report.elapsed_ms else None,
        price_table=table_version(),
        redactions=count_redactions(trace_json),
    )
    yield Page(path, report.title, first.relinked(html), summary)
    for sheet in later:
        html = render(
            "session_sheet.html",
            links=sheet.links,
            sheet=sheet,
            report=report,
            published_title=published_title(trace),
            recorded=recorded(trace.sample),
            timeline=timeline.only(sheet.ids),
            cards=cards.of(sheet.agents),
        )
        yield Page(sheet.path, f"{report.title}, sheet {sheet.number}", sheet.relinked(html), summary)
    yield Download(f"{path}graph.svg", graph.standalone())
    yield Download(f"{path}timeline.svg", timeline.as_picture().standalone())
    yield Download(f"{path}trace.json", trace_json)
    for run in report.runs:
        yield from run_pages(report, run, site_links)


def session_words(report: SessionReport) -> str:
    facts = [plural(len(report.tree.agents), "agent")]
    if report.elapsed_ms is not None:
        facts.append(duration(report.elapsed_ms))
    if report.costs.total.has_price:
        facts.append(f"{report.costs.total.cost} estimated")
    if report.lost:
        facts.append(f"{len(report.lost)} of {len(report.tree.tasks)} never reported back")
    return ", ".join(facts) + (" (mock data)" if report.trace.sample else "")


def _relations(report: SessionReport, links: Links, around: Surroundings) -> Iterator[Relation]:
    trace = report.trace
    if trace.forked_from:
        href = links.session(trace.forked_from) if around.origin_has_page else None
        yield Relation("Forked from", short_id(trace.forked_from), href, label_of(trace.fork_source, trace.sample))
    yield from (Relation("Continued in", short_id(fork), links.session(fork)) for fork in around.forks)
    pulls = [reference.value for reference in trace.references if reference.kind == "pr"]
    yield from (Relation("Pull request", url.rpartition("/")[2], url) for url in pulls)
    repo_url = next((url.rpartition("/pull/")[0] for url in pulls if "/pull/" in url), around.repo_url)
    commits = [reference.value for reference in trace.references if reference.kind == "commit"]
    for commit in commits[-_MOST_COMMITS:]:
        yield Relation("Commit", commit[:7], repo_url and f"{repo_url.rstrip('/')}/commit/{commit}")
    if len(commits) > _MOST_COMMITS:
        yield Relation("and", plural(len(commits) - _MOST_COMMITS, "earlier commit"), "trace.json")
    yield from (Relation("Recorded", title, href) for title, href in around.records)


def _time_rows(report: SessionReport) -> Iterator[tuple[str, str | None, int]]:
    worked = sorted(report.path_work_ms.items(), key=lambda item: -item[1])
    rows: list[tuple[str, str | None, int]] = [(report.names[id_], id_, ms) for id_, ms in worked[:_MOST_TIME_ROWS]]
    if len(worked) > _MOST_TIME_ROWS:
        rest = worked[_MOST_TIME_ROWS:]
        rows.append((plural(len(rest), "other agent"), None, sum(ms for _, ms in rest)))
    if not report.tree.tasks and MAIN in report.path_work_ms:
        tool_ms = report.path_tool_ms(MAIN)
        rows = [
            ("The model", None, report.path_work_ms[MAIN] - tool_ms),
            ("Tool calls, with their permission prompts", None, tool_ms),
        ]
    rows += [("Waiting for a person", None, report.path_ms("person")), ("Other waiting", None, report.path_ms("wait"))]
    return (row for row in rows if row[2])


def _turn_rows(report: SessionReport) -> list[TurnRow]:
    turns = sorted((turn for turn in report.trace.turns if turn.agent_id == MAIN), key=lambda turn: turn.start_ms)
    if not turns:
        return []
    starts = [turn.start_ms for turn in turns]
    spends, calls = [Spend() for _ in turns], [0] * len(turns)
    for usage, charge in report.costs.charges:
        if usage.agent_id == MAIN:
            spends[max(bisect_right(starts, usage.t_ms or 0) - 1, 0)].add_response(usage, charge)
    for span in report.trace.spans:
        if span.agent_id == MAIN and span.kind != "advisor":
            calls[max(bisect_right(starts, span.start_ms) - 1, 0)] += 1
    return [
        TurnRow(
            t.start_ms,
            _WOKEN_BY[t.trigger],
            None if t.end_ms is None else t.end_ms - t.start_ms,
            count,
            spend,
            t.prompt,
        )
        for t, count, spend in zip(turns, calls, spends, strict=True)
    ]
