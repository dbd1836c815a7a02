import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.readers.omp.builder import (
    ROOT,
    call,
    claim_sessions,
    entry,
    files_in,
    header,
    incoming,
    prompt,
    read,
    read_session,
    reply,
    write,
)

SPAWN = call(2, "task", details={"progress": [{"id": "Docs"}]})
CHILD = [header(3), prompt(4), *call(5, "yield", details={"status": "success", "data": "Written."})]
RECORD = "01M9SYTVQG39MMV97SZGY6V9EQ"


def edges(trace, kind):
    return [(edge.sender, edge.receiver, edge.t_ms) for edge in trace.edges if edge.kind == kind]


@pytest.mark.parametrize(
    ("tool", "arguments", "details"),
    [
        ("write", {"path": "agent://Docs", "content": "More."}, {"message": {"receipts": [{"to": "Docs"}]}}),
        ("hub", {"op": "send", "message": "More."}, {"receipts": [{"to": "Docs"}, {"to": "X", "outcome": "failed"}]}),
        ("irc", {"op": "send", "message": "More."}, {"delivered": ["Docs"]}),
    ],
    ids=["18.3", "17.0", "14.9"],
)
def test_a_message_is_one_event_and_its_woken_recipient_has_no_outcome(tmp_path, tool, arguments, details):
    write(tmp_path, "", header(), prompt(1), *SPAWN, *call(8, tool, arguments, details))
    write(tmp_path, "Docs", *CHILD, incoming(8.5, "Main", "More."))
    trace = read(tmp_path)
    assert edges(trace, "message") == [("main", "Docs", 8500)]
    assert edges(trace, "result") == [("Docs", "main", 6000)]
    assert [(agent.id, agent.outcome) for agent in trace.agents] == [("main", None), ("Docs", None)]


def test_a_child_is_done_when_its_parent_accepts_it(tmp_path):
    jobs = {"jobs": [{"id": "Docs-1", "agentId": "Docs", "type": "task", "status": "completed"}]}
    write(tmp_path, "", header(), prompt(1), *SPAWN, *call(7, "wait", details=jobs))
    write(tmp_path, "Docs", *CHILD)
    trace = read(tmp_path)
    assert (trace.agents[1].outcome, trace.agents[1].outcome_ms) == ("done", 8000)
    assert [(span.start_ms, span.end_ms) for span in trace.spans if span.kind == "wait"] == [(7000, 8000)]


@pytest.mark.parametrize(("stop", "outcome"), [("stop", "done"), ("error", "failed"), ("aborted", "stopped")])
def test_main_takes_the_outcome_of_its_last_reply(tmp_path, stop, outcome):
    write(tmp_path, "", header(), prompt(1), reply(2, stop))
    assert read(tmp_path).agents[0].outcome == outcome


def test_fork_does_not_pay_for_copied_history(tmp_path):
    write(tmp_path, "", header(), prompt(1), *SPAWN)
    write(tmp_path, "Docs", *CHILD)
    origin = read(tmp_path)
    write(tmp_path, "", header(20, parentSession="s0"), prompt(1), *SPAWN, prompt(21), reply(22))
    fork = read(tmp_path)
    assert (fork.forked_from, [agent.id for agent in fork.agents], fork.edges) == ("s0", ["main"], ())
    assert {usage.key for usage in fork.usage if usage.inherited} == {usage.key for usage in origin.usage}
    assert [usage.reported_usd for usage in fork.usage if not usage.inherited] == [0.25]


def test_agent_files_alone_are_a_session(tmp_path):
    write(tmp_path, "Docs", *CHILD)
    assert [(agent.id, agent.has_transcript) for agent in read(tmp_path).agents] == [("main", False), ("Docs", True)]


def test_files_named_as_claude_codes_are_not_claimed(tmp_path):
    for name in ("agent-a1.jsonl", "journal.jsonl", "renamed.jsonl"):
        (tmp_path / name).write_text(json.dumps(header()))
    assert [session.files[0].name for session in claim_sessions(files_in(tmp_path))] == ["renamed.jsonl"]


@pytest.mark.parametrize(("title", "kept"), [("Fix the cart", None), ("Cart repair", "Cart repair")])
def test_a_title_cut_from_a_prompt_is_dropped(tmp_path, title, kept):
    write(tmp_path, "", header(title=title), prompt(1, "Fix the cart, please."))
    assert read(tmp_path).title == kept


@pytest.mark.parametrize(("command", "found"), [("runatlas project decide X", [RECORD]), ("cat log", [])])
def test_a_receipt_counts_only_from_the_call_that_made_it(tmp_path, command, found):
    write(tmp_path, "", header(), prompt(1), *call(2, "bash", {"command": command}, output=f"recorded {RECORD}"))
    assert [reference.value for reference in read(tmp_path).references] == found


@given(st.data())
def test_no_mutation_raises(tmp_path_factory, data):
    folder = tmp_path_factory.mktemp("omp")
    write(folder, "", header(), prompt(1), *SPAWN, entry(6, "compaction"), incoming(7, "Docs", "Hi."), reply(8))
    write(folder, "Docs", *CHILD)
    (session,) = claim_sessions(files_in(folder))
    for path in sorted(folder.rglob("*.jsonl")):
        raw = path.read_bytes()
        for at, noise in data.draw(st.lists(st.tuples(st.integers(0, len(raw)), st.binary(max_size=4)), max_size=6)):
            raw = raw[:at] + noise + raw[at + 1 :]
        path.write_bytes(raw)
    trace = read_session(session)
    assert trace == read_session(session)
    assert {end for edge in trace.edges for end in (edge.sender, edge.receiver)} <= {one.id for one in trace.agents}


def test_messages_and_advisors_match_the_corpus(shared):
    corpus = shared / "corpus/omp"
    traces = {session.session_id: read_session(session) for session in claim_sessions(files_in(corpus))}
    for session_id, truth in json.loads((corpus / "truth.json").read_text())["sessions"].items():
        trace = traces[session_id]
        sent = sorted((message["from"], message["to"]) for message in truth["messages"])
        assert sorted(edge[:2] for edge in edges(trace, "message")) == sent
        notes = {
            agent.advises: sum(
                len(span.text.split("\n\n")) for span in trace.spans if span.other_id == agent.id and span.text
            )
            for agent in trace.agents
            if agent.kind == "advisor"
        }
        assert notes == {advisor["host"]: advisor["notes"] for advisor in truth["advisors"]}


@pytest.mark.parametrize("inline", [{}, {"messages": [reply(4)["message"]]}])
def test_a_run_of_pi_subagents_is_one_agent_that_pays_once(tmp_path, inline):
    row = {"agent": "scout", "exitCode": 0, "sessionFile": f"/elsewhere/{ROOT}/5f31/run-0/session.jsonl", **inline}
    write(tmp_path, None, header(), prompt(1), *call(4, "subagent", details={"results": [row]}))
    write(tmp_path, "5f31/run-0/session", header(4), prompt(4), reply(4.5))
    trace = read(tmp_path)
    assert [(a.id, a.agent_type, a.outcome) for a in trace.agents[1:]] == [("5f31-run-0", "scout", "done")]
    assert (trace.harness, [usage.agent_id for usage in trace.usage]) == ("pi", ["main", "5f31-run-0"])
    assert edges(trace, "spawn") == [("main", "5f31-run-0", 4000)]


def test_a_stream_of_events_is_no_session(tmp_path):
    events = [header(), {"type": "agent_start"}, {"type": "message_end", "message": reply(1)["message"]}]
    (tmp_path / "5f31_scout.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    assert claim_sessions(files_in(tmp_path)) == []


def test_a_pull_request_is_a_reference(tmp_path):
    url = "https://github.com/o/r/pull/7"
    write(tmp_path, None, header(), prompt(1), *call(2, "bash", {"command": "gh pr create --fill"}, output=url))
    assert [(reference.kind, reference.value) for reference in read(tmp_path).references] == [("pr", url)]


def test_another_programs_records_are_left_whatever_their_name_or_folder(tmp_path):
    write(tmp_path, "", {"level": "info", "type": "log"})
    assert claim_sessions(files_in(tmp_path)) == []
    write(tmp_path, "", header(), prompt(1))
    write(tmp_path, "results", {"score": 1})
    write(tmp_path, "Headless", prompt(2), reply(3))
    assert [agent.id for agent in read(tmp_path).agents] == ["main", "Headless"]


@pytest.mark.parametrize(("t", "turns"), [(100, [(1000, 100_000)]), (200, [(1000, 2000), (200_000, 200_000)])])
def test_a_retry_soon_after_carries_the_turn_on(tmp_path, t, turns):
    write(tmp_path, "", header(), prompt(1), reply(2, "error"), reply(t))
    assert [(turn.start_ms, turn.end_ms) for turn in read(tmp_path).turns] == turns


def test_no_turn_starts_inside_the_one_before(tmp_path):
    write(tmp_path, "", header(), prompt(1), reply(5), prompt(3), reply(6))
    assert [(turn.start_ms, turn.end_ms) for turn in read(tmp_path).turns] == [(1000, 5000), (5000, 6000)]


def test_being_cut_off_after_a_yield_is_no_stop(tmp_path):
    write(tmp_path, "", header(), prompt(1), *SPAWN)
    write(tmp_path, "Docs", *CHILD, reply(7, "aborted"))
    child = read(tmp_path).agents[1]
    assert (child.outcome, child.outcome_source, child.result) == ("done", "yield", "Written.")


def test_the_model_of_a_side_call_is_not_the_agents(tmp_path):
    write(tmp_path, "", header(), prompt(1), entry(2, "model_usage", model="small", usage={"input": 10}))
    trace = read(tmp_path)
    assert (trace.agents[0].model, [usage.model for usage in trace.usage]) == (None, ["small"])
