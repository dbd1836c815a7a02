"""The copies that are taken of a store before it is migrated."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

_SIDE_FILES = ("-journal", "-wal", "-shm")


def take_backup(store: Path, version: int) -> None:
    """Copies the store beside itself. The copy gets a backup's name only once it is whole and on the disk.

    Call it while holding the store's write lock, so that no other process is doing the same.
    """
    backup = store.with_name(f"{store.name}.backup-v{version}")
    unfinished = _unfinished_backup_of(store)
    delete_unfinished_backup(store)
    unfinished.touch(0o600)
    try:
        with closing(sqlite3.connect(store)) as source, closing(sqlite3.connect(unfinished)) as copy:
            source.backup(copy)
        # SQLite would apply an earlier backup's log to this one.
        _delete_side_files(backup)
        os.replace(unfinished, backup)
    finally:
        delete_unfinished_backup(store)


def backups_of(store: Path) -> list[Path]:
    """The whole ones."""
    prefix = f"{store.name}.backup-v"
    return sorted(path for path in store.parent.iterdir() if path.name.startswith(prefix) and path.name[-1].isdigit())


def delete_unfinished_backup(store: Path) -> None:
    """Removes what a process that was killed during a backup left behind."""
    unfinished = _unfinished_backup_of(store)
    _delete_side_files(unfinished)
    unfinished.unlink(missing_ok=True)


def _unfinished_backup_of(store: Path) -> Path:
    return store.with_name(f"{store.name}.unfinished")


def _delete_side_files(path: Path) -> None:
    for ending in _SIDE_FILES:
        path.with_name(path.name + ending).unlink(missing_ok=True)
