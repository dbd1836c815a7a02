"""Writes trace files. Exporting is the act of publishing."""

from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from runatlas.atomic import write_whole
from runatlas.formats.trace_file import encode_trace, read_trace_file
from runatlas.model import LEVELS, GatedTrace
from runatlas.model.merge import merge
from runatlas.privacy.gate import gate

Change = Literal["wrote", "updated", "lowered", "unchanged"]


def export_trace(trace: GatedTrace, folder: Path, redact: tuple[str, ...]) -> tuple[Path, Change]:
    """A file that is there loses no agent, but it does lose text above the level that is asked for now."""
    path = folder / f"{trace.id}.json"
    before = path.read_bytes() if path.exists() else None
    change: Change = "wrote"
    if before is not None:
        exported = read_trace_file(path)
        is_lower = LEVELS.index(trace.level or "full") < LEVELS.index(exported.level or "full")
        change = "lowered" if is_lower else "updated"
        # Its host is where it was first exported, so that exporting on a second machine changes nothing.
        merged = replace(merge(exported, trace), host_id=exported.host_id, instance=exported.instance)
        trace = gate(merged, trace.level or "structure", redact)
    data = encode_trace(trace)
    if data == before:
        return path, "unchanged"
    write_whole(path, data)
    return path, change
