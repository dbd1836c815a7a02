"""Finds where a file's own records begin, and the running totals that it inherits."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from runatlas.model.files import SourceFile
from runatlas.readers.codex.headers import Header
from runatlas.readers.codex.records import Line, Tokens, peek

# Such ids sort by the time at which they were made.
_UUID7 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}")

Rollouts = Mapping[str, tuple[SourceFile, Header]]
"""By rollout id."""


class Copies(NamedTuple):
    """The history with which a fork's file opens. Its times were stamped anew, so they tell nothing."""

    records: int = 0
    is_certain: bool = True
    """False where no turn ids tell the copies from the rest."""


def find_copies(file: SourceFile, header: Header, rollouts: Rollouts) -> Copies:
    """A turn that began before the thread did is a copy. Without such ids, totals that the source has too are."""
    if not header.forked_from or header.base:
        return Copies()
    has_copied_turn = False
    first_own = None
    records = 0
    totals: list[tuple[int, Tokens]] = []
    for line in peek(file):
        turn_id = line.body.turn_id or ""
        if line.body.type == "task_started" and _UUID7.fullmatch(turn_id) and _UUID7.fullmatch(header.thread_id):
            if turn_id > header.thread_id:
                first_own = records
                break
            has_copied_turn = True
        records += 1
        if total := totals_in(line):
            totals.append((records, total))
    if has_copied_turn:
        return Copies(records)
    if header.forked_from not in rollouts or not totals:
        return Copies(first_own or 0, is_certain=not totals)
    in_source = {totals_in(line) for line in peek(rollouts[header.forked_from][0])}
    copied = max((position for position, total in totals if total in in_source), default=0)
    if first_own and copied == totals[-1][0]:
        copied = first_own
    return Copies(copied, is_certain=False)


def inherited_totals(file: SourceFile, header: Header, rollouts: Rollouts) -> Tokens | None:
    """The totals at which a file that continues another starts, since its first count may only repeat them."""
    if header.base is None:
        return None
    first = next((line for line in peek(file) if line.type == "token_usage_record" or totals_in(line)), None)
    if first is None or first.type == "token_usage_record":
        return None
    visited = set()
    base = header.base
    while base.thread_id and base.thread_id in rollouts and base.thread_id not in visited:
        visited.add(base.thread_id)
        source, source_header = rollouts[base.thread_id]
        totals, is_whole = _last_totals(source, base.end_ordinal_exclusive or 0)
        if not is_whole:
            return None
        if totals:
            return totals
        if source_header.base is None:
            return Tokens()
        base = source_header.base
    return None


def totals_in(line: Line) -> Tokens | None:
    """The running totals that a record states, in a form that compares equal across releases."""
    info = line.body.info
    if info is None or info.total_token_usage is None:
        return None
    total = info.total_token_usage
    return Tokens(
        total.input_tokens or 0,
        total.cached_input_tokens or 0,
        total.cache_write_input_tokens or 0,
        total.output_tokens or 0,
    )


def _last_totals(file: SourceFile, end_ordinal: int) -> tuple[Tokens | None, bool]:
    """The last totals before an ordinal, and whether the file reaches that far."""
    last = None
    for line in peek(file):
        ordinal = line.ordinal or 0
        if ordinal < end_ordinal:
            last = totals_in(line) or last
        if ordinal >= end_ordinal - 1:
            return last, True
    return last, False
