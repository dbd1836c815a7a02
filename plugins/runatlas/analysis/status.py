"""An agent's status: its stored outcome or, without one, what the clock says at build time."""

from typing import Literal, NamedTuple

from runatlas.model import Agent, Evidence, Provenance, provenance_of

Status = Literal["done", "failed", "stopped", "running", "no_result", "unknown"]


class Label(NamedTuple):
    provenance: Provenance
    rule: str | None = None


def is_live(end_epoch_ms: int | None, now_ms: int, watchdog_minutes: float) -> bool:
    return end_epoch_ms is not None and now_ms - end_epoch_ms < watchdog_minutes * 60_000


def status_of(agent: Agent, live: bool) -> Status:
    if agent.outcome:
        return agent.outcome
    if live:
        return "running"
    return "no_result" if agent.run_id else "unknown"


def status_label(agent: Agent, status: Status, sample: bool) -> Label:
    if status in ("running", "no_result") and not sample:
        return Label("inferred", "recent record" if status == "running" else "watchdog")
    return Label("unknown") if status == "unknown" else label_of(agent.outcome_source, sample)


def label_of(evidence: Evidence | None, sample: bool) -> Label:
    """Nothing in a sample was observed."""
    return Label("mock" if sample else provenance_of(evidence), evidence)


def recorded(sample: bool) -> Provenance:
    return "mock" if sample else "observed"
