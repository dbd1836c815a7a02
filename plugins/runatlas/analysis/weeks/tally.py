"""Counts that add up across sessions, each with a few of the steps behind it."""

from heapq import nlargest
from typing import Literal

from msgspec import Struct, field

from runatlas.analysis.spend import Spend
from runatlas.model import MAIN, Record

MOST_STEPS = 10
Subject = Literal["miss", "failure", "rejection", "stall", "agent type", "workflow"]


class Step(Record, frozen=True, array_like=True):
    """Where and when something happened: a call, else a turn, else a run, else an agent."""

    session_id: str
    epoch_ms: int
    agent_id: str = MAIN
    call: str | None = None
    turn: int | None = None
    run_id: str | None = None
    usd: float | None = None
    ms: int | None = None
    """How long it lasted."""
    name: str = ""
    """What it is called, such as a stalled call's tool or a commit's hash."""


class Tally(Struct, omit_defaults=True, array_like=True):
    """The things of one name: misses of one cause, failures of one tool, agents of one type."""

    subject: Subject
    name: str
    count: int = 0
    out_of: int = 0
    """For failures and rejections, all of the tool's calls. For agents and runs, the agents that owed a result."""
    steps: list[Step] = []
    """The dearest, else the longest, else the latest. There are `MOST_STEPS` at most, once it is trimmed."""
    ms: int = 0
    lost: int = 0
    """The agents that never reported back."""
    spend: Spend = field(default_factory=Spend)
    observed: int = 0
    """The misses whose cause is the harness's own word."""

    def add(self, other: "Tally") -> None:
        """Add another tally, in place."""
        self.count += other.count
        self.out_of += other.out_of
        self.ms += other.ms
        self.lost += other.lost
        self.observed += other.observed
        self.spend.add(other.spend)
        if other.steps:
            self.steps += other.steps
            self.trim()

    def trim(self) -> None:
        """Keep only the steps that matter most, in that order."""
        self.steps = nlargest(MOST_STEPS, self.steps, key=weight)


def weight(step: Step) -> tuple[float, int, int]:
    """Orders steps by money, then by duration, then by time."""
    return step.usd or 0, step.ms or 0, step.epoch_ms
