"""A week as `report --json` prints it."""

from typing import Any

from runatlas.analysis.spend import Spend
from runatlas.analysis.weeks.calendar import week_days
from runatlas.analysis.weeks.tally import Step, Tally
from runatlas.analysis.weeks.totals import Week
from runatlas.pages.page import Links, week_path
from runatlas.pages.weeks.tables import cause_provenance, step_href

Json = dict[str, Any]


def week_json(week: Week) -> Json:
    """A week's figures and all rows of its tables. Each `url` is relative to the prefix."""
    days = week_days(week.number)
    recorded = "mock" if week.samples else "observed"
    has_page = week.sessions or week.spend.responses
    return {
        "week": week.name,
        "first_day": days[0].isoformat(),
        "last_day": days[-1].isoformat(),
        "url": week_path(week.name) if has_page else None,
        "requests": week.spend.responses,
        **_spend(week.spend),
        "active_ms": week.active_ms,
        "cache_miss_usd": week.missed.known_usd,
        "sessions": [
            {
                "session": session.id,
                "title": session.title,
                "url": Links().session(session.id),
                **_spend(part.spend),
                "active_ms": None if session.elapsed_ms is None else part.active_ms,
            }
            for session, part in sorted(week.sessions.values(), key=lambda pair: -pair[1].spend.usd)
        ],
        "commits": [_commit(step) | _place(step, week) for step in week.commits.values()],
        "pull_requests": [{"pull_request": step.name} | _place(step, week) for step in week.pull_requests.values()],
        "cache_misses": [_misses(tally, week) for tally in week.tallies("miss")],
        "failures": [_tally(tally, week) | {"calls": tally.out_of} for tally in week.tallies("failure")],
        "rejections": [_tally(tally, week) | {"calls": tally.out_of} for tally in week.tallies("rejection")],
        "longest_stalls": [
            {"tool": step.name, "duration_ms": step.ms} | _place(step, week) for step in week.tally("stall", "").steps
        ],
        "agent_types": [_agents(tally, week) for tally in week.tallies("agent type")],
        "workflows": [_agents(tally, week) for tally in week.tallies("workflow")],
        "provenance": {
            "counts": recorded,
            "money": "estimated",
            "times": "inferred",
            "never_reported_back": "inferred",
        },
    }


def _spend(spend: Spend) -> Json:
    return {"tokens": spend.known_tokens, "cost_usd": spend.known_usd, "at_least": spend.is_lower_bound}


def _place(step: Step, week: Week) -> Json:
    return {"session": step.session_id, "agent": step.agent_id, "url": step_href(step, week, Links())}


def _commit(step: Step) -> Json:
    commit, _, subject = step.name.partition(" ")
    return {"commit": commit, "subject": subject or None}


def _tally(tally: Tally, week: Week) -> Json:
    steps = [_place(step, week) | {"cost_usd": step.usd} for step in tally.steps]
    return {"name": tally.name, "count": tally.count, "steps": steps}


def _misses(tally: Tally, week: Week) -> Json:
    return _tally(tally, week) | _spend(tally.spend) | {"cause_provenance": cause_provenance(tally)}


def _agents(tally: Tally, week: Week) -> Json:
    own = {"active_ms": tally.ms, "subagents": tally.out_of, "never_reported_back": tally.lost}
    return _tally(tally, week) | _spend(tally.spend) | own
