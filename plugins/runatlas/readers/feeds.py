"""Who fed whom is in no journal. It is inferred where a prompt quotes a distinctive part of an earlier result."""

import re
from collections.abc import Sequence
from typing import NamedTuple

QUOTE_WORDS = 6
_QUOTE_CHARS = 28
_RESULT_CHARS = 20_000
_WORD = re.compile(r"\w+")
_ESCAPED_SPACE = re.compile(r"\\[nrt]")


class Exchange(NamedTuple):
    agent_id: str
    start_ms: int
    end_ms: int
    prompt: str
    result: str


def find_feeds(exchanges: Sequence[Exchange]) -> list[tuple[str, str]]:
    """Pairs of feeder and fed, in time linear in the text.

    A phrase is distinctive if just one agent wrote it, and no prompt held it before that agent had finished.
    """
    authors: dict[int, Exchange | None] = {}
    for exchange in exchanges:
        if written := _phrases(exchange.result[:_RESULT_CHARS]):
            for phrase in written - _phrases(exchange.prompt):
                authors[phrase] = None if phrase in authors else exchange
    if not authors:
        return []
    feeds: list[tuple[str, str]] = []
    for exchange in sorted(exchanges, key=lambda exchange: exchange.start_ms):
        feeders = set()
        for phrase in authors.keys() & _phrases(exchange.prompt):
            author = authors[phrase]
            if author and author.end_ms <= exchange.start_ms:
                feeders.add(author.agent_id)
            else:
                authors[phrase] = None
        feeds += [(feeder, exchange.agent_id) for feeder in sorted(feeders)]
    return feeds


def _phrases(text: str) -> set[int]:
    words = _WORD.findall(_ESCAPED_SPACE.sub(" ", text).lower())
    windows = map(" ".join, zip(*(words[offset:] for offset in range(QUOTE_WORDS)), strict=False))
    return {hash(window) for window in windows if len(window) >= _QUOTE_CHARS}
