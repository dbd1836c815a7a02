"""What cache misses cost across sessions, by cause."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from runatlas.analysis.diagnoses import CacheMiss
from runatlas.analysis.summary import SessionSummary
from runatlas.analysis.wording import dollars


class SessionMiss(NamedTuple):
    """A miss and the session that had it."""

    session: SessionSummary
    miss: CacheMiss


class Misses(NamedTuple):
    """Some misses, dearest first."""

    found: list[SessionMiss]

    @property
    def tokens(self) -> int:
        """The tokens that were paid for again."""
        return sum(miss.tokens for _, miss in self.found)

    @property
    def usd(self) -> float | None:
        """What those with a price cost, or None if none has one."""
        known = [miss.cost_usd for _, miss in self.found if miss.cost_usd is not None]
        return sum(known) if known else None

    @property
    def cost(self) -> str:
        """The cost in words, marked as a lower bound if some miss has no price."""
        if self.usd is None:
            return "unpriced"
        if any(miss.cost_usd is None for _, miss in self.found):
            return f"≥{dollars(self.usd)}"
        return dollars(self.usd)

    def by_cause(self) -> list["Misses"]:
        """The misses of each cause and label, dearest first."""
        groups: dict[object, list[SessionMiss]] = defaultdict(list)
        for one in self.found:
            groups[one.miss.cause, one.miss.label].append(one)
        return sorted(map(Misses, groups.values()), key=lambda group: -(group.usd or 0))


def misses_of(summaries: Sequence[SessionSummary]) -> Misses:
    """All the misses of these sessions."""
    found = [SessionMiss(summary, miss) for summary in summaries for miss in summary.cache_misses]
    return Misses(sorted(found, key=lambda one: -(one.miss.cost_usd or 0)))
