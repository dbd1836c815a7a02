"""The list of weeks, and a page for each."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from runatlas.analysis.summary import SessionSummary
from runatlas.analysis.weeks.totals import Week, week_before
from runatlas.analysis.wording import plural
from runatlas.pages.page import Links, Page, week_path
from runatlas.pages.render import render
from runatlas.pages.weeks.tables import WeekView, period, time_words


class WeekPlan(NamedTuple):
    """All that a week's page is made from."""

    week: Week
    earlier: Week | None
    later: str | None
    """The name of the next week that has a page."""

    @property
    def path(self) -> str:
        """Where the page lies, below the prefix."""
        return week_path(self.week.name)


def weeks_page(weeks: Sequence[Week], summaries: Sequence[SessionSummary], site_links: Links) -> Page:
    """The list of the weeks in which anything is on record."""
    html = render(
        "weeks/index.html",
        links=site_links.at("weeks/"),
        weeks=weeks[::-1],
        dearest=max(weeks, key=lambda week: week.spend.usd, default=None),
        spend_usd=sum(week.spend.usd for week in weeks),
        shows_a_bound=any(week.spend.shows_a_bound for week in weeks),
        sample=any(week.samples for week in weeks),
        undated=sum(summary.start_epoch_ms is None for summary in summaries if summary.agents),
        week_path=week_path,
        period=period,
        time_words=time_words,
    )
    return Page("weeks/", "Weeks", str(html), plural(len(weeks), "week"))


def plan_weeks(weeks: Sequence[Week]) -> Iterator[WeekPlan]:
    """Each week with its neighbours."""
    neighbours = [None, *weeks, None]
    for earlier, week, later in zip(neighbours, weeks, neighbours[2:], strict=False):
        yield WeekPlan(week, earlier, later.name if later else None)


def week_page(plan: WeekPlan, site_links: Links) -> Page:
    """A week beside the one before."""
    week, earlier, later = plan
    path = plan.path
    links = site_links.at(path)
    view = WeekView(week, week_before(week, [earlier] if earlier else []), links)
    summary = f"{plural(len(week.sessions), 'session')}, {week.spend.cost} estimated"
    if week.samples:
        summary += " (mock data)"
    html = render(
        "weeks/week.html",
        links=links,
        week=week,
        view=view,
        period=period(week),
        earlier=earlier,
        later=later,
        week_path=week_path,
    )
    return Page(path, f"Week {week.name}", str(html), summary)
