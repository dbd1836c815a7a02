"""The database is another program's, is in use, and holds credentials."""

import multiprocessing
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
import zstandard

import runatlas
from runatlas.cli.options import load_settings
from runatlas.model.conversation import unpack
from runatlas.pipeline.watch import take_snapshot
from runatlas.readers.opencode import connection
from runatlas.store.conversations import stored_conversation
from tests.readers.opencode.builder import Agent, insert_1x, write
from tests.running import contents, make_site, query, run

DATABASE = "data/opencode.db"
OPTIONS = ("--source", "data", "--store", "s.db")
OUTPUT = "SELECT session_id, sum(output_tokens) FROM token_usage GROUP BY 1"
# Each line that it is sent starts 20 commits, which it makes while the test goes on to ingest.
WRITER = """
import sqlite3, sys, time
from tests.readers.opencode.builder import Agent, insert_1x
db = sqlite3.connect(sys.argv[1])
db.execute("PRAGMA journal_mode = WAL")
db.execute("PRAGMA wal_autocheckpoint = 0")
main = Agent().prompt(1)
for _ in sys.stdin:
    print("writing", flush=True)
    for _ in range(20):
        with db:
            insert_1x(db, main.step(len(main.messages) + 1))
        time.sleep(0.002)
    print("resting", flush=True)
"""


def session(id="ses_root", t=1, **fields):
    return Agent(id, **fields).prompt(t).reply(t + 1, "Done.")


def ingest():
    return run("ingest", *OPTIONS).output


def in_wal_mode(path):
    db = sqlite3.connect(path)
    db.execute("PRAGMA journal_mode = WAL")
    return closing(db)


@pytest.fixture
def statements(monkeypatch):
    """All that is executed on OpenCode's database."""
    executed = []
    connect = sqlite3.connect

    def traced(path, *arguments, **options):
        db = connect(path, *arguments, **options)
        if "opencode.db" in str(path):
            assert "mode=ro" in path
            db.set_trace_callback(executed.append)
        return db

    return lambda: monkeypatch.setattr(sqlite3, "connect", traced) or executed


def test_no_row_is_lost_and_nothing_is_written_while_another_process_writes(work, statements):
    write(work / "data", "1.x")
    executed = statements()
    command = [sys.executable, "-c", WRITER, work / DATABASE]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=Path(__file__).parents[3], **pipes) as writer:
        for burst in (1, 2, 3):
            print(file=writer.stdin, flush=True)
            assert writer.stdout.readline() == "writing\n"
            ingest()
            assert writer.stdout.readline() == "resting\n"
            before = {name: Path(name).read_bytes() for name in (DATABASE, f"{DATABASE}-wal")}
            ingest()
            assert query("s.db", OUTPUT) == [("ses_root", 200 * burst)]
            assert {name: Path(name).read_bytes() for name in before} == before
            assert b"ses_root" not in before[DATABASE]  # The rows are only in the log.
        assert sorted(os.listdir("data")) == ["opencode.db", "opencode.db-shm", "opencode.db-wal"]
    assert writer.returncode == 0
    assert {statement.split()[0] for statement in executed} == {"BEGIN", "PRAGMA", "SELECT"}
    assert all("table_info" in statement for statement in executed if statement.startswith("PRAGMA"))


def test_a_closed_database_gets_no_side_files(work):
    with in_wal_mode(write(work / "data", "2.x", session()) / "opencode.db"):
        pass
    before = contents("data")
    assert "Read 1 session" in ingest()
    assert contents("data") == before


def test_a_reading_without_locks_is_repeated_if_a_writer_came_meanwhile(work):
    path = write(work, "1.x", session()) / "opencode.db"
    counts = []

    def count(db):
        counts.append(db.execute("SELECT count(*) FROM session").fetchone()[0])
        if len(counts) == 1:
            write(work, "1.x", Agent("ses_late").prompt(5, "long " * 9000))
        return counts[-1]

    assert connection.read_database(str(path), count) == 2


def count_requests_without_rights(path):
    if os.geteuid() == 0:
        os.setuid(65534)  # No folder is read-only to root.
    return connection.read_database(path, lambda db: db.execute("SELECT count(*) FROM message").fetchone()[0])


@pytest.mark.skipif(os.name != "posix", reason="it needs the permissions of POSIX")
@pytest.mark.parametrize(("endings", "messages"), [([""], 2), (["", "-wal"], 4), (["", "-wal", "-shm"], 4)])
def test_a_read_only_folder_is_read_to_its_newest_row(endings, messages, work):
    write(work / "data", "1.x", session())
    with in_wal_mode(DATABASE) as db, tempfile.TemporaryDirectory() as folder:
        with db:
            insert_1x(db, session("ses_new", 5))
        for ending in endings:
            copy = Path(folder, f"opencode.db{ending}")
            copy.write_bytes(Path(DATABASE + ending).read_bytes())
            copy.chmod(0o444)
        os.chmod(folder, 0o555)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply(count_requests_without_rights, (f"{folder}/opencode.db",)) == messages


def test_only_the_session_that_changed_is_read_again(work):
    main = session()
    child = main.child("ses_child", 3).prompt(4).step(5).call(6, "bash", status="running")
    write(work / "data", "1.x", main, child, session("ses_other", 20))
    ingest()
    assert "Read 0 sessions; 2 unchanged" in ingest()
    with in_wal_mode(DATABASE) as db:
        with db:
            done = "json_set(data, '$.state.status', 'completed')"
            db.execute(f"UPDATE part SET data = {done}, time_updated = time_updated + 1 WHERE data LIKE '%running%'")
        assert "Read 1 session; 1 unchanged" in ingest()
    assert query("s.db", "SELECT status FROM tool_calls") == [("ok",)]


def test_serve_follows_this_repos_rows_and_no_others(home, work):
    ours = session(directory=str(make_site(work)))
    settings = load_settings()
    with in_wal_mode(write(home / ".local/share/opencode", "1.x", ours) / "opencode.db") as db:
        first = take_snapshot(settings)
        with db:
            insert_1x(db, session("ses_theirs"))
        assert take_snapshot(settings) == first
        with db:
            db.execute("UPDATE message SET time_updated = time_updated + 1 WHERE session_id = 'ses_root'")
        assert take_snapshot(settings) != first


def test_a_credential_in_the_database_is_in_neither_the_store_nor_any_output(work):
    write(work / "data", "2.x", session().prompt(5).fail(6))
    with closing(sqlite3.connect(DATABASE)) as db, db:
        db.execute("UPDATE session_v2 SET share_url = 'https://example.com/zqkeyqz'")
        for table in ("credential", "account", "account_state", "control_account", "session_share", "event"):
            db.execute(f"CREATE TABLE IF NOT EXISTS {table} (id, value)")
            db.execute(f"INSERT INTO {table} VALUES ('ses_root', 'zqkeyqz')")
    write(work / "data", "1.x", Agent("ses_old").prompt(8).fail(9))
    options = ("--source", "data", "--store", "out/s.db", "--privacy", "transcript")
    said = run("build", "-d", "out/site", *options).output + run("export", "--all", "-o", "out/traces", *options).output
    with closing(sqlite3.connect("out/s.db")) as db:
        held = [
            zstandard.decompress(trace) + repr(list(unpack(stored_conversation(db, id, "transcripts")))).encode()
            for id, trace in db.execute("SELECT session_id, trace FROM readings").fetchall()
        ]
    everything = b"".join([said.encode(), *held, *contents("out").values()])
    assert all(b"Overloaded" in reading for reading in held)
    assert b"zqkeyqz" not in everything
    assert b"zqcookieqz" not in everything


@pytest.mark.parametrize("sql", ["SELECT * FROM credential", "SELECT share_url FROM session", "DELETE FROM part"])
def test_sqlite_itself_refuses_what_we_must_not_do(sql, work):
    path = write(work, "1.x", session()) / "opencode.db"
    with pytest.raises(sqlite3.DatabaseError, match=r"prohibited|not authorized"):
        connection.read_database(str(path), lambda db: db.execute(sql))


def test_a_locked_database_costs_only_itself_and_only_for_now(work, monkeypatch):
    monkeypatch.setattr(connection, "BUSY_TIMEOUT_S", 0.01)
    write(write(work / "data", "json", session("ses_old", 10)), "1.x", session())
    with closing(sqlite3.connect(DATABASE, isolation_level=None)) as db:
        db.execute("BEGIN EXCLUSIVE")
        db.execute("DELETE FROM part")
        assert "opencode.db: skipped for now, since SQLite cannot read it: database is locked" in ingest()
        assert query("s.db", OUTPUT) == [("ses_old", 10)]
    assert "Read 1 session; 1 unchanged" in ingest()


@pytest.mark.parametrize("damage", [lambda data: data[:5000], lambda data: b"x" * 200 + data[200:]])
def test_a_ruined_database_costs_only_itself(damage, work):
    write(write(work / "data", "json", session("ses_old", 10)), "1.x", session())
    Path(DATABASE).write_bytes(damage(Path(DATABASE).read_bytes()))
    assert "opencode.db: skipped for now" in ingest()
    assert query("s.db", OUTPUT) == [("ses_old", 10)]


def test_a_damaged_row_gives_a_notice_and_the_others_count(work):
    write(work, "2.x", session().prompt(5).reply(6))
    with closing(sqlite3.connect("opencode.db")) as db, db:
        db.execute("UPDATE session_message SET data = substr(data, 1, 9) WHERE seq = 1")
    (trace,) = runatlas.read(work)
    assert [(notice.damage, notice.file) for notice in trace.notices] == [("cut_off", "opencode.db/ses_root")]
    assert (len(trace.turns), len(trace.usage)) == (2, 1)


def test_a_damaged_page_costs_only_the_session_that_lies_on_it(work):
    long = Agent("ses_long").prompt(10)
    for t in range(11, 40):
        long.reply(t, f"reply {t} " + "x" * 900)
    write(work / "data", "1.x", session(), long)
    with closing(sqlite3.connect(DATABASE)) as db:
        db.execute("CREATE INDEX part_session_idx ON part (session_id)")
        (page_size,) = db.execute("PRAGMA page_size").fetchone()
    data = bytearray(Path(DATABASE).read_bytes())
    start = data.rindex(b"reply 30") // page_size * page_size
    data[start : start + page_size] = bytes(page_size)
    Path(DATABASE).write_bytes(data)
    assert "opencode.db: the file could not be read" in ingest()
    assert query("s.db", OUTPUT) == [("ses_root", 10)]
