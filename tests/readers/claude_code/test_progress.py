"""A subagent whose own file is absent is read from its parent's progress records."""

import pytest

from tests.running import query, run, trace_of
from tests.transcripts import SECOND, Session, tokens


def relaying(own_file=False, **fields):
    """As in real files, progress repeats the prompt, calls and results, and no text."""
    session = Session()
    child = session.main.prompt(0).spawn(1, "a1")
    call = {"type": "tool_use", "id": "c", "name": "Read", "input": {"file_path": "/work/shop/a.py"}}
    child.reply(3, "Looking.", id="m", stop=None, usage=tokens(read=500), **fields)
    child.reply(4, id="m", stop="tool_use", blocks=[call], usage=tokens(read=500), **fields).result(5, "c")
    child.reply(8, usage=tokens(read=70), **fields)
    prompt, _, called, result, _ = child.records
    for t, record in ((2, prompt), (4, called), (5, result)):
        data = {"type": "agent_progress", "agentId": "a1", "message": record, "normalizedMessages": [prompt, called]}
        session.main.add("progress", t, parentToolUseID="call_a1", data=data)
    session.main.hear(9, "a1").reply(10)
    if not own_file:
        child.records = []
    return session


def cache_reads(*sessions, folder):
    """Ingests each in turn into one store."""
    store = folder / "store.db"
    for index, session in enumerate(sessions):
        run("ingest", "--source", session.write(folder / str(index)), "--store", store)
    assert query(store, "SELECT count(*) FROM tool_calls WHERE tool = 'Read' AND session_id LIKE '1%'") == [(1,)]
    return query(store, "SELECT sum(cache_read_tokens) FROM token_usage")[0][0]


def test_steps_and_usage_are_the_subagents(tmp_path):
    trace = trace_of(relaying(), tmp_path)
    assert [(u.cache_read, u.partial) for u in trace.usage if u.agent_id == "a1"] == [(500, True)]
    assert [(span.tool, span.status) for span in trace.spans if span.agent_id == "a1"] == [("Read", "ok")]


def test_it_works_until_its_parent_hears_of_it(tmp_path):
    trace = trace_of(relaying(), tmp_path)
    assert [turn.end_ms for turn in trace.turns if turn.agent_id == "a1"] == [9000]
    assert (trace.agents[1].outcome, trace.agents[1].end_ms) == ("done", 9000)


@pytest.mark.parametrize("fields", [{}, {"requestId": None}])
@pytest.mark.parametrize("files", [[True], [False, True], [True, False]])
def test_its_own_file_never_adds_to_the_same_response(tmp_path, files, fields):
    assert cache_reads(*(relaying(own_file, **fields) for own_file in files), folder=tmp_path) == 570


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("changes", [{}, {"sessionId": SECOND}])
def test_a_fork_does_not_pay_for_copied_progress(tmp_path, changes, order):
    origin = relaying()
    fork = Session(SECOND)
    fork.main.copy(origin.main, **changes).prompt(20).reply(21)
    assert cache_reads(*[origin, fork][::order], folder=tmp_path) == 500


def test_the_subagents_of_a_team_have_their_cache_reads(team):
    assert query(team.store, "SELECT sum(cache_read_tokens) FROM token_usage WHERE agent_id != 'main'") == [(37407370,)]
