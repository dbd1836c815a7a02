"""The answer of `blame` as rows of JSON, which the command and the MCP tool share."""

from collections.abc import Iterator
from typing import Any

from runatlas.analysis.outline import TurnOutline
from runatlas.analysis.session import SessionReport
from runatlas.analysis.status import recorded
from runatlas.model import MAIN, Reference, Span, at_least
from runatlas.pages.page import Links
from runatlas.pipeline.blame.paths import lies_in
from runatlas.pipeline.blame.work import Part, Work
from runatlas.pipeline.sessions import Sessions
from runatlas.times import iso_second

Row = dict[str, Any]


def rows_of(work: Work, sessions: Sessions) -> list[Row]:
    """A row for each change of a path or each session of a commit, latest first; a pull request's read forwards."""
    make_rows = {"path": _changes, "commit": _commit, "pr": _pull_request}[work.target.kind]
    reports = sessions.reports([sessions.with_pages[part.session.id] for part in work.parts])
    rows = [row for part, report in zip(work.parts, reports, strict=True) for row in make_rows(work, part, report)]
    if work.target.kind == "pr":
        return rows
    return sorted(rows, key=lambda row: row["at"] or "")[::-1]


def _changes(work: Work, part: Part, report: SessionReport) -> Iterator[Row]:
    for call in report.trace.spans:
        for change in call.changes:
            if lies_in(change.path, work.target.value):
                lines = {"lines_added": change.lines_added, "lines_removed": change.lines_removed}
                yield _step_row(report, call.agent_id, call) | {"path": change.path, **lines}


def _commit(work: Work, part: Part, report: SessionReport) -> Iterator[Row]:
    commit = next(filter(work.target.is_named_by, report.trace.references))
    row = _step_row(report, commit.agent_id, _call_of(report, commit))
    yield row | {"commit": commit.value, "subject": commit.subject, "threads": _thread_urls(work)}


def _pull_request(work: Work, part: Part, report: SessionReport) -> Iterator[Row]:
    """The row leads to the call that opened it, or else to the turn in which the session came to the branch."""
    pull = next(filter(work.target.is_named_by, report.trace.references), None)
    call = _call_of(report, pull) if pull else None
    if call:
        row = _step_row(report, call.agent_id, call)
    else:
        row = _row(report, MAIN, report.outline.turn_at(MAIN, part.start_ms), part.start_ms)
    spend = part.spend
    yield row | {
        "pull_request": work.target.value,
        "threads": _thread_urls(work),
        "commits": sum(made.kind == "commit" for share in part.shares for made in share.references),
        "active_ms": part.active_ms,
        "tokens": spend.known_tokens,
        "cost_usd": spend.known_usd,
        "cost": spend.cost,
        "at_least": spend.is_lower_bound,
    }


def _thread_urls(work: Work) -> list[str]:
    return [thread.path for thread in work.threads]


def _call_of(report: SessionReport, made: Reference) -> Span | None:
    return next((call for call in report.trace.spans if call.id and call.id == made.step_id), None)


def _step_row(report: SessionReport, agent_id: str, call: Span | None) -> Row:
    """Format 1 did not keep which call made a commit, so its turn stays unknown."""
    if call is None or call.id is None:
        return _row(report, agent_id, None, None)
    row = _row(report, agent_id, report.outline.turn_of[call.id], call.start_ms)
    return row | {"url": Links().step(report.trace.id, call=call.id)}


def _row(report: SessionReport, agent_id: str, turn: TurnOutline | None, t_ms: int | None) -> Row:
    trace = report.trace
    at_ms = None
    if trace.start_epoch_ms is not None and t_ms is not None:
        at_ms = trace.start_epoch_ms + t_ms
    row: Row = {
        "session": trace.id,
        "agent": agent_id,
        "turn": None,
        "url": Links().session(trace.id),
        "at": iso_second(at_ms),
        "title": report.title,
        "agent_name": report.names.get(agent_id, agent_id),
        "repo": trace.repo,
        "provenance": recorded(trace.sample),
        "session_cost_usd": report.costs.total.known_usd,
        "session_cost": report.costs.total.cost,
    }
    if turn:
        row |= {"turn": turn.number, "url": Links().step(trace.id, turn=turn.number, agent_id=agent_id)}
    if at_least(trace.level or "structure", "full"):
        row["prompt"] = _prompt(report, turn) if turn else None
    return row


def _prompt(report: SessionReport, turn: TurnOutline) -> str | None:
    """A turn that a subagent's result began has no prompt of its own: it goes on with the last one."""
    for earlier in reversed(report.outline.turns(turn.agent_id)[: turn.number]):
        if earlier.turn.prompt:
            return earlier.turn.prompt
        if earlier.number > 1 and earlier.turn.trigger != "result":
            return None
    # What a subagent was first asked is kept with the agent.
    return next(agent.prompt for agent in report.trace.agents if agent.id == turn.agent_id)
