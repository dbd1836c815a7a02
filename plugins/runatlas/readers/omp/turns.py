"""No record marks a turn, so turns are followed from what wakes an agent to the reply that stops or yields."""

from dataclasses import dataclass, field

from runatlas.model import Evidence, Outcome, Record, Trigger

# A retry or a reminder carries a turn on without waking anyone. After longer than this, the agent was idle.
_CARRY_ON_MS = 120_000


class Ending(Record, frozen=True):
    """How a turn ended, in the agent's own file."""

    t_ms: int
    outcome: Outcome | None
    source: Evidence
    text: str | None = None


@dataclass
class Stint:
    """A turn that is still being read."""

    trigger: Trigger
    start_ms: int
    last_ms: int
    prompt: str | None = None
    replied: bool = False
    closed: bool = False
    ending: Ending | None = None
    advice: list[str] = field(default_factory=list)


class Turns:
    def __init__(self, first_trigger: Trigger) -> None:
        self.stints: list[Stint] = []
        self._waiting: Trigger | None = first_trigger

    @property
    def current(self) -> Stint | None:
        return self.stints[-1] if self.stints and not self.stints[-1].closed else None

    def begin(self, trigger: Trigger, t_ms: int, prompt: str | None = None) -> Stint:
        self.close()
        start_ms = max(t_ms, self.stints[-1].last_ms) if self.stints else t_ms
        self.stints.append(Stint(trigger, start_ms, start_ms, prompt))
        self._waiting = None
        return self.stints[-1]

    def wake(self, trigger: Trigger, t_ms: int) -> None:
        """A delivery wakes an idle agent. One made while it was busy starts a turn only if a reply follows."""
        if self.current:
            return
        if self.stints and t_ms < self.stints[-1].last_ms:
            self.expect(trigger)
        else:
            self.begin(trigger, t_ms)

    def expect(self, trigger: Trigger) -> None:
        if not self.current:
            self._waiting = self._waiting or trigger

    def unwake(self) -> None:
        """The harness answered for the agent, which slept on."""
        if (stint := self.current) and stint.trigger == "message" and not stint.replied:
            self.stints.pop()

    def reply(self, began_ms: int, t_ms: int, calls_tools: bool) -> bool:
        """Whether the reply belongs to a turn. The harness cuts an agent off after its yield, which says nothing."""
        stint = self.current
        if stint is None:
            last = self.stints[-1] if self.stints and not self._waiting else None
            yielded = bool(last and last.ending and last.ending.source == "yield")
            if yielded and not calls_tools:
                return False
            if last and not yielded and began_ms - last.last_ms <= _CARRY_ON_MS:
                stint, last.closed, last.ending = last, False, None
            else:
                stint = self.begin(self._waiting or "message", began_ms)
        stint.replied = True
        self.touch(t_ms)
        return True

    def touch(self, t_ms: int) -> None:
        if stint := self.current:
            stint.last_ms = max(stint.last_ms, t_ms)

    def close(self, ending: Ending | None = None) -> None:
        if stint := self.current:
            stint.closed, stint.ending = True, ending
