"""Connects the watch on the transcripts to MkDocs' server, through one stamp file that the server polls."""

import tempfile
import threading
import time
from pathlib import Path

from mkdocs.livereload import LiveReloadServer

from runatlas.pipeline.site import Site
from runatlas.pipeline.watch import Pace, follow, take_snapshot
from runatlas.settings import Settings


class Follower:
    """Has `serve` build again when transcripts, scenes or the project graph change."""

    def __init__(self) -> None:
        self._pace = Pace(None)
        self._stop = threading.Event()
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def note_sources(self, settings: Settings) -> None:
        """Call it before the sources are read, so that a change during the build is not missed."""
        self._settings = settings
        if self._folder is None:
            self._pace = Pace(take_snapshot(settings))
        self._pace.begin_build()

    def note_build(self, site: Site, took_s: float) -> None:
        """Records how long a build took, and when a running session would next count as silent."""
        pace, sessions = self._pace, site.sessions
        # The first build fills the caches, and says little about the next.
        pace.end_build(time.time(), took_s if self._folder else 0)
        ends = [session.end_epoch_ms or 0 for session in sessions.stored if sessions.is_live(session)]
        if ends:
            left_ms = min(ends) + site.settings.options.watchdog_minutes * 60_000 - sessions.now_ms
            pace.lapses_at_s = time.time() + max(left_ms / 1000, 30)

    def note_failure(self) -> None:
        """Records that a build failed, so that the next change is tried again."""
        self._pace.end_build(time.time(), 0)

    def start(self, server: LiveReloadServer) -> None:
        """Starts to watch, in a thread of its own."""
        self._folder = tempfile.TemporaryDirectory(prefix="runatlas_")
        stamp = Path(self._folder.name, "stamp")
        stamp.touch()
        server.watch(str(stamp))
        arguments = (lambda: self._settings, self._pace, stamp.touch, self._stop)
        threading.Thread(target=follow, args=arguments, daemon=True).start()

    def stop(self) -> None:
        """Ends the watch, and removes the stamp file."""
        self._stop.set()
        if self._folder:
            self._folder.cleanup()
