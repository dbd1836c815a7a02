"""A SQLite cache of the records, so that a command reads only the files that changed since the last one."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from runatlas.errors import RunatlasError
from runatlas.project.dates import first_ms, last_ms
from runatlas.project.method.parts import GONE, Names
from runatlas.project.record import MoveRecord, record_path, type_of
from runatlas.project.similarity.words import search_words, summary
from runatlas.project.state import fold
from runatlas.repository import cache_folder

# Part of the cache's file name. Raise it when what is derived from a record changes.
_VERSION = 1
_WAIT_SECONDS = 600
_DECODER = msgspec.json.Decoder(MoveRecord)


class Index:
    """The records, their links and their searchable text, in an open database."""

    def __init__(self, db: sqlite3.Connection, names: Names) -> None:
        self.db = db
        self.names = names

    def sync(self, stamps: Mapping[str, str], read: Callable[[str], MoveRecord | None]) -> None:
        """Brings the index in step with the files, which `stamps` lists by path."""
        known = dict(self.db.execute("SELECT path, stamp FROM files"))
        for path in [path for path, stamp in known.items() if stamps.get(path) != stamp]:
            (record_id,) = self.db.execute("SELECT record FROM files WHERE path = ?", (path,)).fetchone()
            self.db.execute("DELETE FROM files WHERE path = ?", (path,))
            self._remove(record_id)
        fresh = {path: read(path) for path, stamp in stamps.items() if known.get(path) != stamp}
        self.add(record for record in fresh.values() if record)
        rows = ((path, stamps[path], record.id if record else None) for path, record in fresh.items())
        self.db.executemany("INSERT INTO files VALUES (?, ?, ?)", rows)

    def add_written(self, record: MoveRecord, stamp: str) -> None:
        """With its file, so that it goes when a switch of branch takes the file away."""
        self.add([record])
        self.db.execute("INSERT INTO files VALUES (?, ?, ?)", (record_path(record.id), stamp, record.id))

    def add(self, records: Iterable[MoveRecord]) -> None:
        """Indexes records, replacing any that have the same id."""
        touched = set()
        for record in records:
            self._remove(record.id)
            row = (record.id, record.object, record.at_ms, msgspec.json.encode(record))
            self.db.execute("INSERT INTO records VALUES (?, ?, ?, ?)", row)
            since, until = record.context.valid_from, record.context.valid_until
            times = (record.at_ms, first_ms(since) if since else None, last_ms(until) if until else None)
            links = ((link.source, link.type, link.target, record.id, *times) for link in record.effects.links)
            self.db.executemany("INSERT INTO links VALUES (?, ?, ?, ?, ?, ?, ?)", links)
            touched.add(record.object)
        for name in sorted(touched):
            self._describe(name)

    def history(self, name: str) -> list[MoveRecord]:
        """An object's records, oldest first."""
        rows = self.db.execute("SELECT json FROM records WHERE object = ? ORDER BY id", (name,))
        return [_DECODER.decode(data) for (data,) in rows]

    def record(self, record_id: str) -> MoveRecord:
        """The record with this id, which must be in the index."""
        return _DECODER.decode(self.db.execute("SELECT json FROM records WHERE id = ?", (record_id,)).fetchone()[0])

    def latest_id(self) -> str | None:
        """The id that sorts last, or None if there are no records."""
        latest: str | None = self.db.execute("SELECT max(id) FROM records").fetchone()[0]
        return latest

    def _remove(self, record_id: str | None) -> None:
        row = self.db.execute("SELECT object FROM records WHERE id = ?", (record_id,)).fetchone()
        if row:
            self.db.execute("DELETE FROM records WHERE id = ?", (record_id,))
            self.db.execute("DELETE FROM links WHERE record = ?", (record_id,))
            self._describe(row[0])

    def _describe(self, name: str) -> None:
        names = self.names
        if type_of(name) not in (names.decision, names.capability, names.module):
            return
        self.db.execute("DELETE FROM words WHERE rowid = (SELECT id FROM documents WHERE object = ?)", (name,))
        self.db.execute("DELETE FROM documents WHERE object = ?", (name,))
        node = fold(name, self.history(name))
        if node.origin:
            text = summary(node.title, node.properties, node.why, reasoned=node.type == names.decision)
            live = node.state != names.retired and not node.properties.get(GONE)
            row = (name, node.type, live, node.origin.at_ms, text)
            row_id = self.db.execute("INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
            self.db.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (row_id, " ".join(search_words(text))))


@contextmanager
def open_index(names: Names, folder: Path | None = None) -> Iterator[Index]:
    """One transaction on the index of `folder`, or on an empty one in memory."""
    file = _cache_file(folder, names) if folder and folder.is_dir() else None
    with closing(_connect(file)) as db:
        try:
            yield Index(db, names)
            db.execute("COMMIT")
        except sqlite3.Error as error:
            raise RunatlasError(f"{file or 'The index'}: {error}; it is only a cache, so delete it.") from error


def _cache_file(folder: Path, names: Names) -> Path:
    key = hashlib.sha256(os.fsencode(f"{_VERSION} {names} {folder.resolve()}")).hexdigest()[:24]
    return cache_folder() / "project" / f"{key}.db"


def _connect(file: Path | None) -> sqlite3.Connection:
    """A cache that is damaged is made again, and one that cannot be written is done without."""
    if file:
        try:
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                return _begin(file)
            except sqlite3.OperationalError:
                raise
            except sqlite3.DatabaseError:
                file.unlink()
                return _begin(file)
        except (OSError, sqlite3.Error):
            pass
    return _begin(":memory:")


def _check_soundness(db: sqlite3.Connection) -> None:
    """SQLite checks its own structure. A zeroed block inside a long value shows as NULs, which JSON never holds."""
    if db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
        raise sqlite3.DatabaseError("its structure is damaged")
    is_made = db.execute("SELECT 1 FROM sqlite_master").fetchone()
    if is_made and db.execute("SELECT 1 FROM records WHERE instr(json, x'00')").fetchone():
        raise sqlite3.DatabaseError("a record is damaged")


def _begin(file: Path | str) -> sqlite3.Connection:
    db = sqlite3.connect(file, timeout=_WAIT_SECONDS, isolation_level=None)
    try:
        db.execute("BEGIN IMMEDIATE")
        _check_soundness(db)
        if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            # `executescript` would commit, and so let go of the lock.
            for statement in Path(__file__).with_name("index.sql").read_text("utf-8").split(";"):
                db.execute(statement)
    except sqlite3.Error:
        db.close()
        raise
    return db
