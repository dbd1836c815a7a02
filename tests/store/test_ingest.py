import itertools
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runatlas.store import scan
from tests.running import contents, output_tokens, query, rows, run
from tests.transcripts import FIRST, SECOND, THIRD, Session, family, tokens, workflow

pytestmark = pytest.mark.usefixtures("work")

FAMILY = {"1/main": 400, "1/a1": 200, "1/a2": 100, "1/a3": 100_000}


def ingest(source="projects", store="s.db"):
    return run("ingest", "--source", source, "--store", store).stdout


def test_token_sums_equal_the_transcripts():
    family().write("projects")
    ingest()
    assert output_tokens("s.db") == FAMILY
    assert query("s.db", "SELECT sum(input_tokens), sum(cache_read_tokens) FROM token_usage") == [(80, 0)]


def test_an_edge_has_the_time_of_its_spawn():
    family().write("projects")
    ingest()
    sql = "SELECT parent_agent_id, source, created_at FROM orchestration_edges WHERE child_agent_id = 'a3'"
    assert query("s.db", sql) == [("a1", "tool_use", "2026-09-14T09:00:04.000Z")]


def test_a_second_ingest_reads_nothing_and_changes_no_byte(work):
    family().write("projects")
    ingest()
    before = contents(work)
    assert ingest().startswith("Read 0 sessions; 1 unchanged.")
    assert contents(work) == before


def test_a_deleted_store_is_rebuilt_to_the_same_rows():
    family().write("projects")
    workflow(SECOND).write("projects")
    ingest()
    before = rows("s.db")
    os.remove("s.db")
    ingest()
    assert rows("s.db") == before
    assert len(before["orchestration_edges"]) == 8


def test_the_store_is_private():
    family().write("projects")
    ingest()
    assert os.stat("s.db").st_mode & 0o777 == 0o600


def test_a_better_parser_reads_the_files_again(monkeypatch):
    family().write("projects")
    ingest()
    monkeypatch.setattr(scan, "parser_digest", lambda: "better")
    assert ingest().startswith("Read 1 session;")


@pytest.mark.parametrize("name", sorted(workflow().files() | family().files()))
@pytest.mark.parametrize("kept", [None, 0, 0.3, 0.7], ids=["deleted", "emptied", "a third", "two thirds"])
def test_a_file_that_vanishes_or_shrinks_takes_nothing_with_it(name, kept):
    session = family() if name in family().files() else workflow()
    path = session.write("projects") / name
    ingest()
    before = rows("s.db")
    if kept is None:
        path.unlink()
    else:
        os.truncate(path, int(path.stat().st_size * kept))
    assert ingest().startswith("Read 1 session;")
    assert rows("s.db") == before


def test_a_file_that_was_cut_and_has_grown_past_its_old_size_loses_nothing():
    session = family()
    session.write("projects")
    ingest()
    del session.main.records[2:]
    session.main.prompt(700, "word " * 2000).reply(701, usage=tokens(7))
    session.write("projects")
    ingest()
    assert output_tokens("s.db") == FAMILY | {"1/main": 407}
    assert len(rows("s.db")["orchestration_edges"]) == 3


def test_a_moved_session_and_one_in_two_places_count_once():
    folder = family().write("projects")
    ingest()
    shutil.copytree(folder, "projects/copy")
    ingest()
    assert output_tokens("s.db") == FAMILY
    shutil.move("projects", "elsewhere")
    ingest("elsewhere")
    assert output_tokens("s.db") == FAMILY


def test_a_teammate_keeps_its_id_when_its_first_file_is_deleted():
    session = Session()
    session.main.prompt(0).call(1, "Agent", "c", name="ann", team_name="crew").result(1, "c", status="teammate_spawned")
    first = session.agent("af", agentType="ann").prompt(2, "<teammate-message>Go.").reply(3)
    session.agent("aa", agentType="ann").copy(first).prompt(8, "<teammate-message>More.").reply(9)
    folder = session.write("projects")
    ingest()
    before = rows("s.db")
    for agent in ("af", "aa"):
        for path in folder.rglob(f"agent-{agent}.*"):
            path.unlink()
        ingest()
        assert rows("s.db") == before


def forks_of_forks(marked):
    origin, sessions = family(), []
    sessions.append(origin)
    for session_id, t in ((SECOND, 1000), (THIRD, 2000)):
        fork = Session(session_id)
        fork.main.copy(sessions[-1].main, **({} if marked else {"sessionId": session_id}))
        fork.main.prompt(t).reply(t + 1, usage=tokens(t))
        sessions.append(fork)
    return sessions


@pytest.mark.parametrize("marked", [True, False], ids=["marked", "unmarked"])
@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_forks_of_forks_pay_only_for_their_own_in_any_order(marked, order):
    sessions = forks_of_forks(marked)
    for index in order:
        sessions[index].write("projects")
        ingest()
    assert output_tokens("s.db") == FAMILY | {"2/main": 1000, "3/main": 2000}
    assert query("s.db", "SELECT id, forked_from FROM sessions ORDER BY id") == [
        (FIRST, None),
        (SECOND, FIRST),
        (THIRD, SECOND),
    ]
    assert query("s.db", "SELECT DISTINCT session_id FROM orchestration_edges") == [(FIRST,)]
    assert query("s.db", f"SELECT started_at FROM sessions WHERE id = '{SECOND}'") == [("2026-09-14T09:16:40.000Z",)]


def test_a_message_id_alone_does_not_make_a_copy():
    for session_id in (FIRST, SECOND):
        Session(session_id).main.prompt(0).reply(1, id="msg_1", requestId=None).session.write("projects")
    ingest()
    assert output_tokens("s.db") == {"1/main": 100, "2/main": 100}


def all_kinds():
    session = family()
    session.launch(700)
    session.step("b1", 701, 705)
    session.step("b2", 701, 704, result=None)
    session.main.call(710, "Agent", "c", name="ann", team_name="crew").result(710, "c", status="teammate_spawned")
    first = session.agent("af", agentType="ann").prompt(711, "<teammate-message>Go.").reply(712)
    session.agent("aa", agentType="ann").copy(first).prompt(718, "<teammate-message>More.").reply(719)
    session.agent("aside_question-1").copy(session.main).prompt(730).reply(731)
    fork = Session(SECOND)
    fork.main.copy(session.main, sessionId=SECOND).prompt(900).reply(901)
    return session.files() | fork.files()


ALL_KINDS = all_kinds()


@settings(max_examples=30)
@given(st.lists(st.lists(st.floats(0, 1.5), min_size=len(ALL_KINDS), max_size=len(ALL_KINDS)), min_size=1, max_size=3))
def test_growing_prefixes_in_any_file_order_end_in_the_rows_of_one_ingest(steps):
    with tempfile.TemporaryDirectory() as folder:
        source, written = Path(folder, "projects"), dict.fromkeys(ALL_KINDS, 0)
        source.mkdir()
        for shares in [*steps, [1] * len(ALL_KINDS)]:
            for (name, data), share in zip(ALL_KINDS.items(), shares, strict=True):
                if (size := int(len(data) * share)) > written[name]:
                    (source / name).parent.mkdir(parents=True, exist_ok=True)
                    (source / name).write_bytes(data[:size])
                    written[name] = size
            ingest(source, f"{folder}/grown.db")
        ingest(source, f"{folder}/once.db")
        assert rows(f"{folder}/grown.db") == rows(f"{folder}/once.db")
