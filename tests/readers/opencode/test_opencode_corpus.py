"""Recordings of the real program, with a known truth. They are copied, since SQLite may put files beside a database."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.running import query, rows, run


@pytest.fixture
def corpus(shared, work):
    return shutil.copytree(shared / "corpus/opencode", work / "corpus", copy_function=shutil.copyfile)


def test_the_scorer_finds_no_difference(shared, corpus):
    run("ingest", "--source", corpus, "--store", "s.db")
    scorer = [sys.executable, shared / "tools/score.py", "s.db", corpus / "truth.json"]
    scored = subprocess.run(scorer, capture_output=True, text=True)
    assert scored.stdout.startswith("0 differences; 113 of 113 edges right"), scored.stdout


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
