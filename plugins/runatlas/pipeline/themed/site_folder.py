"""Keeps two builds from writing into one folder, and names the place where a write failed."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from runatlas.errors import RunatlasError


@contextmanager
def only_build_into(folder: Path) -> Iterator[None]:
    """Refuses at once if another process is building into this folder. A killed process holds nothing."""
    # The lock lies outside the folder, which gets published. Each user has their own, as they cannot open another's.
    name = hashlib.sha256(os.fsencode(f"{Path.home()}\n{folder.resolve()}")).hexdigest()[:20]
    lock = FileLock(Path(tempfile.gettempdir(), f"runatlas-{name}.lock"), blocking=False, is_singleton=True)
    try:
        held = lock.acquire()
    except Timeout as error:
        raise RunatlasError(
            f"{folder}: another build is writing to this folder. Wait for it, or name another with -d."
        ) from error
    with held:
        yield


@contextmanager
def writing_to(path: str | Path) -> Iterator[None]:
    """Gives an error of the system its place: a full disk is reported without one."""
    try:
        yield
    except OSError as error:
        raise RunatlasError(f"{error.filename or path}: {error.strerror or error}.") from error
