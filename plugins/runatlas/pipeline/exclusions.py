"""Finds the sessions to which `exclude` could not be applied, because their trace files hide a branch."""

import re
from collections.abc import Iterator

from runatlas.analysis.wording import plural
from runatlas.model import Trace
from runatlas.model.branches import HIDDEN_NAME
from runatlas.pipeline.sessions import Sessions
from runatlas.privacy.scrub import MARKER
from runatlas.store.database import open_store
from runatlas.store.queries import decode_trace, load_readings

_START_OF_AN_ID = re.compile(r"[0-9a-f][0-9a-f-]{7,}")
_NAMED = 5


def unchecked_exclusions(sessions: Sessions) -> Iterator[str]:
    """A line for each reason why sessions that are published may have been on an excluded branch."""
    patterns = sessions.settings.options.exclude
    if all(_START_OF_AN_ID.fullmatch(pattern) for pattern in patterns):
        return
    by_reason: dict[str, list[str]] = {}
    with open_store(sessions.settings.store) as db:
        for session in sessions.with_pages.values():
            if "transcripts" in session.origins:
                continue
            reason = _why_hidden(decode_trace(load_readings(db, session.id)["trace files"]))
            if reason:
                by_reason.setdefault(reason, []).append(session.id)
    for reason, ids in by_reason.items():
        named = ", ".join(ids[:_NAMED]) + (", …" if len(ids) > _NAMED else "")
        yield (
            f"`exclude` could not check the branches of {plural(len(ids), 'session')} ({named}): {reason}. "
            "To leave one out, exclude its id or delete its trace file."
        )


def _why_hidden(trace: Trace) -> str | None:
    if trace.level == "structure":
        return "a trace file at structure names no branch"
    if any(MARKER.search(name) or HIDDEN_NAME in name for name in (trace.branch or "", *trace.earlier_branches)):
        return "part of a branch's name was scrubbed"
    # Steps and earlier branches came with format 2.
    if not trace.remarks and not any(span.id for span in trace.spans):
        return "a trace file of format 1 names only the last branch"
    return None
