"""Gathers what each agent's parent heard from it, and decides outcomes from that evidence alone."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from runatlas.model import MAIN, Evidence, Outcome
from runatlas.readers.claude_code.calls import READING_TOOLS, SPAWNING_TOOLS, Call
from runatlas.readers.claude_code.joins import Spawn
from runatlas.readers.claude_code.notifications import without_repeats
from runatlas.readers.claude_code.thread import INTERRUPT, Ending, Thread
from runatlas.readers.claude_code.transcript import Transcripts
from runatlas.readers.claude_code.workflows import Step

_STATUSES: dict[str | None, Outcome] = {
    "completed": "done",
    "failed": "failed",
    "killed": "stopped",
    "stopped": "stopped",
}
_ENDINGS: dict[Ending, Outcome] = {"final_answer": "done", "api_error": "failed", "interrupt": "stopped"}
_IDLE_REASONS: dict[str | None, Outcome] = {"failed": "failed", "interrupted": "stopped"}
_REFUSED = "The user doesn't want to"


class Report(NamedTuple):
    outcome: Outcome | None
    """None for a teammate that went idle: a return, but no end."""
    t_ms: int | None
    source: Evidence
    text: str | None = None


def gather_reports(
    transcripts: Transcripts, threads: Mapping[str, Thread], spawns: Mapping[str, Spawn], ids: Mapping[str, str]
) -> dict[str, list[Report]]:
    """By agent, in order of time. `ids` maps every id and name that an agent goes by to its own id."""
    reports: dict[str, list[Report]] = defaultdict(list)
    for notification in without_repeats(transcripts.notifications):
        if notification.task_id in ids and (outcome := _STATUSES.get(notification.status)):
            report = Report(outcome, notification.t_ms, notification.carrier, notification.result)
            reports[ids[notification.task_id]].append(report)
    for idling in dict.fromkeys(transcripts.idlings):
        if idling.name in ids:
            reports[ids[idling.name]].append(Report(_IDLE_REASONS.get(idling.reason), idling.t_ms, "message"))
    spawned_by = {spawn.call.id: child for child, spawn in spawns.items() if spawn.call and spawn.source != "directory"}
    for thread in threads.values():
        for call in thread.calls.values():
            if call.result is None:
                continue
            agent_id = spawned_by.get(call.id) or ids.get(call.result.agent_id or str(call.arguments.task_id))
            agent_id = agent_id or (ids.get(str(call.arguments.resume)) if INTERRUPT in (call.answer or "") else None)
            if agent_id and (outcome := _outcome_of_call(call)) and not _is_news_again(call, reports[agent_id]):
                reports[agent_id].append(Report(outcome, call.end_ms, "tool_result", call.answer))
    return {agent_id: sorted(heard, key=lambda report: report.t_ms or 0) for agent_id, heard in reports.items()}


def _is_news_again(call: Call, heard: list[Report]) -> bool:
    """Reading a finished agent's output repeats its notification."""
    return call.tool in READING_TOOLS and bool(heard)


def _outcome_of_call(call: Call) -> Outcome | None:
    answer = call.answer or ""
    if call.tool == "TaskStop":
        return None if call.failed else "stopped"
    if call.tool in READING_TOOLS:
        return _STATUSES.get(call.result.task.status) if call.result and call.result.task else None
    if call.tool not in SPAWNING_TOOLS and call.tool != "Skill":
        return None
    if call.failed:
        return "stopped" if INTERRUPT in answer or answer.startswith(_REFUSED) else "failed"
    if call.only_launches:
        return None
    # Before 2.1, a failed agent's result is no error.
    if answer.startswith(("API Error", INTERRUPT)):
        return "failed" if answer.startswith("API Error") else "stopped"
    return "done" if call.status in (None, "forked") else _STATUSES.get(call.status)


def decide_outcome(thread: Thread, reports: list[Report], step: Step | None) -> Report | None:
    # A report from before the agent was last woken says nothing about how it ended.
    woken_ms = max((turn.start_ms for turn in thread.turns[1:]), default=0)
    heard = [report for report in reports if report.outcome and (report.t_ms is None or report.t_ms >= woken_ms)]
    # Of those that follow its last record, the first tells how it ended, and the others repeat it.
    since_end = (report for report in heard if thread.turns and (report.t_ms or 0) >= (thread.end_ms or 0))
    latest = next(since_end, heard[-1] if heard else None)
    own = _own_report(thread, reports)
    if step and step.outcome and step.source:
        return Report(step.outcome, thread.end_ms or step.end_ms, step.source)
    if own and own.outcome != "done":
        return latest if latest and latest.outcome == own.outcome else own
    if step:
        return None  # In a run, only a result is a success: an answer that never reached the journal is lost.
    if latest and not (own and latest.outcome == "stopped" and _went_idle(thread, reports)):
        return latest
    if own and thread.sidecar.finished and not thread.sidecar.stopped_by_user:
        return own._replace(source="sidecar")
    if own is None and thread.sidecar.stopped_by_user:
        return Report("stopped", thread.end_ms, "sidecar")
    return own


def _own_report(thread: Thread, reports: list[Report]) -> Report | None:
    """How its own file ends. A final answer often has no stop reason, and then needs a sign that no more came."""
    if thread.ending:
        return Report(_ENDINGS[thread.ending], thread.end_ms, thread.ending)
    finished = thread.sidecar.finished and not thread.sidecar.stopped_by_user
    if thread.ends_in_text and (thread.id == MAIN or finished or _went_idle(thread, reports)):
        return Report("done", thread.end_ms, "final_answer")
    return None


def _went_idle(thread: Thread, reports: list[Report]) -> bool:
    """An idle teammate has finished its work, even if it is then shut down."""
    return any(report.outcome is None and (report.t_ms or 0) >= (thread.end_ms or 0) for report in reports)
