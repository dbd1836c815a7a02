"""The pages that list sessions: the index and the hosts. Summaries are given oldest first."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec
from markupsafe import Markup

from runatlas.analysis.spend import total
from runatlas.analysis.summary import SessionSummary, active_provenance
from runatlas.analysis.wording import day, minute, plural
from runatlas.model import Record
from runatlas.pages.page import Download, Links, Page
from runatlas.pages.render import macro, render
from runatlas.readers.registry import harness_title

ROWS_PER_PAGE = 250


class IndexRow(Record, frozen=True, array_like=True):
    """One session in the index. It is kept with the session's pages, so that a build redraws no unchanged row."""

    cells: str
    """The HTML of all cells but the first, whose link depends on the page."""
    words: str
    facets: dict[str, str]
    entry: bytes
    """Its part of `rows.json`."""


def index_row(session: SessionSummary, links: Links) -> IndexRow:
    """Draws a session's row."""
    cells = macro("session_row.html", "cells")(session)
    words, facets = _words(session), _facets(session)
    plain = macro("session_row.html", "row")(session, links.at("sessions/"), cells)
    return IndexRow(str(cells), words, facets, msgspec.json.encode((_sort_keys(session), words, str(plain), facets)))


def index_pages(
    summaries: Sequence[SessionSummary], rows: Mapping[str, IndexRow], links: Links
) -> Iterator[Page | Download]:
    """The list of all sessions, newest first. If it takes several pages, `rows.json` holds every row."""
    sessions = [summary for summary in reversed(summaries) if summary.agents]
    chunks = [sessions[start : start + ROWS_PER_PAGE] for start in range(0, len(sessions), ROWS_PER_PAGE)] or [[]]
    paths = ["sessions/", *(f"sessions/page/{number}/" for number in range(2, len(chunks) + 1))]
    active = active_provenance(sessions)
    choices = {
        "harness": {session.harness: harness_title(session.harness) for session in sessions},
        "host": {session.host: session.host for session in sessions},
    }
    for number, (path, chunk) in enumerate(zip(paths, chunks, strict=True), 1):
        here = links.at(path)
        html = render(
            "sessions.html",
            links=here,
            rows=[_on_page(session, rows[session.id], here) for session in chunk],
            choices=choices,
            active=active,
            sample=any(session.sample for session in chunk),
            all_rows="rows.json" if number == 1 and len(chunks) > 1 else None,
            hrefs=[here.page(other) for other in paths],
            number=number,
        )
        yield Page(
            path, "Sessions" if number == 1 else f"Sessions, page {number}", str(html), plural(len(sessions), "session")
        )
    if len(chunks) > 1:
        yield Download.of_pieces("sessions/rows.json", _json_list(rows[session.id].entry for session in sessions))


def _json_list(entries: Iterable[bytes]) -> Iterator[bytes]:
    yield b"["
    for number, entry in enumerate(entries):
        yield b"," + entry if number else entry
    yield b"]"


def _on_page(session: SessionSummary, row: IndexRow, links: Links) -> Markup:
    return macro("session_row.html", "row")(session, links, Markup(row.cells), row.words, row.facets)


def hosts_page(summaries: Sequence[SessionSummary], links: Links) -> Page:
    """The machines that read the transcripts, with their totals."""
    by_host: dict[str, list[SessionSummary]] = {}
    for summary in summaries:
        by_host.setdefault(summary.host, []).append(summary)
    hosts = [
        (host, sessions, total(summary.spend for summary in own))
        for host, own in sorted(by_host.items())
        if (sessions := [summary for summary in own if summary.agents])
    ]
    return Page(
        "hosts/", "Hosts", str(render("hosts.html", links=links.at("hosts/"), hosts=hosts)), plural(len(hosts), "host")
    )


def days_of(session: SessionSummary) -> list[str]:
    """The day on which a session began and those on which it made a request, in order. Empty if it is undated."""
    days = {day(session.start_epoch_ms), *(row.day for row in session.cost_rows)}
    return sorted(days - {day(None)})


def _facets(session: SessionSummary) -> dict[str, str]:
    """What the index's choices of dates, harness and host are matched with."""
    return {"days": " ".join(days_of(session)), "harness": session.harness, "host": session.host}


def _words(session: SessionSummary) -> str:
    """What the filter searches: a line for the session, then each fact as its kind, a tab and its text."""
    own = f"{session.title} {day(session.start_epoch_ms)} {session.host} {session.id} {session.repo or ''}"
    return "\n".join((" ".join(own.split()), *(f"{fact.kind}\t{fact.text}" for fact in session.facts)))


def _sort_keys(s: SessionSummary) -> tuple[object, ...]:
    """In the order of the columns in session_row.html."""
    times = (s.elapsed_ms, None if s.elapsed_ms is None else s.active_ms)
    amounts = (s.spend.known_tokens, s.spend.known_usd)
    return s.title, minute(s.start_epoch_ms), s.branch or "", len(s.agents), s.lost, *times, *amounts
