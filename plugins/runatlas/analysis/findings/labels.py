"""The provenance of the figures that findings and pages share."""

from collections.abc import Sequence

from runatlas.analysis.layers import TOPOLOGY_PROVENANCE
from runatlas.analysis.run import RunReport
from runatlas.analysis.session import SessionReport
from runatlas.analysis.status import Label, recorded
from runatlas.model import Agent

_LAYERED_BY = {"manual": "groups", "phases": "phases", "inferred": "layers by time"}


def lost_label(report: SessionReport, lost: Sequence[Agent]) -> Label:
    """The provenance of the count of agents that never reported back.

    A count of none rests on the absence of such records, so it is inferred too.
    """
    stated = lost and all(report.status_label(agent.id).provenance in ("observed", "mock") for agent in lost)
    if stated:
        return Label(recorded(report.trace.sample))
    return Label("inferred", "no result on record")


def active_label(report: SessionReport) -> Label:
    """The provenance of the active time, which is inferred once a stall is left out of it."""
    if any(activity.stalled for activity in report.activities.values()) and not report.trace.sample:
        return Label("inferred", "stalls left out")
    return Label(recorded(report.trace.sample))


def layers_label(report: SessionReport, run: RunReport) -> Label:
    """The provenance of a run's layers, with what they were made from."""
    provenance = TOPOLOGY_PROVENANCE[run.topology]
    if provenance == "observed":
        provenance = recorded(report.trace.sample)
    return Label(provenance, _LAYERED_BY[run.topology])
