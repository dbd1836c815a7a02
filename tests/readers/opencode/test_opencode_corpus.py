"""Recordings of the real program, with a known truth. They are copied, since SQLite may put files beside a database."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.running import query, rows, run


@pytest.fixture
def corpus(shared, work):
    return shutil.copytree(shared / "corpus/opencode", work / "corpus", copy_function=shutil.copyfile)


def test_a_session_stored_before_the_upgrade_ends_as_one_stored_after_it(corpus, work):
    upgraded = corpus / "2.2/opencode/opencode.db"
    live = shutil.copyfile(upgraded, work / "opencode.db")
    with closing(sqlite3.connect(live)) as db:
        db.execute("DROP TABLE session_v2")
    run("ingest", "--source", live, "--store", "grown.db")
    assert query("grown.db", "SELECT count(*) FROM agents") == [(2,)]
    shutil.copyfile(upgraded, live)
    for store in ("grown.db", "once.db"):
        run("ingest", "--source", live, "--store", store)
    assert rows("grown.db") == rows("once.db")
