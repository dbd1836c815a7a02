import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from runatlas.readers import discovery
from runatlas.store import database
from tests.running import contents, output_tokens, query, rows, run
from tests.transcripts import FIRST, SECOND, family, workflow

pytestmark = pytest.mark.usefixtures("work")

OPTIONS = ("--source", "projects", "--store", "s.db")


def many(count):
    for number in range(count):
        family(f"{number:08x}-0000-4000-8000-000000000000").write("projects")


def ingest_after(preparation):
    script = f"{preparation}\nfrom runatlas.cli import main\nmain({['ingest', *OPTIONS]})"
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


def assert_sound_and_completable():
    assert query("s.db", "PRAGMA integrity_check") == [("ok",)]
    assert (
        query("s.db", "SELECT id FROM sessions WHERE (SELECT count(*) FROM agents WHERE session_id = sessions.id) != 4")
        == []
    )
    run("ingest", *OPTIONS)
    run("ingest", "--source", "projects", "--store", "once.db")
    assert rows("s.db") == rows("once.db")


def test_a_kill_in_the_middle_of_a_session_leaves_only_whole_ones():
    many(100)
    done = ingest_after("""
import itertools, os
from runatlas.store import rows
settle, calls = rows._write_settled, itertools.count()
rows._write_settled = lambda *a: os.kill(os.getpid(), 9) if next(calls) == 80 else settle(*a)
""")
    assert done.returncode == -9
    assert 0 < query("s.db", "SELECT count(*) FROM sessions")[0][0] <= 80
    assert_sound_and_completable()


def test_a_full_disk_gets_one_line_and_loses_nothing():
    many(3)
    run("ingest", *OPTIONS)
    many(100)
    done = ingest_after("import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))")
    assert done.returncode == 1
    assert done.stderr.startswith(f"Error: {Path('s.db').absolute()}: the store cannot be used")
    assert query("s.db", "SELECT count(*) FROM sessions") == [(3,)]
    assert_sound_and_completable()


def test_builds_at_once_leave_a_sound_store_and_equal_sites():
    many(20)
    builds = [subprocess.Popen([sys.executable, "-m", "runatlas", "build", *OPTIONS, "-d", name]) for name in "abc"]
    assert [build.wait() for build in builds] == [0, 0, 0]
    assert contents("a/atlas") == contents("b/atlas") == contents("c/atlas")
    assert_sound_and_completable()


def set_version(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")


def overwrite_middle(path):
    data = path.read_bytes()
    path.write_bytes(data[:8192] + b"\xff" * 20000 + data[28192:])


def make_foreign(path):
    path.unlink()
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE recipes (name)")


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (set_version, "has version 99, newer than this runatlas"),
        (lambda path: path.write_text("not a database"), "is damaged"),
        (lambda path: os.truncate(path, 10000), "is damaged"),
        (overwrite_middle, "is damaged"),
        (make_foreign, "is not a runatlas store"),
    ],
)
def test_a_store_that_cannot_be_used_is_named_and_left_untouched(work, damage, words):
    family().write("projects")
    run("ingest", *OPTIONS)
    workflow(SECOND).write("projects")
    damage(work / "s.db")
    before = contents(work)
    output = run("ingest", *OPTIONS, status=1).output
    assert words in output and "s.db" in output and output.count("\n") == 1
    assert contents(work) == before


def test_a_damaged_cache_is_only_a_miss(work):
    family().write("projects")
    run("build", *OPTIONS, "-d", "a")
    (work / "s.db.cache").write_bytes(b"junk" * 1000)
    run("build", *OPTIONS, "-d", "b")
    assert contents("a/atlas") == contents("b/atlas")


def test_one_unreadable_session_stops_nothing(monkeypatch):
    family().write("projects")
    workflow(SECOND).write("projects")
    build = discovery.build_session
    monkeypatch.setattr(discovery, "build_session", lambda draft, *a: build(draft, *a) if draft.id == SECOND else {}[0])
    assert f"{FIRST}.jsonl: the file could not be read" in run("ingest", *OPTIONS).output
    assert query("s.db", "SELECT id FROM sessions") == [(SECOND,)]


def add_migration(work, monkeypatch, sql):
    (work / "002.sql").write_text(sql)
    monkeypatch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, work / "002.sql"])


def test_a_migration_takes_a_backup_and_a_failed_one_changes_nothing(work, monkeypatch):
    family().write("projects")
    run("ingest", *OPTIONS)
    before, version = rows("s.db"), query("s.db", "PRAGMA user_version")
    add_migration(work, monkeypatch, "DELETE FROM agents;\nSELECT nonsense;\n")
    run("ingest", *OPTIONS, status=1)
    assert (rows("s.db"), query("s.db", "PRAGMA user_version")) == (before, version)
    (backup,) = work.glob("s.db.backup-v?")
    assert rows(backup) == before


def test_forget_leaves_no_byte_in_stores_caches_or_backups_and_lasts(work, home, monkeypatch):
    family(title="Marmalade plans").write("projects")
    workflow(SECOND).write("projects")
    run("build", *OPTIONS, "--privacy", "full")
    run("list", "--source", "projects")
    run("export", *OPTIONS, "1111")
    add_migration(work, monkeypatch, "CREATE TABLE more (x);\n")

    assert f"traces/{FIRST}.json" in run("forget", *OPTIONS, "1111").output

    stores = [*work.glob("s.db*"), *home.rglob("*.db*")]
    assert len(stores) >= 4
    assert [path.name for path in stores if b"Marmalade" in path.read_bytes()] == []
    shutil.rmtree("projects")
    family().write("projects")
    run("ingest", *OPTIONS, "--source", "traces")
    assert {key[0] for key in output_tokens("s.db")} == {"2"}
