"""Gathers what each agent's parent heard from it, and closes its last turn."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from itertools import zip_longest

from runatlas.model import MAIN, Outcome
from runatlas.readers.claude_code.calls import READING_TOOLS, SPAWNING_TOOLS, Call
from runatlas.readers.claude_code.history import AgentHistory
from runatlas.readers.claude_code.joins import Spawn
from runatlas.readers.claude_code.notifications import without_repeats
from runatlas.readers.claude_code.tools import INTERRUPT, REFUSED
from runatlas.readers.claude_code.transcript import Transcripts
from runatlas.readers.drafts import ResultReport
from runatlas.readers.events import TurnEnded

_STATUSES: dict[str | None, Outcome] = {
    "completed": "done",
    "failed": "failed",
    "killed": "stopped",
    "stopped": "stopped",
}
_IDLE_REASONS: dict[str | None, Outcome] = {"failed": "failed", "interrupted": "stopped"}


def gather_reports(
    transcripts: Transcripts, histories: Mapping[str, AgentHistory], spawns: Mapping[str, Spawn], ids: Mapping[str, str]
) -> dict[str, list[ResultReport]]:
    """By agent, in order of time. `ids` maps every id and name that an agent goes by to its own id."""
    reports: dict[str, list[ResultReport]] = defaultdict(list)
    for notification in without_repeats(transcripts.notifications):
        if notification.task_id in ids and (outcome := _STATUSES.get(notification.status)):
            report = ResultReport(outcome, notification.t_ms, notification.carrier, notification.result)
            reports[ids[notification.task_id]].append(report)
    for idling in dict.fromkeys(transcripts.idlings):
        if idling.name in ids:
            reports[ids[idling.name]].append(ResultReport(_IDLE_REASONS.get(idling.reason), idling.t_ms, "message"))
    spawned_by = {spawn.call.id: child for child, spawn in spawns.items() if spawn.call and spawn.source != "directory"}
    for history in histories.values():
        for call in history.calls.values():
            if call.result is None:
                continue
            agent_id = spawned_by.get(call.id) or ids.get(call.result.agent_id or str(call.arguments.task_id))
            agent_id = agent_id or (ids.get(str(call.arguments.resume)) if INTERRUPT in (call.answer or "") else None)
            if agent_id and (outcome := _outcome_of_call(call)) and not _is_news_again(call, reports[agent_id]):
                reports[agent_id].append(ResultReport(outcome, call.end_ms, "tool_result", call.answer))
    return {agent_id: sorted(heard, key=lambda report: report.t_ms or 0) for agent_id, heard in reports.items()}


def _is_news_again(call: Call, heard: list[ResultReport]) -> bool:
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
        return "stopped" if INTERRUPT in answer or answer.startswith(REFUSED) else "failed"
    if call.only_launches:
        return None
    # Before 2.1, a failed agent's result is no error.
    if answer.startswith(("API Error", INTERRUPT)):
        return "failed" if answer.startswith("API Error") else "stopped"
    return "done" if call.status in (None, "forked") else _STATUSES.get(call.status)


def close_last_turn(history: AgentHistory, reports: list[ResultReport]) -> None:
    """A final answer often has no stop reason, and then needs a sign that no more came."""
    if history.relayed:
        _close_relayed_turns(history, reports)
    finished = history.sidecar.finished and not history.sidecar.stopped_by_user
    ending = history.log.turns.ending
    if ending is None and history.ends_in_text:
        ending = TurnEnded()
        if history.id == MAIN or finished or _went_idle(history, reports):
            ending = TurnEnded(outcome="done", source="final_answer")
    if ending and ending.outcome == "done" and finished:
        ending = TurnEnded(outcome="done", source="sidecar")
    if ending:
        history.log.add(ending)


def _close_relayed_turns(history: AgentHistory, reports: list[ResultReport]) -> None:
    """The final answer is not relayed, so a turn lasts until the parent hears of it."""
    heard_ms = sorted(report.t_ms for report in reports if report.t_ms is not None)
    for turn, following in zip_longest(history.turns, history.turns[1:]):
        place = bisect_left(heard_ms, turn.end_ms)
        if turn.ending or place == len(heard_ms):
            continue
        if following is None:
            turn.end_ms = heard_ms[place]
            history.log.add(TurnEnded())
        elif heard_ms[place] <= following.start_ms:
            turn.end_ms = heard_ms[place]


def _went_idle(history: AgentHistory, reports: list[ResultReport]) -> bool:
    """An idle teammate has finished its work, even if it is then shut down."""
    return any(report.outcome is None and (report.t_ms or 0) >= (history.end_ms or 0) for report in reports)
