"""The records of a scene: a made-up story that someone wrote to explain how work moves between agents."""

from typing import Literal

from runatlas.model import Record

Role = Literal["main", "task", "advisor", "operator"]
EventKind = Literal[
    "seat.start",
    "agent.spawn",
    "agent.start",
    "hub.message",
    "agent.block",
    "agent.unblock",
    "agent.result",
    "advisor.span",
    "signal",
    "receipt.readback",
]


class SceneAgent(Record, frozen=True):
    id: str
    label: str
    role: Role
    seat: str
    """A path such as `operator/main`. Its first part names the seat."""
    lane: float
    parent: str | None = None
    """Who owns it. That places it in a picture, and is no spawn."""


class Event(Record, frozen=True, rename="camel"):
    id: str
    t: int
    kind: EventKind
    actor: str
    label: str
    target: str | None = None
    detail: str | None = None
    duration_ms: int | None = None
    final: bool = False
    wait: bool = False


class Scene(Record, frozen=True, rename="camel"):
    id: str
    title: str
    summary: str
    mock: Literal[True]
    duration_ms: int
    agents: tuple[SceneAgent, ...]
    events: tuple[Event, ...]
