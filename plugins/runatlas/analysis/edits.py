"""Each change that a session made to a file, with the agent, turn and step that made it."""

from runatlas.analysis.session import SessionReport
from runatlas.model import Record


class Edit(Record, frozen=True, array_like=True):
    """One call's change to one file. A read, and an edit that failed or was rejected, is none."""

    path: str | None
    """Relative to the repo, unless `outside`. None where the privacy level hides it."""
    agent_id: str
    turn: int
    """From 1, among its agent's turns."""
    step_id: str | None
    t_ms: int
    """When the call began, from the session's start."""
    lines_added: int | None
    lines_removed: int | None
    outside: bool
    """The file is not known to lie inside the session's repo."""


def edits_of(report: SessionReport) -> tuple[Edit, ...]:
    """The edits of all of a session's agents, in order of time."""
    edits = []
    for span in report.trace.spans:
        for change in span.changes:
            turn = report.outline.turn_at(span.agent_id, span.start_ms)
            edit = Edit(
                path=change.path,
                agent_id=span.agent_id,
                turn=turn.number if turn else 1,
                step_id=span.id,
                t_ms=span.start_ms,
                lines_added=change.lines_added,
                lines_removed=change.lines_removed,
                outside=change.outside,
            )
            edits.append(edit)
    return tuple(sorted(edits, key=lambda edit: edit.t_ms))
