"""Changes or shortens a harness's files, whether they are JSON, JSON Lines or SQLite."""

import json
import shutil
import sqlite3
from contextlib import closing, suppress

import zstandard


def files_below(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def rewrite(folder, change):
    """Puts `change(value, field)` in the place of each value, even of one in JSON that a string holds."""
    for path in files_below(folder):
        if path.suffix == ".db":
            _rewrite_rows(path, change)
        elif path.suffix == ".json":
            path.write_text(json.dumps(_inside(json.loads(path.read_bytes()), None, change)))
        elif path.suffix == ".jsonl":
            path.write_bytes(_changed_lines(path.read_bytes(), change))
        elif path.suffix == ".zst":
            with zstandard.open(path) as file:
                lines = _changed_lines(file.read(), change)
            path.write_bytes(zstandard.compress(lines))


def write_prefix(whole, part, share):
    """The file as it was when that share of its bytes, or of each table's rows, had been written."""
    part.parent.mkdir(parents=True, exist_ok=True)
    if whole.suffix != ".db":
        data = whole.read_bytes()
        part.write_bytes(data[: int(len(data) * share)])
        return
    shutil.copyfile(whole, part)
    with closing(sqlite3.connect(part)) as db, db:
        for table in _tables(db):
            db.execute(f'DELETE FROM "{table}" WHERE rowid > ? * (SELECT max(rowid) FROM "{table}")', (share,))


def _changed_lines(data, change):
    records = (_inside(json.loads(line), None, change) for line in data.splitlines())
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def _changed(value, field, change):
    if isinstance(value, str) and value.startswith('{"'):
        with suppress(json.JSONDecodeError):
            return json.dumps(_inside(json.loads(value), field, change))
    return change(_inside(value, field, change), field)


def _inside(value, field, change):
    if isinstance(value, dict):
        return {key: _changed(item, key, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_changed(item, field, change) for item in value]
    return value


def _tables(db):
    return [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name")]


def _rewrite_rows(path, change):
    with closing(sqlite3.connect(path)) as db, db:
        for table in _tables(db):
            for (column,) in db.execute("SELECT name FROM pragma_table_info(?)", (table,)).fetchall():
                for number, value in db.execute(f'SELECT rowid, "{column}" FROM "{table}"').fetchall():
                    new = _changed(value, column, change)
                    # What a column cannot hold, it keeps as it was.
                    with suppress(sqlite3.IntegrityError, sqlite3.ProgrammingError, OverflowError):
                        db.execute(f'UPDATE "{table}" SET "{column}" = ? WHERE rowid = ?', (new, number))
