"""What all records have in common."""

from collections.abc import Callable, Hashable
from typing import Any, ClassVar, NamedTuple

from msgspec import Struct


class Record(Struct, frozen=True, omit_defaults=True, gc=False):
    """A typed value that never changes."""


class Layout(NamedTuple):
    """What code that treats all of a trace's collections alike must know about one kind of record."""

    key: Callable[[Any], Hashable]
    """Gives the same value for one thing in two readings of a session."""
    owners: tuple[str, ...] = ()
    """The fields that name an agent without which the record means nothing."""
    mentions: tuple[str, ...] = ()
    """Any other fields that name an agent."""
    times: tuple[str, ...] = ()
    """The fields that count from the session's start. The first says when the record begins."""
    order: Callable[[Any], Any] | None = None
    """The key to sort by, or None to keep the order in which they were read."""


class Entry(Record, frozen=True):
    """A record of which a trace holds a collection. Merging, rewriting and checking all follow its layout."""

    LAYOUT: ClassVar[Layout]
