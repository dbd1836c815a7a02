"""The record files of a project folder: listed, read, written by rename, and locked."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from runatlas.atomic import write_whole
from runatlas.errors import RunatlasError
from runatlas.project.record import MoveRecord, decode_record, encode_record, record_path

MAX_FILE_BYTES = 1 << 20


def list_records(folder: Path) -> dict[str, str]:
    """Each record's path below `folder`, with a stamp that changes when the file does."""
    stamps = {}
    waiting = ["records"] if (folder / "records").exists() else []
    while waiting:
        place = waiting.pop()
        with _listing(folder / place) as entries:
            for entry in entries:
                if entry.name.startswith("."):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(f"{place}/{entry.name}")
                else:
                    stamps[f"{place}/{entry.name}"] = _stamp(entry.stat(follow_symlinks=False))
    return stamps


@contextmanager
def _listing(folder: Path) -> Iterator[Iterator[os.DirEntry[str]]]:
    """Through a handle where that can be done, which spares the system a walk down the path for each file."""
    with ExitStack() as stack:
        place: int | Path = folder
        if os.scandir in os.supports_fd:
            place = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, place)
        yield stack.enter_context(os.scandir(place))


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def read_record(folder: Path, path: str) -> MoveRecord:
    """The record at `path` below the project folder. An error names the file and the cause."""
    file = folder / path
    try:
        if not path.endswith(".json") or file.is_symlink() or not file.is_file():
            raise RunatlasError(f"{file}: not a record; move it out of records/.")
        if file.stat().st_size > MAX_FILE_BYTES:
            raise ValueError("it is over 1 MiB")
        return decode_record(file.read_bytes(), path)
    except (ValueError, OSError) as error:
        raise RunatlasError(f"{file}: damaged record: {error}; restore it from git.") from error


def write_record(folder: Path, record: MoveRecord) -> str:
    """Returns the new file's stamp."""
    file = folder / record_path(record.id)
    data = encode_record(record)
    if len(data) > MAX_FILE_BYTES:
        raise RunatlasError(f"The record for {record.object} would be over 1 MiB; shorten its text.")
    # Evidence comes by the thousand, and can be imported again.
    write_whole(file, data, durable=not record.evidence)
    return _stamp(file.stat())


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Locks the folder itself, so no lock file is left behind, and the lock ends with its process.

    Where that cannot be done, the index's write transaction still keeps one user's writers apart.
    """
    if sys.platform == "win32" or not folder.is_dir():
        yield
        return
    import fcntl

    handle = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)
