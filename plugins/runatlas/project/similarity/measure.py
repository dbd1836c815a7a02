"""What a similarity method offers, and the scale that all of them are brought to."""

import sqlite3
from collections.abc import Sequence
from typing import Protocol

from runatlas.model import Record

MATCH = 0.55
"""Where each method's own threshold for "the same thing" lands on the common scale."""


class Pool(Record, frozen=True):
    """The documents that a search looks through."""

    known_ms: int
    besides: str = ""
    live_type: str | None = None

    def sql(self) -> tuple[str, tuple[str | int, ...]]:
        """The condition that selects the pool's documents, and its values."""
        if self.live_type:
            return "since_ms <= ? AND object != ? AND live AND type = ?", (self.known_ms, self.besides, self.live_type)
        return "since_ms <= ? AND object != ?", (self.known_ms, self.besides)


class Measure(Protocol):
    """A way to score how near two texts are."""

    name: str
    threshold: float
    """The raw score that best tells duplicates from new things on the tuning half of the precedent benchmark."""

    def nearest(self, db: sqlite3.Connection, text: str, pool: Pool, limit: int) -> list[tuple[str, float]]:
        """The pool's objects nearest to a text, with their raw scores."""

    def likeness(self, db: sqlite3.Connection, text: str, phrases: Sequence[str]) -> float:
        """The raw score of the phrase that is nearest to a text."""


def scaled(raw: float, threshold: float) -> float:
    """Two straight lines that take 0 to 0, `threshold` to `MATCH` and 1 to 1."""
    score = MATCH * raw / threshold
    if raw >= threshold:
        score = MATCH + (1 - MATCH) * (raw - threshold) / (1 - threshold)
    return round(min(1.0, max(0.0, score)), 3)
