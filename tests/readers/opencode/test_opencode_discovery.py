"""Where sessions are looked for, and what is left alone."""

import sqlite3
from contextlib import closing

import pytest

import runatlas
from runatlas.readers.discovery import discover, walk
from tests.readers.opencode.builder import LAYOUTS, Agent, write
from tests.running import make_site, query, run


def session(id="ses_root", **fields):
    return Agent(id, **fields).prompt(1).reply(2)


def ids_at(path):
    return [trace.id for trace in runatlas.read(path)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_auto_keeps_to_this_repos_sessions(layout, home, work):
    make_site(work)
    ours = session("ses_ours", directory=str(work / "docs"))
    write(home / ".local/share/opencode", layout, ours, Agent("ses_theirs").prompt(3).reply(4))
    run("ingest", "--store", "s.db")
    assert query("s.db", "SELECT id FROM sessions") == [("ses_ours",)]


@pytest.mark.parametrize(
    ("variables", "place"),
    [
        ({"XDG_DATA_HOME": "{home}/data"}, "data/opencode/opencode.db"),
        ({"OPENCODE_DB": "{home}/history"}, "history"),
        ({"OPENCODE_DB": "mine"}, ".local/share/opencode/mine"),
        ({"OPENCODE_DB": ":memory:"}, ".local/share/opencode/opencode-dev.db"),
    ],
)
def test_auto_honours_the_variables_and_the_channels(variables, place, home, work, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(home=home))
    (home / place).parent.mkdir(parents=True, exist_ok=True)
    (write(work, "1.x", session()) / "opencode.db").rename(home / place)
    run("ingest", "--source", "auto", "--scope", "all", "--store", "s.db")
    assert query("s.db", "SELECT id FROM sessions") == [("ses_root",)]


@pytest.mark.parametrize("name", ["backup.sqlite", "opencode.db.bak", "what? 100% #1"])
def test_a_named_database_is_known_by_its_content(name, work):
    assert ids_at((write(work, "2.x", session()) / "opencode.db").rename(work / name)) == ["ses_root"]


def test_a_named_session_file_brings_its_children_and_no_others(work):
    main = session()
    write(work, "json", main, main.child("ses_a", 3).prompt(4), session("ses_other"))
    (trace,) = runatlas.read(work / "storage/session/shop/ses_root.json")
    assert [agent.id for agent in trace.agents] == ["main", "ses_a"]


def test_no_reader_is_offered_credentials_checkouts_or_another_programs_database(work):
    write(write(work, "json", session("ses_old")), "1.x", session())
    for name in ("auth.json", "mcp-auth.json", "storage/session_share/ses_old.json", "worktree/shop/package.json"):
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_text("{}")
    with closing(sqlite3.connect(work / "other.db")) as db:
        db.execute("CREATE TABLE session (id, token)")
    assert sorted(file.basename for file in walk(work)) == ["opencode.db", "ses_old.json"]
    assert discover(work).unknown == []


def test_an_emptied_session_file_gives_a_notice_and_its_messages_count(work):
    write(work, "json", Agent().prompt(1).reply(2, path={"cwd": "/work/shop"}, role=None))
    (work / "storage/session/shop/ses_root.json").write_bytes(b"")
    (trace,) = runatlas.read(work)
    assert (trace.cwd, len(trace.usage)) == ("/work/shop", 1)
    assert [notice.damage for notice in trace.notices] == ["odd_field", "cut_off"]


def test_a_damaged_file_costs_only_its_own_record(work):
    write(work, "json", Agent().prompt(1).step(2).call(3, "bash", {"command": "ls"}).reply(5, "Done."))
    damaged = work / "storage/message/ses_root/msg_ses_root_0001.json"
    damaged.write_bytes(damaged.read_bytes()[:30])
    (trace,) = runatlas.read(work)
    assert [(notice.damage, notice.file) for notice in trace.notices] == [
        ("cut_off", "message/ses_root/msg_ses_root_0001.json")
    ]
    assert (len(trace.spans), len(trace.usage), trace.agents[0].result) == (1, 1, "Done.")
