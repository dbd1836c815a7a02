"""No record marks a turn. These rules say when what reaches an agent starts one."""

from runatlas.model import Trigger
from runatlas.readers.builder.log import AgentLog
from runatlas.readers.events import Responded, TurnEnded, TurnExpected, TurnStarted, TurnWithdrawn

# A retry or a reminder carries a turn on without waking anyone. After longer than this, the agent was idle.
_CARRY_ON_MS = 120_000


def start_turn(log: AgentLog, trigger: Trigger, t_ms: int, prompt: str | None = None) -> None:
    """An injected message keeps the time at which it was made, but no turn starts inside the one before."""
    log.add(TurnStarted(max(t_ms, _latest_ms(log)), trigger, prompt))


def wake(log: AgentLog, trigger: Trigger, t_ms: int) -> None:
    """A delivery wakes an idle agent. One made while it was busy starts a turn only if a reply follows."""
    if log.turns.current:
        return
    if t_ms < _latest_ms(log):
        expect_turn(log, trigger)
    else:
        start_turn(log, trigger, t_ms)


def expect_turn(log: AgentLog, trigger: Trigger) -> None:
    """Names the cause of an idle agent's next reply. The first cause holds."""
    turns = log.turns
    if turns.all and not turns.current and not turns.expected:
        log.add(TurnExpected(None, trigger))


def sleep_on(log: AgentLog) -> None:
    """The harness answered a message for the agent, which never woke."""
    turn = log.turns.current
    if turn and turn.trigger == "message":
        log.add(TurnWithdrawn())


def respond(log: AgentLog, began_ms: int, t_ms: int, calls_tools: bool) -> bool:
    """Whether the reply belongs to a turn. The harness cuts an agent off after its yield, which says nothing."""
    turns = log.turns
    has_yielded = turns.ending is not None and turns.ending.source == "yield"
    if has_yielded and not turns.expected and not calls_tools:
        return False
    latest_ms = _latest_ms(log)
    resumes = not has_yielded and began_ms - latest_ms <= _CARRY_ON_MS
    log.add(Responded(max(t_ms, latest_ms), max(began_ms, latest_ms), resumes))
    return True


def end_turn(log: AgentLog, ending: TurnEnded) -> None:
    """A turn that has ended keeps the ending that it has."""
    if log.turns.current:
        log.add(ending)


def _latest_ms(log: AgentLog) -> int:
    turns = log.turns.all
    return turns[-1].end_ms if turns else 0
