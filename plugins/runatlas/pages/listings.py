"""The pages that list sessions: the overview, the index and the hosts."""

from collections.abc import Iterator, Sequence

import msgspec

from runatlas.analysis.spend import total
from runatlas.analysis.summary import SessionSummary
from runatlas.analysis.wording import day, minute, plural
from runatlas.pages.page import Download, Links, Page
from runatlas.pages.render import macro, render

ROWS_PER_PAGE = 250
_MOST_LATEST = 8
_MOST_RANKED = 5


def overview_page(summaries: Sequence[SessionSummary], links: Links, looked: Sequence[str], other_repos: int) -> Page:
    """The front page. `summaries` are oldest first, here and below."""
    sessions = [summary for summary in summaries if summary.agents]
    days = [day(session.start_epoch_ms) for session in sessions if session.start_epoch_ms]
    agents = sum(len(session.agents) for session in sessions)
    troubled = sorted((session for session in sessions if session.lost), key=lambda session: -session.lost)
    shortlists = {"Latest": sessions[::-1][:_MOST_LATEST], "Lost the most agents": troubled[:_MOST_RANKED]}
    if len(sessions) > _MOST_LATEST:
        priced = [session for session in sessions if session.spend.usd]
        shortlists["Cost the most"] = sorted(priced, key=lambda session: -session.spend.usd)[:_MOST_RANKED]
    html = render(
        "overview.html",
        links=links.at(""),
        sessions=sessions,
        samples=sum(session.sample for session in sessions),
        period=" to ".join(dict.fromkeys(days[:1] + days[-1:])),
        agents=agents,
        active_ms=sum(session.active_ms for session in sessions),
        lost=sum(session.lost for session in sessions),
        troubled=troubled,
        shortlists=shortlists,
        spend=total(summary.spend for summary in summaries),
        looked=looked,
        other_repos=other_repos,
    )
    return Page("", "Agent runs", str(html), f"{plural(len(sessions), 'session')} with {plural(agents, 'agent')}")


def index_pages(summaries: Sequence[SessionSummary], links: Links) -> Iterator[Page | Download]:
    """The list of all sessions, newest first. If it takes several pages, `rows.json` holds every row."""
    sessions = [summary for summary in reversed(summaries) if summary.agents]
    chunks = [sessions[start : start + ROWS_PER_PAGE] for start in range(0, len(sessions), ROWS_PER_PAGE)] or [[]]
    paths = ["sessions/", *(f"sessions/page/{number}/" for number in range(2, len(chunks) + 1))]
    row = macro("session_row.html", "row")
    for number, (path, chunk) in enumerate(zip(paths, chunks, strict=True), 1):
        here = links.at(path)
        html = render(
            "sessions.html",
            links=here,
            rows=[row(session, here, _words(session)) for session in chunk],
            sample=any(session.sample for session in chunk),
            all_rows="rows.json" if number == 1 and len(chunks) > 1 else None,
            hrefs=[here.page(other) for other in paths],
            number=number,
        )
        yield Page(
            path, "Sessions" if number == 1 else f"Sessions, page {number}", str(html), plural(len(sessions), "session")
        )
    if len(chunks) > 1:
        here = links.at(paths[0])
        rows = (msgspec.json.encode((_sort_keys(s), _words(s), str(row(s, here, None)))) for s in sessions)
        yield Download("sessions/rows.json", b"[%s]" % b",".join(rows))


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


def _words(session: SessionSummary) -> str:
    """What the filter searches: a line for the session, then each fact as its kind, a tab and its text."""
    own = f"{session.title} {day(session.start_epoch_ms)} {session.host} {session.id} {session.repo or ''}"
    return "\n".join((" ".join(own.split()), *(f"{fact.kind}\t{fact.text}" for fact in session.facts)))


def _sort_keys(s: SessionSummary) -> tuple[object, ...]:
    """In the order of the columns in session_row.html."""
    times = (s.elapsed_ms, None if s.elapsed_ms is None else s.active_ms)
    amounts = (s.spend.known_tokens, s.spend.known_usd)
    return s.title, minute(s.start_epoch_ms), s.branch or "", len(s.agents), s.lost, *times, *amounts
