"""Finds the records that are one thing in two readings, and makes one record of each pair."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Generic, TypeVar

from msgspec.structs import replace

from runatlas.model import Entry, Record, Span, Todo

R = TypeVar("R", bound=Record)
E = TypeVar("E", bound=Entry)
Lasting = TypeVar("Lasting", Span, Todo)


def always(record: Record) -> bool:
    """The test that every record passes."""
    return True


class Pairing(Generic[R]):
    """Pairs the records of an old and a new reading in rounds, each of which takes linear time."""

    def __init__(self, old: Sequence[R], new: Sequence[R]) -> None:
        self._old = old
        self._new = new
        # All three are by a record's place in its reading.
        self._single_old = dict(enumerate(old))
        self._single_new = dict(enumerate(new))
        self._twin_of_old: dict[int, int] = {}

    def match(
        self,
        key: Callable[[R], Hashable],
        if_old: Callable[[R], bool] = always,
        if_new: Callable[[R], bool] = always,
    ) -> None:
        """Pairs single records that have one key and pass their side's test. Several with one key pair in order."""
        if not self._single_old or not self._single_new:
            return
        waiting: defaultdict[Hashable, list[int]] = defaultdict(list)
        for place, record in reversed(self._single_old.items()):
            if if_old(record):
                waiting[key(record)].append(place)
        for place, record in list(self._single_new.items()):
            candidates = waiting.get(key(record))
            if candidates and if_new(record):
                old_place = candidates.pop()
                self._twin_of_old[old_place] = place
                del self._single_old[old_place]
                del self._single_new[place]

    def only_old(self) -> list[R]:
        """The records that the new reading lacks."""
        return list(self._single_old.values())

    def pairs(self) -> Iterator[tuple[R, R]]:
        """Each old record that has a twin, with that twin."""
        for old_place, new_place in self._twin_of_old.items():
            yield self._old[old_place], self._new[new_place]

    def merged(self, combine: Callable[[R, R], R], new: Sequence[R] | None = None) -> tuple[R, ...]:
        """Every record once. `new` may give a changed copy of each of the new records, in their order."""
        latest = list(new or self._new)
        for old_place, new_place in self._twin_of_old.items():
            latest[new_place] = combine(self._old[old_place], latest[new_place])
        if not self._single_old:
            return tuple(latest)
        # The new reading has gaps, so only the old one knows the order.
        records = list(self._old)
        for old_place, new_place in self._twin_of_old.items():
            records[old_place] = latest[new_place]
        return (*records, *(latest[place] for place in self._single_new))


def filled(old: R, new: R) -> R:
    """`new`, with what it does not know taken from `old`."""
    if old == new:
        return new
    unknown = [field for field in new.__struct_fields__ if getattr(new, field) in (None, ())]
    return replace(new, **{field: getattr(old, field) for field in unknown})


def by_trust(old: Lasting, new: Lasting) -> tuple[Lasting, Lasting]:
    """The one that is believed less, then the one that is believed more: `new`, unless it was cut short."""
    if old.end_ms is not None and new.end_ms is None:
        return new, old
    return old, new


def union(old: Sequence[E], new: Sequence[E], combine: Callable[[E, E], E] = filled) -> tuple[E, ...]:
    """Every record of either reading, paired by the key of its layout."""
    if not old or not new:
        return tuple(old or new)
    pairing = Pairing(old, new)
    pairing.match(new[0].LAYOUT.key)
    return pairing.merged(combine)
