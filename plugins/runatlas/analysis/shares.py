"""Splits a session by the branches that it worked on."""

from bisect import bisect_right
from collections import defaultdict

from msgspec.structs import replace

from runatlas.analysis.activity import overlap
from runatlas.analysis.clock import union
from runatlas.analysis.made import ChangedFile, made_by
from runatlas.analysis.session import SessionReport
from runatlas.analysis.spend import Spend
from runatlas.model import Record, Reference, Span, Trace
from runatlas.model.branches import NO_BRANCH, BranchSwitch, branch_key


class Share(Record, frozen=True, array_like=True):
    """What one session did on one branch."""

    key: str
    name: str
    spend: Spend
    start_ms: int = 0
    """Like `end_ms`, from the session's start."""
    end_ms: int = 0
    active_ms: int = 0
    references: tuple[Reference, ...] = ()
    files: tuple[ChangedFile, ...] = ()
    """With one that has no path for the edits of all files that the privacy level does not name."""
    is_counted: bool = True
    """False if the record does not say when the session left the branch. Its last branch then has all its work."""


def shares_of(report: SessionReport) -> tuple[Share, ...]:
    """A share for each branch on which the session did something, in the order in which it came to them.

    A request belongs to the last switch at or before it, and so does a call, by its end.
    """
    trace = report.trace
    last_name = trace.branch or NO_BRANCH
    switches = trace.branch_switches or (BranchSwitch(branch_key(last_name), last_name, 0),)
    starts = [0, *(switch.t_ms for switch in switches[1:])]

    def key_at(t_ms: int | None) -> str:
        return switches[max(bisect_right(starts, t_ms or 0) - 1, 0)].key

    spends: dict[str, Spend] = defaultdict(Spend)
    for usage, charge in report.costs.charges:
        spends[key_at(usage.t_ms)].add_response(usage, charge)
    for agent in report.costs.unmeasured:
        spends[key_at(agent.start_ms)].missing += 1
    ended = {span.id: span.end_ms or span.start_ms for span in trace.spans if span.id}
    references: dict[str, list[Reference]] = defaultdict(list)
    for made in sorted(trace.references, key=lambda made: ended.get(made.step_id or "", trace.end_ms)):
        references[key_at(ended.get(made.step_id or "", trace.end_ms))].append(made)
    edits: dict[str, list[Span]] = defaultdict(list)
    for span in trace.spans:
        if span.changes:
            edits[key_at(span.end_ms or span.start_ms)].append(span)
    stretches: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for switch, start, end in zip(switches, starts, [*starts[1:], trace.end_ms], strict=True):
        stretches[switch.key].append((start, max(start, end)))

    names = {switch.key: switch.name for switch in switches}
    worked_on = {*spends, *references, *edits} or {switches[-1].key}
    work = union(report.work)
    shares = [
        Share(
            key=key,
            name=names[key],
            spend=spends[key],
            start_ms=own[0][0],
            end_ms=own[-1][1],
            active_ms=overlap(own, work),
            references=tuple(references[key]),
            files=_files(trace, edits[key]),
        )
        for key, own in stretches.items()
        if key in worked_on
    ]
    return (*_uncounted(trace), *shares)


def _files(trace: Trace, edits: list[Span]) -> tuple[ChangedFile, ...]:
    made = made_by(replace(trace, spans=tuple(edits), references=()))
    return tuple(file for file in (*made.files, made.unnamed) if file)


def _uncounted(trace: Trace) -> list[Share]:
    """Format 1 kept the names of a session's earlier branches, without their times."""
    if trace.branch_switches:
        return []
    return [Share(branch_key(name), name, Spend(), is_counted=False) for name in trace.earlier_branches]
