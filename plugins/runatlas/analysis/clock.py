"""A time axis on which long idle gaps are cut short."""

from bisect import bisect_right
from collections.abc import Iterable

Interval = tuple[int, int]

_SHORTEST_CUT_MS = 30_000
_CUT_SHARE = 0.03
_ALL_CUTS_SHARE = 0.35


def union(intervals: Iterable[Interval]) -> list[Interval]:
    """Merge intervals that touch or overlap, and put them in order."""
    merged: list[Interval] = []
    for start, end in sorted(intervals):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged


def gaps(merged: list[Interval], start: int, end: int) -> list[Interval]:
    """What a union leaves free between `start` and `end`."""
    free: list[Interval] = []
    for busy_start, busy_end in [*merged, (end, end)]:
        if min(busy_start, end) > start:
            free.append((start, min(busy_start, end)))
        start = max(start, busy_end)
    return free


class Clock:
    """Maps real time to shown time, in which each of `cuts` lasts only `cap_ms`."""

    def __init__(self, start_ms: int, end_ms: int, cuts: Iterable[Interval] = (), cap_ms: float = 0) -> None:
        self.start_ms, self.end_ms = start_ms, max(end_ms, start_ms + 1)
        self.cuts = tuple(cuts)
        self._real: list[float] = [start_ms]
        self._shown: list[float] = [0]
        for cut_start, cut_end in self.cuts:
            self._shown.append(self._shown[-1] + cut_start - self._real[-1])
            self._shown.append(self._shown[-1] + cap_ms)
            self._real += [cut_start, cut_end]
        self._shown.append(self._shown[-1] + self.end_ms - self._real[-1])
        self._real.append(self.end_ms)

    @classmethod
    def cutting(cls, busy: Iterable[Interval], start_ms: int, end_ms: int) -> "Clock":
        """Cuts each gap between the busy intervals that is long in itself and beside the busy time."""
        idle = gaps(union(busy), start_ms, end_ms)
        busy_ms = max(end_ms - start_ms - sum(end - start for start, end in idle), 1000)
        cuts = [(start, end) for start, end in idle if end - start > max(_SHORTEST_CUT_MS, busy_ms * 0.1)]
        kept_ms = max(end_ms - start_ms - sum(end - start for start, end in cuts), 1000)
        cap_ms = min(kept_ms * min(_CUT_SHARE, _ALL_CUTS_SHARE / max(len(cuts), 1)), _SHORTEST_CUT_MS * 100)
        return cls(start_ms, end_ms, [cut for cut in cuts if cut[1] - cut[0] > cap_ms], cap_ms)

    def percent(self, t_ms: float) -> float:
        """Where a moment lies on the axis, from 0 to 100."""
        real, shown = self._real, self._shown
        if t_ms >= self.end_ms:
            return 100
        if t_ms <= self.start_ms:
            return 0
        index = bisect_right(real, t_ms) - 1
        share = (t_ms - real[index]) / (real[index + 1] - real[index])
        return 100 * (shown[index] + share * (shown[index + 1] - shown[index])) / shown[-1]

    def moment(self, percent: float) -> float:
        """The inverse of `percent`."""
        real, shown = self._real, self._shown
        if percent >= 100:
            return self.end_ms
        position = percent / 100 * shown[-1]
        index = bisect_right(shown, position) - 1
        share = (position - shown[index]) / (shown[index + 1] - shown[index])
        return real[index] + share * (real[index + 1] - real[index])
