"""Pairs the ends of an agent's turns with what the others accepted. A return is not an end: it can be woken."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from runatlas.model import Edge
from runatlas.readers.builder.turns import OpenTurn
from runatlas.readers.drafts import ResultReport
from runatlas.readers.events import TurnEnded
from runatlas.readers.omp.peers import ReceivedResult


class Returns(NamedTuple):
    """What an agent handed back."""

    edges: list[Edge]
    last_report: ResultReport | None
    """What another agent recorded of its last turn."""


def find_returns(
    child: str, parent: str | None, turns: Sequence[OpenTurn], received: Sequence[ReceivedResult]
) -> Returns:
    """A result belongs to the last turn that ended before it was received."""
    waiting = deque(sorted(received, key=lambda result: result.t_ms))
    endings = [turn.ending for turn in turns if turn.ending and turn.ending.source]
    edges: list[Edge] = []
    report = result = None
    for ending, following in zip(endings, [*endings[1:], None], strict=False):
        result = _take_result(waiting, ending, following)
        report = _report_on(ending, result) if result else None
        if edge := _return_of(child, parent, ending, result):
            edges.append(edge)
    if endings and turns[-1].ending is endings[-1]:
        if endings[-1].source == "final_answer" and not (result and result.outcome):
            report = _standing_report(endings, received, report)
        return Returns(edges, report)

    # Its file is absent or stops short, so only the others can say how it ended.
    report = None
    for result in waiting:
        if not turns or result.t_ms >= turns[-1].end_ms:
            report = ResultReport(result.outcome, result.t_ms, result.source, result.text)
            if result.outcome != "stopped":
                edges.append(Edge("result", child, result.by, result.source, result.t_ms, result.text))
    return Returns(edges, report)


def _standing_report(
    endings: Sequence[TurnEnded], received: Sequence[ReceivedResult], relayed: ResultReport | None
) -> ResultReport | None:
    """A plain answer states no outcome, even if it is passed on, so a failure that is on record stands."""
    stated = [ResultReport(r.outcome, r.t_ms, r.source, r.text) for r in received if r.outcome]
    last = max(stated, key=lambda report: report.t_ms or 0, default=None)
    own = next((ending for ending in reversed(endings) if ending.source != "final_answer"), None)
    if own and (last is None or (own.t_ms or 0) > (last.t_ms or 0)):
        return relayed if own.outcome == "done" else None
    if last and last.outcome != "done":
        return last
    return relayed


def _take_result(
    waiting: deque[ReceivedResult], ending: TurnEnded, following: TurnEnded | None
) -> ReceivedResult | None:
    while waiting and waiting[0].t_ms < (ending.t_ms or 0):
        waiting.popleft()
    if waiting and (following is None or waiting[0].t_ms < (following.t_ms or 0)):
        return waiting.popleft()
    return None


def _report_on(own: TurnEnded, result: ReceivedResult) -> ResultReport:
    # The parent's tag says "cancelled" of a child that yielded an error.
    outcome = "failed" if own.outcome == "failed" else result.outcome or own.outcome
    return ResultReport(outcome, result.t_ms, result.source, result.text)


def _return_of(child: str, parent: str | None, own: TurnEnded, result: ReceivedResult | None) -> Edge | None:
    """A yield or an error is a return in itself. A plain answer is one only if somebody took it."""
    source = own.source
    if source not in ("yield", "api_error"):
        if result is None or _report_on(own, result).outcome == "stopped":
            return None
        if source == "final_answer":
            source = result.source
    receiver = result.by if result else parent
    if receiver is None or source is None:
        return None
    return Edge("result", child, receiver, source, own.t_ms, own.text)
