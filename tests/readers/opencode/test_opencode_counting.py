"""Each request counts once, through forks, upgrades and undos."""

import shutil

import pytest

import runatlas
from tests.readers.opencode.builder import LAYOUTS, Agent, tokens, write
from tests.running import query, rows, run

OUTPUT = "SELECT session_id, sum(output_tokens) FROM token_usage GROUP BY 1"


def ingest(store="s.db"):
    return run("ingest", "--source", "data", "--store", store).output


@pytest.mark.parametrize(("total", "output", "reported_usd"), [(150, 50, None), (180, 80, 0.01), (None, 80, 0.01)])
def test_the_total_tells_whether_output_includes_reasoning(total, output, reported_usd, tmp_path):
    main = Agent().prompt(1).reply(2, tokens=tokens(50, reasoning=30, total=total))
    (trace,) = runatlas.read(write(tmp_path, "json", main))
    assert [(usage.output, usage.reported_usd) for usage in trace.usage] == [(output, reported_usd)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_fork_pays_for_nothing_that_it_copied(layout, work):
    main = Agent().prompt(1).step(2, tokens=tokens(1))
    child = main.child("ses_child", 4).prompt(5).reply(6, tokens=tokens(2))
    main.spawn(3, child, until=8).reply(9, tokens=tokens(4))
    fork = main.fork("ses_fork", 20).prompt(21).reply(22, tokens=tokens(8))
    again = fork.fork("ses_again", 30).prompt(31).reply(32, tokens=tokens(16))
    sibling = main.fork("ses_sibling", 40).prompt(41).reply(42, tokens=tokens(32))
    write(work / "data", layout, main, child, fork, again, sibling)
    ingest()
    assert dict(query("s.db", OUTPUT)) == {"ses_root": 7, "ses_fork": 8, "ses_again": 16, "ses_sibling": 32}
    source = "fork_marker" if layout == "2.x" else "shared_history"
    assert sorted(query("s.db", "SELECT from_session_id, to_session_id, source FROM session_links")) == [
        ("ses_fork", "ses_again", source),
        ("ses_root", "ses_fork", source),
        ("ses_root", "ses_sibling", source),
    ]
    assert query("s.db", "SELECT session_id FROM tool_calls") == [("ses_root",)]


def test_sessions_that_happen_to_be_alike_each_pay(work):
    write(work / "data", "1.x", Agent("ses_a").prompt(1).reply(2), Agent("ses_b").prompt(1).reply(2))
    ingest()
    assert query("s.db", OUTPUT) == [("ses_a", 10), ("ses_b", 10)]


def test_a_fork_keeps_its_link_when_its_origin_is_deleted(work):
    main = Agent().prompt(1).reply(2)
    fork = main.fork("ses_fork", 20).prompt(21).reply(22)
    write(work / "data", "1.x", main, fork)
    ingest()
    shutil.rmtree("data")
    write(work / "data", "1.x", fork.prompt(31).reply(32))
    ingest()
    assert query("s.db", "SELECT forked_from FROM sessions WHERE id = 'ses_fork'") == [("ses_root",)]
    assert dict(query("s.db", OUTPUT)) == {"ses_root": 10, "ses_fork": 20}


def test_a_session_that_two_upgrades_copied_counts_once(work):
    main = Agent().prompt(1).step(2, tokens=tokens(50, reasoning=30, total=150)).call(3, "bash", {"command": "ls"})
    write(work / "data", "json", main, Agent("ses_left").prompt(4).reply(5))
    ingest()
    write(work / "data", "1.x", main.reply(6, "So far", summary=True, tokens=tokens(7)))
    ingest()
    main.messages[-1][0]["tokens"] = None  # The upgrade to 2.x drops these.
    write(work / "data", "2.x", main.prompt(10).reply(11, tokens=tokens(100)))
    ingest()
    ingest("once.db")
    assert dict(query("s.db", OUTPUT)) == {"ses_root": 157, "ses_left": 10}
    assert rows("s.db") == rows("once.db")
    assert [len(trace.compactions) for trace in runatlas.read("data")] == [0, 1]


def test_what_1x_added_after_the_upgrade_counts(work):
    main = Agent().prompt(1).reply(2)
    write(work, "2.x", main)
    (trace,) = runatlas.read(write(work, "1.x", main.prompt(5).reply(6)))
    assert (len(trace.turns), len(trace.usage)) == (2, 2)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_undo_takes_nothing_from_the_archive(layout, work):
    write(work / "data", layout, Agent().prompt(1).reply(2).prompt(5).reply(6))
    ingest()
    shutil.rmtree("data")
    write(work / "data", layout, Agent().prompt(1).reply(2))
    assert "Read 1 session" in ingest()
    assert query("s.db", OUTPUT) == [("ses_root", 20)]
