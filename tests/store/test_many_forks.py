"""Work is counted in steps of SQLite's virtual machine, which do not depend on the computer."""

import sqlite3

import pytest

from runatlas.store import reading
from tests.running import query, run
from tests.transcripts import FIRST, Session

RESPONSES = 10


def write_forks(folder, count, oldest_first):
    """Sessions are ingested in the order of their ids. Returns the id of the oldest."""
    origin = Session(FIRST).main.prompt(0)
    for t in range(RESPONSES):
        origin.reply(1 + t)
    ids = [f"{number:08}-0000-4000-8000-000000000000" for number in range(count)]
    if not oldest_first:
        ids.reverse()
    for age, id_ in enumerate(ids):
        Session(id_).main.copy(origin, sessionId=id_).prompt(100 + age).reply(101 + age).session.write(folder)
    return ids[0]


@pytest.mark.parametrize("oldest_first", [True, False])
def test_ten_times_the_forks_are_ten_times_the_work(work, monkeypatch, oldest_first):
    steps, connect = [], sqlite3.connect

    def counting(*arguments, **options):
        db = connect(*arguments, **options)
        db.set_progress_handler(lambda: steps.append(1), 10)
        return db

    def work_for(count):
        oldest, store = write_forks(f"{count}", count, oldest_first), f"{count}.db"
        steps.clear()
        run("ingest", "--source", count, "--store", store)
        taken = len(steps)
        assert query(store, "SELECT sum(output_tokens) FROM token_usage") == [(100 * (RESPONSES + count),)]
        assert query(store, "SELECT forked_from, count(*) FROM sessions GROUP BY 1") == [(None, 1), (oldest, count - 1)]
        return taken

    monkeypatch.setattr(sqlite3, "connect", counting)
    monkeypatch.setattr(reading, "_BATCH_SESSIONS", 2)  # as if there were thousands
    assert work_for(100) < 13 * work_for(10)
