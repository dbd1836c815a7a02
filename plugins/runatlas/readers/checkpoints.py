"""Lets a large file that has only grown be read from where its last reading stopped."""

import hashlib
import io
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from runatlas.model import Record
from runatlas.model.files import SourceFile
from runatlas.readers.jsonl import Cursor

T = TypeVar("T")

# A smaller file is read again in about the time that a bookmark takes, and a larger one's would take too much memory.
SMALLEST_BYTES, LARGEST_BYTES = 4 * 2**20, 512 * 2**20
_SAMPLES, _SAMPLE_BYTES = 64, 4096


class Checkpoint(Record, frozen=True):
    offset: int
    line: int
    mtime_ns: int
    digest: str
    """Of samples of the file before the offset."""
    state: bytes
    """The reader, pickled."""


Checkpoints = dict[str, Checkpoint]
"""By path. Reading a file replaces its bookmark."""


def read_on(
    file: SourceFile, checkpoints: Checkpoints | None, reader: T, read: Callable[[T, SourceFile, Cursor], None]
) -> T:
    """Has `reader` read the whole file, or else the bookmarked reader read the rest, and returns the one that did."""
    cursor = Cursor()
    if checkpoints is None or not SMALLEST_BYTES <= file.size <= LARGEST_BYTES:
        read(reader, file, cursor)
        return reader
    if (mark := checkpoints.get(file.path)) and _is_continued(file, mark):
        with suppress(pickle.UnpicklingError, EOFError):
            reader, cursor = _OwnTypes(io.BytesIO(mark.state)).load(), Cursor(mark.offset, mark.line)
    read(reader, file, cursor)
    if cursor.offset and (digest := _digest(file, cursor.offset)):
        checkpoints[file.path] = Checkpoint(cursor.offset, cursor.line, file.mtime_ns, digest, pickle.dumps(reader))
    return reader


def _is_continued(file: SourceFile, mark: Checkpoint) -> bool:
    """A file that changed without growing was rewritten."""
    grew = file.size > mark.offset or (file.size, file.mtime_ns) == (mark.offset, mark.mtime_ns)
    return grew and _digest(file, mark.offset) == mark.digest


def _digest(file: SourceFile, offset: int) -> str | None:
    digest, last = hashlib.sha256(), max(offset - _SAMPLE_BYTES, 0)
    with suppress(OSError), open(file.path, "rb", buffering=0) as stream:
        for number in range(_SAMPLES + 1):
            stream.seek(last * number // _SAMPLES)
            digest.update(stream.read(offset - last))
        return digest.hexdigest()
    return None


class _OwnTypes(pickle.Unpickler):
    """The cache is a file that anyone may have put there, so it can name nothing but the readers' own classes."""

    def find_class(self, module: str, name: str) -> Any:
        found = getattr(sys.modules.get(module), name, None)
        if not isinstance(found, type) or not found.__module__.startswith("runatlas.readers."):
            raise pickle.UnpicklingError(f"{module}.{name}")
        return found
