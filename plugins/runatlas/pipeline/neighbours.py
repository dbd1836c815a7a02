"""Finds copied history without a store, by reading the transcripts that lie beside one."""

from collections.abc import Iterator
from pathlib import Path

from runatlas.model import Trace
from runatlas.readers import discovery
from runatlas.readers.registry import READERS
from runatlas.store.copies import without_copies
from runatlas.store.payers import seniority_of


def without_copied_history(trace: Trace, transcript: Path) -> Trace:
    """A session's own work: what an older session in the folder of its transcript does not hold too."""
    if not transcript.is_file() or not trace.usage:
        return trace
    key_by_name = {name: usage.key for usage in trace.usage for name in (usage.key, usage.request_key) if name}
    oldest = {usage.key: (seniority_of(trace), trace.id) for usage in trace.usage}
    for other in _neighbours(trace, transcript):
        holder = (seniority_of(other), other.id)
        for usage in other.usage:
            key = key_by_name.get(usage.key) or key_by_name.get(usage.request_key or "")
            if key and not usage.inherited:
                oldest[key] = min(oldest[key], holder)
    return without_copies(trace, {key: payer for key, (_, payer) in oldest.items() if payer != trace.id})


def _neighbours(trace: Trace, transcript: Path) -> Iterator[Trace]:
    """A copy keeps its origin's times, so a file last written before the session began is not worth reading."""
    began_ns = (trace.start_epoch_ms or 0) * 1_000_000
    beside = filter(Path.is_file, transcript.parent.glob(f"*{transcript.suffix}"))
    files = [file for path in beside for file in discovery.files_at(path) if file.mtime_ns >= began_ns]
    for reader in READERS:
        for session in reader.claim([file for file in files if file.path.endswith(reader.endings)]):
            if session.session_id != trace.id:
                yield discovery.read_session(session).trace
