"""Writes a file in one step, so that a kill or a full disk cannot leave half of it."""

import os
import shutil
from pathlib import Path


def write_whole(path: Path, data: bytes, durable: bool = False) -> None:
    """A file that is there keeps its mode. A `durable` one also survives a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as stream:
            stream.write(data)
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        # A failed write names no file, and a failed open names the draft.
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)
