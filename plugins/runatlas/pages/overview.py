"""The front page: the totals, spend by day, what needs attention and the latest work."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from runatlas.analysis.spend import total
from runatlas.analysis.summary import FindingSummary, SessionSummary, active_provenance, spend_without_a_page
from runatlas.analysis.wording import day, plural
from runatlas.pages.listings import days_of
from runatlas.pages.misses import misses_of
from runatlas.pages.page import Links, Page
from runatlas.pages.render import render
from runatlas.pages.spend_chart import highest_usd, week_panels

_MOST_WEEKS = 6
_MOST_LATEST = 8
_MOST_RANKED = 5


class Concern(NamedTuple):
    """A finding that is worth a look, and its session."""

    session: SessionSummary
    finding: FindingSummary


def overview_page(summaries: Sequence[SessionSummary], links: Links, looked: Sequence[str], other_repos: int) -> Page:
    """The front page. `summaries` are oldest first."""
    links = links.at("")
    sessions = [summary for summary in summaries if summary.agents]
    days = sorted({name for session in sessions for name in days_of(session)})
    agents = sum(len(session.agents) for session in sessions)
    weeks = week_panels(summaries, links)
    charted = weeks[-_MOST_WEEKS:]
    since = None
    recent = sessions
    if len(charted) < len(weeks):
        since = str(charted[0].bars[0].date)
        recent = [session for session in sessions if any(name >= since for name in days_of(session))]
    priced_weeks = [week for week in weeks if week.spend.usd]
    html = render(
        "overview.html",
        links=links,
        sessions=sessions,
        samples=sum(session.sample for session in sessions),
        period=" to ".join(dict.fromkeys(days[:1] + days[-1:])) or day(None),
        has_several_days=len(days) > 1,
        agents=agents,
        warm_ups=spend_without_a_page(summaries),
        active_ms=sum(session.active_ms for session in sessions),
        active=active_provenance(sessions),
        lost=sum(session.lost for session in sessions),
        troubled=sum(bool(session.lost) for session in sessions),
        spend=total(summary.spend for summary in summaries),
        misses=misses_of(sessions),
        weeks=weeks,
        charted=charted,
        highest_usd=highest_usd(charted),
        dearest_week=max(priced_weeks, key=lambda week: week.spend.usd, default=None),
        since=since,
        concerns=_concerns(recent),
        shortlists=_shortlists(sessions),
        looked=looked,
        other_repos=other_repos,
    )
    return Page("", "Agent runs", str(html), f"{plural(len(sessions), 'session')} with {plural(agents, 'agent')}")


def _concerns(sessions: Sequence[SessionSummary]) -> list[Concern]:
    """The most money, the most time and the latest trouble, by turns, since these have no common measure."""
    latest = [Concern(s, finding) for s in reversed(sessions) for finding in s.findings if finding.is_trouble]
    by_money = sorted((one for one in latest if one.finding.usd), key=lambda one: -one.finding.usd)
    by_time = sorted((one for one in latest if one.finding.ms), key=lambda one: -one.finding.ms)
    by_session: dict[str, Concern] = {}
    for concern in filter(None, chain.from_iterable(zip_longest(by_money, by_time, latest))):
        by_session.setdefault(concern.session.id, concern)
    return list(by_session.values())[:_MOST_RANKED]


def _shortlists(sessions: list[SessionSummary]) -> dict[str, list[SessionSummary]]:
    """A ranking is left out while the latest sessions are all that there are."""
    shortlists = {"Latest work": sessions[::-1][:_MOST_LATEST]}
    if len(sessions) > _MOST_LATEST:
        troubled = [session for session in sessions if session.lost]
        priced = [session for session in sessions if session.spend.usd]
        shortlists["Cost the most"] = sorted(priced, key=lambda session: -session.spend.usd)[:_MOST_RANKED]
        shortlists["Lost the most agents"] = sorted(troubled, key=lambda session: -session.lost)[:_MOST_RANKED]
    return shortlists
