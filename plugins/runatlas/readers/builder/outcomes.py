"""Settles how an agent ended, from its own last turn and from what others recorded."""

from collections.abc import Iterator

from runatlas.model import Edge, provenance_of
from runatlas.readers.drafts import AgentDraft, ResultReport


def settle_outcome(agent: AgentDraft) -> ResultReport | None:
    """The record that decides its outcome, or None if there is no evidence."""
    if agent.verdict:
        return agent.verdict
    own = _own_report(agent)
    heard = _report_on_last_turn(agent)
    if own and own.outcome != "done":
        return heard if heard and heard.outcome == own.outcome else own
    if agent.needs_verdict:
        return None
    if own and heard and heard.outcome == "stopped" and (own.source == "yield" or went_idle(agent)):
        return own  # It had handed in its work, so there was nothing left to stop.
    if agent.killed and not heard and not own:
        return ResultReport("stopped", agent.end_ms or agent.log.turns.end_ms, "sidecar")
    if own and not heard and agent.kind == "task" and provenance_of(own.source) == "inferred":
        recorded = _last_recorded(agent)
        if recorded and recorded.outcome != "done":
            return recorded  # Only a new result changes a recorded outcome, and an answer alone is none.
    return heard or own


def went_idle(agent: AgentDraft) -> bool:
    """Whether its parent heard, after its last record, that it was waiting for more work."""
    end_ms = agent.log.turns.end_ms or 0
    return any(report.outcome is None and (report.t_ms or 0) >= end_ms for report in agent.reports)


def result_text(agent: AgentDraft, outcome: ResultReport | None) -> str | None:
    """Its last answer, or the error that it ended on."""
    turns = agent.log.turns
    if outcome and outcome.text and outcome.outcome != "done" and 0 < (outcome.t_ms or 0) < _woken_ms(agent):
        return outcome.text  # What it said after it failed is not its result.
    if text := agent.result or (turns.ending and turns.ending.text):
        return text
    if outcome:
        return outcome.text
    return next((turn.ending.text for turn in reversed(turns.all) if turn.ending and turn.ending.source), None)


def result_edges(agent: AgentDraft) -> Iterator[Edge]:
    """Each time that it returned something to its parent. A return is not an end: it can be woken again."""
    if agent.returns is not None:
        yield from agent.returns
    elif agent.spawned:
        for report in filter(None, (*agent.reports, agent.verdict)):
            if report.outcome in ("done", None):
                yield Edge("result", agent.id, agent.spawned.parent_id, report.source, report.t_ms)


def _own_report(agent: AgentDraft) -> ResultReport | None:
    turns = agent.log.turns
    ending = turns.ending
    if ending is None or ending.outcome is None or ending.source is None:
        return None
    return ResultReport(ending.outcome, ending.t_ms or turns.end_ms or agent.end_ms, ending.source, ending.text)


def _woken_ms(agent: AgentDraft) -> int:
    return max((turn.start_ms for turn in agent.log.turns.all[1:]), default=0)


def _last_recorded(agent: AgentDraft) -> ResultReport | None:
    """The last outcome that a record states. Of two about one turn, the agent's own is believed."""
    heard = next((report for report in reversed(agent.reports) if report.outcome), None)
    for turn in reversed(agent.log.turns.all):
        ending = turn.ending
        if ending and ending.outcome and ending.source and provenance_of(ending.source) == "observed":
            return ResultReport(ending.outcome, ending.t_ms or turn.end_ms, ending.source, ending.text)
        if heard and (heard.t_ms or 0) > turn.start_ms:
            return heard
    return heard


def _report_on_last_turn(agent: AgentDraft) -> ResultReport | None:
    turns = agent.log.turns
    # A report from before the agent was last woken says nothing about how it ended.
    woken_ms = _woken_ms(agent)
    heard = [report for report in agent.reports if report.outcome and (report.t_ms is None or report.t_ms >= woken_ms)]
    if not heard:
        return None
    end_ms = turns.end_ms
    # Of those that follow its last record, the first tells how it ended, and the others repeat it.
    since_end = (report for report in heard if end_ms is not None and (report.t_ms or 0) >= end_ms)
    return next(since_end, heard[-1])
