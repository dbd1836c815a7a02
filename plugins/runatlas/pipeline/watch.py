"""Tells `serve` when to rebuild. Watching the transcripts directly would rebuild on every line of a live session."""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from runatlas.errors import RunatlasError
from runatlas.settings import Settings
from runatlas.store.forget import count_forgotten
from runatlas.store.scan import scan

POLL_S = 1.0


class Snapshot(NamedTuple):
    files: int
    """A hash of the names of the files that hold anything. It changes when an agent appears, or on `forget`."""
    contents: int


class Pace:
    """Decides when a change is worth a rebuild, which blocks the server for as long as it takes."""

    def __init__(self, snapshot: Snapshot | None) -> None:
        self.built, self.built_at_s, self.build_s = snapshot, 0.0, 0.0
        self.lapses_at_s = float("inf")
        """When a session that is shown as running stops being so."""
        self._before = snapshot

    def is_due(self, snapshot: Snapshot | None, now_s: float) -> bool:
        is_quiet, self._before = snapshot == self._before, snapshot
        if snapshot == self.built and now_s < self.lapses_at_s:
            return False
        rested_s = now_s - self.built_at_s
        if snapshot is None or self.built is None or snapshot.files != self.built.files:
            due = rested_s >= min(2 * self.build_s, 4)
        else:
            due = rested_s >= (max(3, 4 * self.build_s) if is_quiet else max(8, 10 * self.build_s))
        if due:
            self.built, self.built_at_s, self.lapses_at_s = snapshot, now_s, float("inf")
        return due


def take_snapshot(settings: Settings) -> Snapshot | None:
    """None while a source is missing or faulty; the rebuild then says why."""
    try:
        found = scan(settings, ()).found.values()
    except (RunatlasError, OSError):
        return None
    files = [file for item in found for part in item.parts for file in part.files if file.size]
    revisions = frozenset(part.revision for item in found for part in item.parts)
    forgotten = count_forgotten(settings.archive or settings.store)
    return Snapshot(hash((forgotten, frozenset(file.path for file in files))), hash((frozenset(files), revisions)))


def follow(settings: Callable[[], Settings], pace: Pace, rebuild: Callable[[], None], stop: threading.Event) -> None:
    wait_s = POLL_S
    while not stop.wait(wait_s):
        started = time.thread_time()
        snapshot = take_snapshot(settings())
        wait_s = max(POLL_S, 10 * (time.thread_time() - started))
        if pace.is_due(snapshot, time.time()):
            rebuild()
