"""A harness is added by registering its reader, and by nothing else."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from runatlas.model.conversation import unpack
from runatlas.readers.registry import READERS
from runatlas.store.conversations import stored_conversation
from tests.readers import toy
from tests.running import make_site, query, run

START_MS = 1_770_000_000_000
OPTIONS = ("--source", "logs", "--store", "s.db")
MODEL = "claude-sonnet-4-5"
LINES = [
    {"kind": "folder", "text": "/work/shop"},
    {"kind": "ask", "id": "p1", "text": "Why does the cart test fail?"},
    {"kind": "call", "id": "c1", "tool": "sh", "text": "make test"},
    {"kind": "result", "id": "c1", "text": "1 failed", "ok": False},
    {"kind": "answer", "id": "r1", "text": "The tax is missing.", "model": MODEL, "tokens": [100_000, 10_000]},
    {"kind": "ask", "id": "p2", "text": "Then add it"},
    {"kind": "call", "id": "c2", "tool": "save", "text": "tax.py"},
    {"kind": "result", "id": "c2", "saved": {"/work/shop/tax.py": "RATE = 0.2\n"}},
    {"kind": "call", "id": "c3", "tool": "acme_deploy"},
    {"kind": "result", "id": "c3"},
    {"kind": "answer", "id": "r2", "text": "Added.", "model": MODEL, "tokens": [200_000, 20_000]},
]


@pytest.fixture(autouse=True)
def registered(work):
    (work / "logs").mkdir()
    lines = (json.dumps({"at": START_MS + 1000 * number, **line}) + "\n" for number, line in enumerate(LINES))
    (work / "logs/first.toy").write_text("".join(lines))
    READERS.append(toy.ToyReader())
    yield
    READERS.pop()


def session_page(*options):
    run("build", *OPTIONS, "-d", "site", *options)
    return Path("site/atlas/sessions/first/index.html").read_text()


def said():
    with closing(sqlite3.connect("s.db")) as db:
        packed = stored_conversation(db, "first", "transcripts")
    return [words.text for words in unpack(packed) if words.part == "said"]


def test_the_reader_is_short():
    assert len(Path(toy.__file__).read_text().splitlines()) < 100


def test_its_session_has_a_page_with_turns_calls_and_cost():
    page = session_page("--privacy", "full")
    text = " ".join(re.sub("<[^>]*>", " ", page).split())
    assert "Cost $1.35 330.0k tokens" in text
    assert "Tool calls 3 1 failed" in text
    assert "1 02:40 Why does the cart test fail? 1 failed 1 call 3.0 s $0.45" in text
    assert "2 02:40 Then add it 2 calls 5.0 s $0.90" in text
    assert "Errors sh ×1" in text


def test_only_its_built_in_tools_are_named_where_no_text_is_published():
    page = session_page("--privacy", "structure")
    assert "sh\xa0×1, save\xa0×1, other tool\xa0×1" in page
    assert "acme_deploy" not in page


def test_its_steps_and_words_are_archived():
    run("ingest", *OPTIONS)
    assert query("s.db", "SELECT call_id, action, status FROM tool_calls ORDER BY 1") == [
        ("c1", "shell", "failed"),
        ("c2", "edit", "ok"),
        ("c3", "other", "ok"),
    ]
    assert query("s.db", "SELECT path, lines_added FROM file_changes") == [("tax.py", 1)]
    assert said() == ["Why does the cart test fail?", "The tax is missing.", "Then add it", "Added."]


def test_turning_conversations_on_reads_the_session_again(work):
    make_site(work, "keep_conversations: false")
    run("ingest", *OPTIONS)
    assert said() == []
    make_site(work)
    run("ingest", *OPTIONS)
    assert len(said()) == 4


def test_the_words_of_a_session_in_two_places_are_merged(work):
    first = work / "logs/first.toy"
    lines = first.read_text().splitlines(keepends=True)
    first.write_text("".join(lines[:5]))
    (work / "more").mkdir()
    (work / "more/first.toy").write_text("".join(lines[5:]))
    run("ingest", *OPTIONS, "--source", "more")
    assert said() == ["Why does the cart test fail?", "The tax is missing.", "Then add it", "Added."]


def test_files_that_no_reader_knows_are_left_and_counted(work):
    (work / "logs/metrics.jsonl").write_text('{"type": "gauge", "value": 1}\n')
    (work / "logs/package.json").write_text('{"name": "shop"}')
    (work / "logs/empty.jsonl").touch()
    (work / "logs/notes.txt").write_text("Not even JSON")
    assert "Left 2 files that no reader knows." in run("ingest", *OPTIONS).output
    assert query("s.db", "SELECT id, harness FROM sessions") == [("first", "toy")]
