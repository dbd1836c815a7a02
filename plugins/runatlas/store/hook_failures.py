"""Nobody watches the hook, so it leaves a note when it fails, and the next command or build passes that on."""

import logging
import os
from contextlib import suppress
from pathlib import Path

from runatlas.repository import Repository, cache_folder, pseudonym
from runatlas.times import iso_time, now_ms

log = logging.getLogger("mkdocs.plugins.runatlas")

IN_HOOK = "RUNATLAS_IN_HOOK"
"""Set in the environment of the hook's own `ingest`, which has nobody to tell."""

_LATEST_SHOWN = 5


def note_failure(repository: Repository, transcript: str | None, cause: str) -> None:
    """Adds a line to the repo's notes. On a full disk, the empty file is the note."""
    notes = _notes_of(repository)
    line = f"the hook failed at {iso_time(now_ms())}"
    if transcript:
        line += f", after {transcript} ended"
    with suppress(OSError):
        notes.parent.mkdir(parents=True, exist_ok=True)
        with notes.open("a", encoding="utf-8", errors="replace") as stream:
            stream.write(f"{line}: {cause}\n")


def report_failures(repository: Repository) -> None:
    """Logs the latest notes, once."""
    if IN_HOOK in os.environ:
        return
    notes = _notes_of(repository)
    with suppress(OSError):
        lines = notes.read_text("utf-8", errors="replace").splitlines()
        for line in lines[-_LATEST_SHOWN:] or ["the hook failed, and could not write down why. Is the disk full?"]:
            log.info("runatlas: %s", line)
        if len(lines) > _LATEST_SHOWN:
            log.info("runatlas: the hook has failed %d times in all.", len(lines))
        notes.unlink()


def _notes_of(repository: Repository) -> Path:
    # Not beside the store: the fault may be that its folder cannot be written, or its setting cannot be read.
    return cache_folder() / "hook-failures" / pseudonym(str(repository.git_dir or repository.root))
