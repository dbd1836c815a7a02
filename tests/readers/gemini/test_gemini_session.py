"""Usage, rewrites, forks and subagents."""

import json

import pytest

from tests.readers.gemini.builder import (
    CHILD,
    ROOT,
    call,
    child,
    header,
    invoke,
    message,
    prompt,
    read,
    reply,
    shell,
    words,
    write,
)
from tests.running import query, run

FORK = "f0000000-0000-4000-8000-000000000002"
both_forms = pytest.mark.parametrize("ending", [".json", ".jsonl"])


def outcomes(trace):
    return {agent.id: (agent.outcome, agent.outcome_source) for agent in trace.agents}


def edges(trace):
    return [(edge.kind, edge.sender, edge.receiver, edge.source, edge.t_ms) for edge in trace.edges]


@both_forms
def test_cached_input_and_thoughts_count_once(home, ending):
    write(home, header(), prompt(1), reply(2, "Done.", input=900, cached=600, thoughts=5, tool=7), ending=ending)
    (usage,) = read(home).usage
    assert (usage.model, usage.counts) == ("gemini-2.5-pro", (307, 15, 600, 0, 0))


def test_a_message_that_is_written_again_counts_once_and_loses_nothing(home):
    full = reply(2, "Looking.", shell(3, "ls", "a.py"))
    masked = message(2, "gemini", [{"text": "Masked."}], toolCalls=[shell(3, "ls", "[masked]")])
    write(home, header(), prompt(1), reply(2, "Looking."), full, {"$set": {"messages": [masked]}})
    trace = read(home)
    assert ([usage.input for usage in trace.usage], [span.status for span in trace.spans]) == ([100], ["ok"])
    assert words(home) == [("said", "Fix the total."), ("said", "Looking."), ("input", "ls"), ("output", "a.py")]


@pytest.mark.parametrize(
    "undo", [{"$rewindTo": "user-1"}, {"$set": {"messages": []}}, {"$patch": {"removeIds": ["user-1", "gemini-2"]}}]
)
def test_what_was_undone_was_still_paid_for(home, undo):
    write(home, header(), prompt(1), reply(2, "One way."), undo, prompt(3, "Again."), reply(4, "Another."))
    trace = read(home)
    assert (len(trace.usage), len(trace.turns), trace.notices) == (2, 2, ())


def test_the_archive_keeps_requests_that_a_rewrite_took_out_of_the_file(home, work):
    write(home, header(), prompt(1), reply(2, "First.", input=1), prompt(3, "On."), reply(4, "Second."), ending=".json")
    run("ingest", "--source", home, "--store", "s.db")
    rewound = [prompt(1), reply(2, "First.", input=1), prompt(5, "No."), reply(6, "Third.", input=10_000)]
    write(home, header(), *rewound, ending=".json")
    run("ingest", "--source", home, "--store", "s.db")
    assert query(work / "s.db", "SELECT sum(input_tokens) FROM token_usage") == [(10_101,)]


def test_an_upgraded_file_and_a_stub_belong_to_one_session(home):
    begun = [header(), prompt(1), reply(2, "Done.")]
    write(home, *begun, ending=".json")
    write(home, *begun, header(70), prompt(71, "More."), reply(72, "Done too."))
    context = {"$set": {"messages": [prompt(70, "<session_context>\nA tree\n</session_context>")]}}
    write(home, header(70), context, name="session-2026-02-02T09-01-5e551011")
    trace = read(home)
    assert [(usage.t_ms, usage.inherited) for usage in trace.usage] == [(1000, False), (71_000, False)]
    assert [turn.prompt for turn in trace.turns] == ["Fix the total.", "More."]


def test_a_compaction_repeats_no_turn_but_a_person_may(home):
    kept = [
        prompt(10, "<state_snapshot>The total.</state_snapshot>"),
        message(10.001, "gemini", [{"text": "Got it. Thanks for the additional context!"}]),
        prompt(10.002, "Go on."),
        message(10.003, "gemini", [{"text": "Done."}]),
    ]
    write(home, header(), prompt(1, "Go on."), reply(2, "Done."), *kept, prompt(10.04, "Go on."), reply(10.5, "Again."))
    trace = read(home)
    assert [turn.start_ms for turn in trace.turns] == [0, 9040]
    assert [compaction.t_ms for compaction in trace.compactions] == [9000]
    assert [text for _, text in words(home)] == ["Go on.", "Done.", "Go on.", "Again."]


@pytest.mark.parametrize("origin_first", [True, False])
def test_a_fork_owns_nothing_that_it_copied(home, work, origin_first):
    history = [prompt(1), reply(2, "", invoke(6, "Look.", agentId=CHILD)), reply(7, "Done.")]
    origin = write(home, header(), *history)
    imported = message(60, "info", "Imported session from /elsewhere/a.jsonl", id="import-1")
    fork = write(home, header(60, FORK), imported, *history, prompt(61, "Otherwise."), reply(62, "Done.", input=5))
    for path in (origin, fork) if origin_first else (fork, origin):
        run("ingest", "--source", path, "--store", "s.db")
    store = work / "s.db"
    assert query(store, "SELECT id, forked_from FROM sessions ORDER BY id") == [(ROOT, None), (FORK, ROOT)]
    spent = "SELECT session_id, sum(input_tokens) FROM token_usage GROUP BY 1 ORDER BY 1"
    assert query(store, spent) == [(ROOT, 200), (FORK, 5)]
    assert query(store, "SELECT session_id FROM orchestration_edges") == [(ROOT,)]
    assert query(store, "SELECT * FROM session_links") == [(ROOT, FORK, "fork", "shared_history")]
    shown = run("show", FORK, "--json", "--source", home, "--store", store)
    assert json.loads(shown.output)["forked_from"] == ROOT
    run("forget", ROOT, "--store", store)
    assert (query(store, "SELECT forked_from FROM sessions"), query(store, spent)) == ([(None,)], [(FORK, 5)])


def test_a_title_is_the_summary_unless_that_quotes_a_prompt(home):
    write(home, header(), prompt(1), reply(2, "Done."), {"$set": {"summary": "Rounding of totals"}})
    assert read(home).title == "Rounding of totals"
    write(home, header(), prompt(1), reply(2, "Done."), {"$set": {"summary": "Fix the total"}})
    assert read(home).title is None


def test_a_subagent_ends_when_it_completes_and_returns_when_the_batch_does(home):
    write(home, header(), prompt(0), reply(2, "", invoke(9, "Look.", agentId=CHILD)), reply(10, "Done."))
    write(home, *child(3, "Look.", {"response": "All is well."}))
    trace = read(home)
    agent = trace.agents[1]
    assert (agent.agent_type, agent.prompt, agent.result) == ("explore", "Look.", "All is well.")
    assert (agent.outcome, agent.outcome_source, agent.outcome_ms) == ("done", "yield", 5000)
    assert edges(trace) == [("spawn", "main", CHILD, "tool_use", 2000), ("result", CHILD, "main", "tool_result", 9000)]
    assert (trace.spans[0].kind, trace.spans[0].other_id) == ("wait", CHILD)


@pytest.mark.parametrize(
    ("reason", "outcome", "status"),
    [("MAX_TURNS", "failed", "failed"), ("TIMEOUT", "failed", "failed"), ("ABORTED", "stopped", "interrupted")],
)
def test_a_successful_call_may_tell_of_a_subagent_that_was_not(home, reason, outcome, status):
    write(home, header(), prompt(0), reply(2, "", invoke(9, "Look.", "Out of time.", reason, agentId=CHILD)))
    write(home, *child(3, "Look.", None), reply(4, "It looks fine."), prompt(5, "You have one final chance."))
    trace = read(home)
    assert (outcomes(trace)[CHILD], trace.agents[1].result) == ((outcome, "tool_result"), "Out of time.")
    assert (trace.spans[0].status, len(trace.turns)) == (status, 2)


def test_a_refused_call_starts_no_subagent(home):
    refused = call(3, "invoke_agent", {"agent_name": "nobody", "prompt": "Look."}, "Not found.", "error")
    write(home, header(), prompt(0), reply(2, "", refused))
    assert list(outcomes(read(home))) == ["main"]


def test_a_killed_root_still_names_its_subagents(home):
    asked = [invoke(2, task, agent=task[:-1], status="scheduled", id=task) for task in ("docs.", "tests.")]
    write(home, header(), prompt(0), reply(2, "", *asked))
    write(home, *child(3, "tests.", agent_id="a"))
    write(home, *child(4, "docs.", None, agent_id="b"))
    trace = read(home)
    assert [(agent.agent_type, agent.outcome) for agent in trace.agents[1:]] == [("tests", "done"), ("docs", None)]
    assert [edge.source for edge in trace.edges] == ["directory", "directory"]


def test_words_before_a_call_that_is_not_yet_written_are_no_final_answer(home):
    write(home, header(), prompt(0), reply(2, "I will ask for help."))
    write(home, *child(3, "Look.", None))
    assert outcomes(read(home)) == {"main": (None, None), CHILD: (None, None)}


def test_agents_that_are_tools_and_share_a_prompt_are_told_apart_by_their_results(home):
    done = call(9, "scout", {"query": "Look."}, "Subagent 'scout' finished.\nTermination Reason: GOAL\nResult:\nFine.")
    failed = call(9, "critic", {"query": "Look."}, "Subagent 'critic' failed. Error: 400")
    write(home, header(), prompt(0), reply(2, "", done, failed), ending=".json")
    write(home, *child(3, "Look.", None, agent_id="a"), ending=".json")
    write(home, *child(4, "Your task:\nLook.", agent_id="b"), ending=".json")
    trace = read(home)
    assert [agent.agent_type for agent in trace.agents] == [None, "critic", "scout"]
    assert (outcomes(trace)["a"], outcomes(trace)["b"]) == (("failed", "prompt_match"), ("done", "yield"))


@pytest.mark.parametrize(("kind", "source"), [("subagent", "parent_id"), (None, "prompt_match")])
def test_an_old_subagent_has_the_id_of_its_root(home, kind, source):
    asked = call(70, "codebase_investigator", {"objective": "Map the cart."})
    write(home, header(kind=None), prompt(0), reply(2, "", asked), ending=".json")
    name = "session-2026-02-02T09-01-5e551011"
    write(
        home, header(60, kind=kind), *child(60, "<objective>Map the cart.</objective>")[1:], name=name, ending=".json"
    )
    trace = read(home)
    assert edges(trace) == [("spawn", "main", name, source, 2000)]
    assert [usage.agent_id for usage in trace.usage] == ["main", name]


def test_a_subagent_whose_file_is_gone_is_known_from_its_call(home):
    write(home, header(), prompt(0), reply(2, "", invoke(9, "Look.", agentId=CHILD)))
    agent = read(home).agents[1]
    assert (agent.has_transcript, agent.outcome, agent.result) == (False, "done", "Fine.")
