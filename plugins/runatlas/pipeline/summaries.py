"""The sessions' summaries alone, for a command that draws no page."""

from collections.abc import Iterator

import msgspec

from runatlas.analysis.summary import SessionSummary, summarise
from runatlas.code_digest import cache_key
from runatlas.pipeline.sessions import Sessions
from runatlas.store.cache import open_cache


def load_summaries(sessions: Sessions) -> list[SessionSummary]:
    """Oldest first. Only a session that has changed since the last call is loaded."""
    summaries = list(_summaries(sessions))
    return sorted(summaries, key=lambda summary: (summary.start_epoch_ms or 0, summary.id))


def _summaries(sessions: Sessions) -> Iterator[SessionSummary]:
    common = sessions.view.key()
    missing = {}
    with open_cache(sessions.settings.store) as cache:
        for session in sessions.stored:
            # A build discards every slot that ends like this once its session is gone.
            slot = f"{sessions.view.level}/summary/session/{session.id}"
            key = cache_key(common, session, sessions.is_live(session), sessions.spellings.get(session.id))
            cached = cache.get(slot, key, SessionSummary)
            if cached:
                yield cached
            else:
                missing[slot, key] = session
        for (slot, key), report in zip(missing, sessions.reports(list(missing.values())), strict=True):
            summary = summarise(report)
            cache.put(slot, key, msgspec.msgpack.encode(summary))
            yield summary
