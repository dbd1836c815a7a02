"""The little that a run's page needs to know of the other runs of its workflow."""

from runatlas.analysis.session import SessionReport
from runatlas.analysis.spend import Spend, total
from runatlas.model import Record


class RunSummary(Record, frozen=True, array_like=True):
    """One run of a named workflow."""

    id: str
    name: str
    start_epoch_ms: int | None
    wall_ms: int | None
    agents: int
    lost: int
    spend: Spend


def summarise_runs(report: SessionReport) -> tuple[RunSummary, ...]:
    """The session's runs that have a name. The level `structure` shows none."""
    summaries = []
    for run in report.runs:
        if not run.run.name:
            continue
        start_epoch_ms = report.trace.start_epoch_ms
        if start_epoch_ms is not None:
            start_epoch_ms += run.start_ms or 0
        lost = sum(agent.id in report.lost_ids for agent in run.agents)
        spend = total(report.costs.own[agent.id] for agent in run.agents)
        summaries.append(RunSummary(run.run.id, run.name, start_epoch_ms, run.wall_ms, len(run.agents), lost, spend))
    return tuple(summaries)
