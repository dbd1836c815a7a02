"""Makes one event of a message that both ends recorded."""

from collections import defaultdict, deque
from collections.abc import Container, Sequence

from runatlas.model import Edge
from runatlas.readers.omp.peers import Acceptance, Letter, tagged_outcome


def merge_messages(
    sent: Sequence[Letter], received: Sequence[Letter], with_transcript: Container[str]
) -> tuple[list[Edge], list[Acceptance]]:
    """The messages, and the replies that the harness sent for a woken agent. Those are returns, not messages."""
    # The sender's side has no message id, so the ends are paired by who and what, in order.
    times: dict[int, int] = {}
    unpaired = _pair(sent, received, times, by_body=True)
    unsent = _pair(sent, [letter for letter in unpaired if letter.steering], times, by_body=False)
    unsent += [letter for letter in unpaired if not letter.steering]

    edges = [_edge(letter, times.get(index, letter.t_ms)) for index, letter in enumerate(sent)]
    automatic: list[Acceptance] = []
    for letter in unsent:
        outcome = tagged_outcome(letter.body)
        if letter.relayed or (letter.is_reply and (outcome or letter.sender in with_transcript)):
            automatic.append(Acceptance(letter.sender, letter.receiver, letter.t_ms, outcome, "message", letter.body))
        else:
            edges.append(_edge(letter, letter.t_ms))
    return edges, automatic


def _pair(sent: Sequence[Letter], received: Sequence[Letter], times: dict[int, int], by_body: bool) -> list[Letter]:
    """Notes in `times` when each paired send left, which its recipient knows best. Returns what found no send."""

    def key(letter: Letter) -> tuple[str, str, str | None]:
        return letter.sender, letter.receiver, letter.body if by_body else None

    waiting: defaultdict[tuple[str, str, str | None], deque[int]] = defaultdict(deque)
    for index, letter in enumerate(sent):
        if index not in times:
            waiting[key(letter)].append(index)
    unpaired = []
    for letter in received:
        if sends := waiting[key(letter)]:
            index = sends.popleft()
            times[index] = min(letter.t_ms, sent[index].t_ms)
        else:
            unpaired.append(letter)
    return unpaired


def _edge(letter: Letter, t_ms: int) -> Edge:
    return Edge("message", letter.sender, letter.receiver, "message", t_ms, letter.body)
