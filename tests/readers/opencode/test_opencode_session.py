"""What a session holds, in each layout."""

import pytest

import runatlas
from runatlas.model.conversation import unpack
from runatlas.readers.discovery import find_sessions, read_session
from runatlas.readers.protocol import ReadOptions
from tests.readers.opencode.builder import LAYOUTS, Agent, tokens, write

DIFF = "Index: a.py\n====\n--- a.py\n+++ a.py\n@@ -1,2 +1 @@\n--- a comment\n-old\n+new\n"


@pytest.fixture(params=[*LAYOUTS, "2.x with rows for parts"])
def read(request, tmp_path):
    def read(*agents):
        write(tmp_path, request.param.split()[0], *agents, part_rows="rows" in request.param)
        (trace,) = runatlas.read(tmp_path)
        assert trace.notices == ()
        return trace

    return read


def words_in(folder):
    (found,) = find_sessions(folder)
    return [(words.part, words.text) for words in unpack(read_session(found, ReadOptions(True)).conversation)]


def edges_of(trace):
    return [(edge.kind, edge.sender, edge.receiver, edge.source) for edge in trace.edges]


def test_a_conversation_has_its_turns_words_and_usage(read, tmp_path):
    spent = tokens(20, reasoning=5, cache={"read": 300, "write": 40})
    main = Agent().prompt(1, "Why?").reply(2, "Rounding.", thinking="Hmm", tokens=spent).prompt(9, "Fix it")
    trace = read(main)
    assert (trace.harness, trace.title, trace.repo, trace.branch) == ("opencode", "Rounding", "shop", None)
    assert [(turn.trigger, turn.start_ms, turn.end_ms) for turn in trace.turns] == [
        ("person", 0, 2000),
        ("person", 8000, None),
    ]
    assert [(u.counts, u.provider, u.reported_usd) for u in trace.usage] == [((100, 25, 300, 40, 0), "anthropic", 0.01)]
    assert words_in(tmp_path) == [("said", "Why?"), ("said", "Rounding."), ("said", "Fix it")]


def test_an_answer_of_a_release_that_wrote_no_finish_ends_the_turn(read):
    assert read(Agent().prompt(1).reply(2, "Done.", finish=None)).agents[0].outcome == "done"


def test_a_placeholder_is_no_title(read):
    assert read(Agent(title="New session - 2026-05-28T20:26:40.000Z").prompt(1)).title is None


def test_each_way_that_a_call_ends(read, tmp_path):
    refusal = "The user rejected permission to use this specific tool call with the following feedback: Not here"
    main = Agent().prompt(1).step(2)
    main.call(3, "bash", {"command": "git commit"}, "[main 1a2b3c4] Round down\n", {"exit": 0})
    main.call(4, "bash", {"command": "make"}, metadata={"exit": 2})
    main.call(5, "bash", {"command": "sleep 99"}, "User aborted the command", {"exit": None})
    main.call(6, "read", {"filePath": "gone.py"}, status="error", error="File not found")
    main.call(7, "edit", {"filePath": "a.py"}, status="error", error=refusal)
    main.call(8, "grep", {"pattern": "tax"}, status="error", error="Tool execution aborted")
    main.call(9, "acme_deploy", status="running")
    trace = read(main)
    assert [(span.action, span.status, span.changes) for span in trace.spans] == [
        ("shell", "ok", ()),
        ("shell", "failed", ()),
        ("shell", "interrupted", ()),
        ("read", "failed", ()),
        ("edit", "rejected", ()),
        ("search", "interrupted", ()),
        ("other", None, ()),
    ]
    assert [(made.value, made.subject) for made in trace.references] == [("1a2b3c4", "Round down")]
    assert ("reason", "Not here") in words_in(tmp_path)


def test_changed_files_have_their_lines_where_those_are_on_record(read):
    patched = [{"file": "b.py", "patch": DIFF}, {"filePath": "/work/shop/c.py", "additions": 0, "deletions": 7}]
    main = Agent().prompt(1).step(2)
    main.call(3, "edit", {"filePath": "/work/shop/a.py"}, metadata={"diff": DIFF})
    main.call(4, "apply_patch", {"patchText": "*** Update File: b.py"}, metadata={"files": patched})
    main.call(5, "write", {"filePath": "new.py", "content": "1\n2\n"}, metadata={"exists": False})
    main.call(6, "write", {"path": "old.py", "content": "1\n"}, "Wrote file successfully")
    changes = [(c.path, c.lines_added, c.lines_removed) for span in read(main).spans for c in span.changes]
    assert changes == [("a.py", 1, 2), ("b.py", 1, 2), ("c.py", 0, 7), ("new.py", 2, 0), ("old.py", None, None)]


def test_todos_follow_the_whole_list(read):
    main = Agent().prompt(1).step(2)
    for t, status in ((3, "in_progress"), (5, "cancelled")):
        main.call(t, "todowrite", {"todos": [{"content": "Round", "status": status}]})
    assert [(todo.text, todo.status) for todo in read(main).todos] == [("Round", "in_progress"), ("Round", "abandoned")]


def test_a_child_is_joined_by_its_own_row_even_if_the_call_was_killed(read):
    main = Agent().prompt(1).step(2).call(3, "task", {"prompt": "Look"}, status="running")
    child = main.child("ses_a", 4).prompt(5).step(6)
    grandchild = child.child("ses_b", 7, "Rates", "general").prompt(8).reply(9, "Same.")
    trace = read(main, child, grandchild)
    assert edges_of(trace) == [("spawn", "main", "ses_a", "parent_id"), ("spawn", "ses_a", "ses_b", "parent_id")]
    assert [(agent.label, agent.agent_type, agent.outcome) for agent in trace.agents[1:]] == [
        ("Tax check", "explore", None),
        ("Rates", "general", "done"),
    ]


@pytest.mark.parametrize(("error", "outcome"), [("APIError", "failed"), ("MessageAbortedError", "stopped")])
def test_a_childs_own_error_outranks_a_completed_call(read, error, outcome):
    main = Agent().prompt(1).step(2)
    child = main.child("ses_a", 4).prompt(5).fail(6, error)
    trace = read(main.spawn(3, child, until=8), child)
    assert (trace.agents[1].outcome, [edge.kind for edge in trace.edges]) == (outcome, ["spawn"])


def test_more_work_for_a_child_is_a_message(read):
    main = Agent().prompt(1).step(2)
    child = main.child("ses_a", 4).prompt(5).fail(6).prompt(11, "Again").reply(12, "Same.")
    trace = read(main.spawn(3, child, until=8).step(9).spawn(10, child, "Again", until=14, task_id="ses_a"), child)
    assert sorted(edge.kind for edge in trace.edges) == ["message", "result", "spawn"]
    assert [turn.trigger for turn in trace.turns if turn.agent_id == "ses_a"] == ["spawn", "message"]
    assert (trace.agents[1].outcome, trace.agents[1].result) == ("done", "Same.")


@pytest.mark.parametrize(
    "note",
    [
        '<task id="ses_a" state="completed">\n<summary>Done</summary>\n<task_result>\nSame.\n</task_result>\n</task>',
        '<subagent sessionID="ses_a" state="completed" description="a > b">\nSame.\n</subagent>',
    ],
)
def test_a_result_from_the_background_wakes_the_parent(read, note, tmp_path):
    main = Agent().prompt(1).step(2)
    child = main.child("ses_a", 4).prompt(5).reply(10, "Same.")
    trace = read(main.spawn(3, child, background=True).reply(5).prompt(12, note, synthetic=True).reply(13), child)
    assert edges_of(trace)[1:] == [("result", "ses_a", "main", "task_notification")]
    assert [turn.trigger for turn in trace.turns if turn.agent_id == "main"] == ["person", "result"]
    assert [span.kind for span in trace.spans] == ["tool"]
    assert words_in(tmp_path).count(("said", "Same.")) == 2


def test_a_deleted_child_is_known_from_its_call_and_a_refused_one_is_no_agent(read):
    main = Agent().prompt(1).step(2)
    main.spawn(3, main.child("ses_a", 4)).call(5, "task", status="error", error="Unknown agent type")
    trace = read(main)
    assert [(agent.id, agent.has_transcript) for agent in trace.agents] == [("main", True), ("ses_a", False)]
    assert edges_of(trace)[0] == ("spawn", "main", "ses_a", "tool_use")


def test_a_compaction_is_paid_for_and_stays_inside_its_turn(read):
    main = Agent().prompt(1).step(2).reply(4, "So far", summary=True).prompt(6, "Continue", synthetic=True).reply(7)
    trace = read(main)
    assert (len(trace.turns), [compaction.t_ms for compaction in trace.compactions]) == (1, [4000])
    assert [usage.aside for usage in trace.usage] == [False, True, False]


def test_parents_that_name_each_other_are_one_session(read):
    trace = read(Agent("ses_a", parent="ses_b").prompt(1).reply(2), Agent("ses_b", parent="ses_a").prompt(3).reply(4))
    assert (len(trace.usage), len(trace.edges)) == (2, 1)


def test_a_kind_of_record_from_a_newer_release_is_passed_over(read):
    main = Agent().prompt(1).add(2, "telepathy").reply(3, "Done.", novelty=[1])
    main.messages[-1][1].append({"type": "hologram", "frames": 3})
    assert read(main).agents[0].result == "Done."


def test_an_idle_message_ends_a_turn_that_no_response_did(tmp_path):
    (trace,) = runatlas.read(write(tmp_path, "2.x", Agent().prompt(1).step(2).add(5, "idle", outcome="interrupted")))
    assert (trace.agents[0].outcome, trace.turns[0].end_ms) == ("stopped", 4000)


def test_an_idle_message_makes_an_answer_an_observed_end(tmp_path):
    (trace,) = runatlas.read(write(tmp_path, "2.x", Agent().prompt(1).reply(2).add(5, "idle", outcome="succeeded")))
    assert (trace.agents[0].outcome, trace.agents[0].outcome_source) == ("done", "turn_end")


def test_an_attached_file_is_not_part_of_the_prompt(tmp_path):
    parts = ({"type": "text", "text": "Read this"}, {"type": "text", "text": "SECRET = 1", "synthetic": True})
    assert words_in(write(tmp_path, "1.x", Agent().add(1, "user", *parts))) == [("said", "Read this")]


def test_a_persons_own_command_is_no_turn(tmp_path):
    main = Agent().prompt(1).reply(2).prompt(5, "The following tool was executed by the user", synthetic=True)
    main.reply(6, finish=None, tokens=None).call(6, "bash", {"command": "ls"}, "a.py")
    (trace,) = runatlas.read(write(tmp_path, "1.x", main))
    assert (len(trace.turns), trace.spans) == (1, ())
    assert [remark.kind for remark in trace.remarks] == ["prompt", "command", "output"]


def test_a_message_that_is_dated_in_seconds_is_no_copy(read):
    main = Agent(created=1.5).prompt(1.6).reply(3, "Done.")
    for message, _ in main.messages:
        message["time"] = {name: t_ms // 1000 for name, t_ms in message["time"].items()}
    trace = read(main)
    assert [(remark.kind, remark.t_ms) for remark in trace.remarks] == [("prompt", 0), ("reply", 3000)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_call_of_an_unknown_type_gives_a_notice(layout, tmp_path):
    main = Agent().prompt(1).reply(2, "Done.")
    main.messages[-1][1].append({"type": "tool-call", "state": {"status": "completed"}})
    (trace,) = runatlas.read(write(tmp_path, layout, main))
    assert (len(trace.usage), [notice.damage for notice in trace.notices]) == (1, ["odd_field"])
