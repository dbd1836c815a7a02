"""Copies of a trace in order, with its clock moved, or with agents renamed or records left out."""

from collections.abc import Collection, Mapping
from typing import Any, TypeVar

from msgspec.structs import replace

from runatlas.model import COLLECTIONS, Entry, Trace

T = TypeVar("T", bound=Trace)


def in_order(trace: T) -> T:
    """By time, so that the order is the same however it was read or merged, and what is new comes last."""
    changes = {}
    for name, layout in COLLECTIONS.items():
        if layout.order:
            changes[name] = tuple(sorted(getattr(trace, name), key=layout.order))
    return replace(trace, **changes)


def starting_at(trace: Trace, start_epoch_ms: int | None) -> Trace:
    """The same events, counted from another start."""
    if trace.start_epoch_ms is None or start_epoch_ms is None or trace.start_epoch_ms == start_epoch_ms:
        return trace
    shift_ms = trace.start_epoch_ms - start_epoch_ms
    changes = {}
    for name, layout in COLLECTIONS.items():
        changes[name] = tuple(_moved(record, layout.times, shift_ms) for record in getattr(trace, name))
    return replace(trace, start_epoch_ms=start_epoch_ms, **changes)


def with_agent_ids(trace: Trace, ids: Mapping[str, str]) -> Trace:
    """The same events, with each agent that `ids` names under its new id."""
    if all(old == new for old, new in ids.items()):
        return trace
    changes = {}
    for name, layout in COLLECTIONS.items():
        fields = layout.owners + layout.mentions
        changes[name] = tuple(_renamed(record, fields, ids) for record in getattr(trace, name))
    return replace(trace, **changes)


def without_agents(trace: Trace, gone: Collection[str]) -> Trace:
    """Leaves out these agents and all that they own."""
    if not gone:
        return trace
    changes = {}
    for name, layout in COLLECTIONS.items():
        records = getattr(trace, name)
        for owner in layout.owners:
            records = [record for record in records if getattr(record, owner) not in gone]
        changes[name] = tuple(records)
    return replace(trace, **changes)


def without_records_before(trace: Trace, start_ms: int, spare: Collection[str]) -> Trace:
    """Leaves out what is known to begin before a time, in every collection but those that `spare` names."""
    changes = {}
    for name, layout in COLLECTIONS.items():
        if layout.times and name not in spare:
            records = getattr(trace, name)
            changes[name] = tuple(record for record in records if not _begins_before(record, start_ms))
    return replace(trace, **changes)


def _moved(record: Entry, fields: tuple[str, ...], shift_ms: int) -> Entry:
    changes: dict[str, Any] = {}
    for field in fields:
        t_ms = getattr(record, field)
        if t_ms is not None:
            changes[field] = t_ms + shift_ms
    return replace(record, **changes)


def _renamed(record: Entry, fields: tuple[str, ...], ids: Mapping[str, str]) -> Entry:
    changes: dict[str, Any] = {}
    for field in fields:
        agent_id = getattr(record, field)
        if agent_id in ids:
            changes[field] = ids[agent_id]
    return replace(record, **changes)


def _begins_before(record: Entry, start_ms: int) -> bool:
    t_ms = getattr(record, record.LAYOUT.times[0])
    return t_ms is not None and t_ms < start_ms
