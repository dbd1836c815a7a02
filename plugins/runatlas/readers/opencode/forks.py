"""Finds a fork's origin where no record names it, as in 1.x.

A fork copies messages under new ids, so the store cannot match them. Their times and tokens are kept, but those are
no key for a response: two sessions that were started together may have the same.
"""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from runatlas.model.values import epoch_ms
from runatlas.readers.opencode.records import Header, History, Message

Writers = Callable[[int], Iterable[tuple[str, Message]]]
"""For a time, each message that some session wrote then and did not copy, with that session's id."""


def is_copy(message: Message, header: Header) -> bool:
    """Whether a message is older than the session that holds it."""
    t_ms = epoch_ms(message.time.created)
    if t_ms is None:
        return False
    # A whole second may have been rounded down.
    latest_ms = t_ms + 999 if t_ms % 1000 == 0 else t_ms
    return latest_ms < (epoch_ms(header.time.created) or 0)


def with_origin(history: History, writers: Writers) -> History:
    """The origin is the session that wrote the last of the copies."""
    header = history.header
    copies = [message for message in history.messages if is_copy(message, header) and message.kind]
    if header.forked_from or not copies:
        return history
    last = copies[-1]
    for session_id, message in writers(epoch_ms(last.time.created) or 0):
        if _likeness(message) == _likeness(last):
            return history._replace(inferred_origin=session_id)
    return history


def _likeness(message: Message) -> object:
    # An upgrade to 2.x drops the total.
    return message.kind, message.tokens and replace(message.tokens, total=None)
