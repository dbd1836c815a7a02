"""Makes one event of a message that both ends recorded."""

from collections import defaultdict, deque
from collections.abc import Container, Sequence

from runatlas.model import Edge
from runatlas.readers.omp.peers import Message, ReceivedResult, tagged_outcome


def merge_messages(
    sent: Sequence[Message], received: Sequence[Message], with_transcript: Container[str]
) -> tuple[list[Edge], list[ReceivedResult]]:
    """The messages, and the replies that the harness sent for a woken agent. Those are returns, not messages."""
    # The sender's side has no message id, so the ends are paired by who and what, in order.
    times: dict[int, int] = {}
    unpaired = _pair(sent, received, times, by_body=True)
    unsent = _pair(sent, [message for message in unpaired if message.steering], times, by_body=False)
    unsent += [message for message in unpaired if not message.steering]

    edges = [_edge(message, times.get(index, message.t_ms)) for index, message in enumerate(sent)]
    automatic: list[ReceivedResult] = []
    for message in unsent:
        outcome = tagged_outcome(message.body)
        if message.relayed or (message.is_reply and (outcome or message.sender in with_transcript)):
            automatic.append(
                ReceivedResult(message.sender, message.receiver, message.t_ms, outcome, "message", message.body)
            )
        else:
            edges.append(_edge(message, message.t_ms))
    return edges, automatic


def _pair(sent: Sequence[Message], received: Sequence[Message], times: dict[int, int], by_body: bool) -> list[Message]:
    """Notes in `times` when each paired send left, which its recipient knows best. Returns what found no send."""

    def key(message: Message) -> tuple[str, str, str | None]:
        return message.sender, message.receiver, message.body if by_body else None

    waiting: defaultdict[tuple[str, str, str | None], deque[int]] = defaultdict(deque)
    for index, message in enumerate(sent):
        if index not in times:
            waiting[key(message)].append(index)
    unpaired = []
    for message in received:
        if sends := waiting[key(message)]:
            index = sends.popleft()
            times[index] = min(message.t_ms, sent[index].t_ms)
        else:
            unpaired.append(message)
    return unpaired


def _edge(message: Message, t_ms: int) -> Edge:
    return Edge("message", message.sender, message.receiver, "message", t_ms, message.body)
