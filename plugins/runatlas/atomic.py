"""Writes a file in one step, so that a kill or a full disk cannot leave half of it."""

import os
import shutil
from pathlib import Path


def write_whole(path: Path, data: bytes) -> None:
    """A file that is there keeps its mode."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        draft.write_bytes(data)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
