"""An agent's status: its stored outcome or, without one, what the clock says at build time."""

from typing import Literal, NamedTuple

from runatlas.model import Agent, Evidence, Provenance, provenance_of

Status = Literal["done", "failed", "stopped", "running", "no_result", "unknown"]


class Label(NamedTuple):
    """How a fact is known, with the name of the rule or the evidence."""

    provenance: Provenance
    rule: str | None = None


def is_live(end_epoch_ms: int | None, now_ms: int, watchdog_minutes: float) -> bool:
    """Whether a session's last record is so recent that it may still be running.

    A record from a clock that is a little ahead is recent. One dated further in the future shows nothing.
    """
    return end_epoch_ms is not None and abs(now_ms - end_epoch_ms) < watchdog_minutes * 60_000


def status_of(agent: Agent, live: bool) -> Status:
    """An agent's status. One with no outcome is `running` for as long as its session is live."""
    if agent.outcome:
        return agent.outcome
    if live:
        return "running"
    if agent.run_id:
        return "no_result"
    return "unknown"


def status_label(agent: Agent, status: Status, sample: bool) -> Label:
    """The provenance of an agent's status."""
    if status == "running" and not sample:
        return Label("inferred", "recent record")
    if status == "no_result" and not sample:
        return Label("inferred", "watchdog")
    if status == "unknown":
        return Label("unknown")
    return label_of(agent.outcome_source, sample)


def label_of(evidence: Evidence | None, sample: bool) -> Label:
    """The label that a piece of evidence earns.

    Nothing in a sample was observed.
    """
    if sample:
        return Label("mock", evidence)
    return Label(provenance_of(evidence), evidence)


def recorded(sample: bool) -> Provenance:
    """The provenance of a fact that a record states: `observed`, or `mock` in a sample."""
    return "mock" if sample else "observed"
