"""Spawns, messages, results and outcomes, with either of Codex's two sets of tools."""

import json

import pytest

import runatlas
from tests.readers.codex.builder import START_MS, Rollout, uuid_at
from tests.running import run

SEALED = "gAAAAA" + "x" * 80


def read(folder, *rollouts):
    for rollout in rollouts:
        rollout.write(folder)
    (trace,) = runatlas.read(folder)
    return trace


def edges(trace, kind):
    return [(edge.sender, edge.receiver, edge.source) for edge in trace.edges if edge.kind == kind]


def test_a_grandchild_is_in_its_roots_session(work):
    main = Rollout().prompt(0)
    child = main.spawn(1, "backend", agent_role="worker")
    grandchild = child.spawn(2, "tests").answer(3)
    trace = read(work, main, child, grandchild)
    assert edges(trace, "spawn") == [("main", child.id, "parent_id"), (child.id, grandchild.id, "parent_id")]
    assert [(agent.label, agent.agent_type) for agent in trace.agents[1:]] == [("backend", "worker"), ("tests", None)]


def test_a_child_with_its_parents_context_neither_repeats_its_spawns_nor_its_turns(work):
    main = Rollout().prompt(0).usage(1)
    first = main.spawn(1, "first").answer(2)
    second = main.fork(3, parent_thread_id=main.id).event(3, "turn_aborted").prompt(4, "Test it.").answer(5)
    trace = read(work, main, first, second)
    assert [sender for sender, *_ in edges(trace, "spawn")] == ["main", "main"]
    assert [turn.prompt for turn in trace.turns if turn.agent_id == second.id] == ["Test it."]
    assert len(trace.usage) == 3


def test_absent_files_leave_what_others_recorded(work):
    main = Rollout().prompt(0)
    child = main.spawn(1, "scout", session_id=main.id)
    grandchild = child.spawn(2, "helper", session_id=main.id).answer(3)
    main.receive(4, "FINAL_ANSWER", "/root/scout", "Found it.")
    trace = read(work / "a", main, grandchild)
    assert edges(trace, "spawn") == [("main", child.id, "tool_use"), (child.id, grandchild.id, "parent_id")]
    assert (trace.agents[1].has_transcript, trace.agents[1].outcome, trace.agents[1].result) == (
        False,
        "done",
        "Found it.",
    )
    alone = read(work / "b", grandchild)
    assert (alone.id, alone.agents[0].has_transcript) == (main.id, False)


def test_encrypted_text_is_shown_as_such(work):
    main = Rollout().prompt(0)
    child = main.spawn(1, "scout", SEALED)
    main.reach(2, "send_message", "interacted", "/root/scout", child.id, target="/root/scout", message=SEALED)
    main.call(3, "send_message", "refused", target="nobody", message="Hello?").output(3, "refused", "not found")
    trace = read(work, main, child)
    assert trace.agents[1].prompt == trace.turns[1].prompt == "(encrypted by Codex)"
    assert [edge.text for edge in trace.edges if edge.kind == "message"] == ["(encrypted by Codex)"]
    assert [(span.text, span.status) for span in trace.spans[1:]] == [("scout", "ok"), ("nobody", "failed")]


def test_a_result_that_is_read_late_does_not_end_the_next_turn(work):
    main = Rollout().prompt(0)
    child = main.spawn(1, "scout").answer(2).turn(3).receive(3, "NEW_TASK", "/root", "Again.")
    trace = read(work, main.receive(4, "FINAL_ANSWER", "/root/scout", "Done."), child)
    assert (trace.agents[1].outcome, edges(trace, "result")) == (None, [(child.id, "main", "message")])


def test_the_first_tool_set_gives_each_result_once(work):
    main = Rollout().prompt(0)
    source = {"subagent": {"thread_spawn": {"parent_thread_id": main.id, "agent_nickname": "Nash"}}}
    child = Rollout(1, source=source).prompt(1, "Read the docs.").answer(2).prompt(5).answer(6)
    notification = json.dumps({"agent_path": child.id, "status": {"completed": "Done."}})
    main.call(1, "spawn_agent", "c1", message="Read the docs.").output(1, "c1", {"agent_id": child.id})
    main.call(2, "wait_agent", "c2", targets=[child.id]).output(3, "c2", {"status": {child.id: {"completed": "Done."}}})
    main.user(4, f"<subagent_notification>\n{notification}\n</subagent_notification>")
    main.call(5, "send_input", "c3", target=child.id, message="Go on.").output(5, "c3", {"submission_id": "s"})
    main.user(7, f"<subagent_notification>\n{notification}\n</subagent_notification>")
    trace = read(work, main, child)
    assert [source for *_, source in edges(trace, "result")] == ["tool_result", "task_notification"]
    assert edges(trace, "message") == [("main", child.id, "tool_use")]
    assert [span.other_id for span in trace.spans if span.kind == "wait"] == [child.id]
    assert (trace.agents[1].label, trace.agents[1].name) == (None, "Nash")


@pytest.mark.parametrize(
    ("end", "outcome"),
    [
        (lambda turn: turn.answer(2), ("done", "turn_end", "Done.")),
        (lambda turn: turn.usage(2).complete(2), ("done", "turn_end", None)),
        (
            lambda turn: turn.complete(2, error={"message": '{"error": {"message": "No."}}'}),
            ("failed", "api_error", "No."),
        ),
        (lambda turn: turn.reply(1).call(1, "shell", "c").output(1, "c").complete(2), ("failed", "no_answer", None)),
        (lambda turn: turn.event(2, "turn_aborted"), ("stopped", "interrupt", None)),
        (lambda turn: turn.reply(2), (None, None, None)),
    ],
)
def test_the_last_turn_gives_the_outcome(work, end, outcome):
    (agent,) = read(work, end(Rollout().prompt(1))).agents
    assert (agent.outcome, agent.outcome_source, agent.result) == outcome


def test_an_older_review_is_joined_by_its_turn_and_its_steps_are_not_its_parents(work):
    review = Rollout(2, source={"subagent": "review"}).prompt(3, "Look it over.").ran(4, "e1", "git diff").answer(5)
    main = Rollout().event(1, "entered_review_mode", user_facing_hint="current changes")
    main.event(3, "task_started", turn_id=uuid_at(3, 1)).event(3, "user_message", message="Look it over.")
    main.ran(4, "e1", "git diff").event(6, "exited_review_mode", review_output={}).answer(7)
    other = Rollout(1.5).prompt(1.6)
    for rollout in (main, review, other):
        rollout.write(work)
    trace = next(trace for trace in runatlas.read(work) if trace.id == main.id)
    assert (edges(trace, "spawn"), len(edges(trace, "result"))) == ([("main", review.id, "shared_turn")], 1)
    assert [(span.agent_id, span.kind) for span in trace.spans] == [("main", "wait"), (review.id, "tool")]
    assert trace.start_epoch_ms == START_MS + 1000


def test_threads_that_name_each_other_as_parent_make_one_session(work):
    one = Rollout(0, parent_thread_id=uuid_at(1)).prompt(2).answer(3)
    other = Rollout(1, parent_thread_id=one.id).prompt(2).answer(3)
    assert edges(read(work, one, other), "spawn") == [("main", other.id, "parent_id")]


@pytest.mark.parametrize("has_answered", [False, True])
def test_an_older_review_that_was_stored_before_its_parent_had_its_turn_is_no_session(work, has_answered):
    review = Rollout(2, source={"subagent": "review"}).prompt(3, "Look it over.")
    main = Rollout().event(1, "entered_review_mode")
    if has_answered:
        review.answer(5)
    for rollout in (main, review):
        rollout.write(work / "logs")
    options = ("--source", "logs", "--store", "s.db")
    run("ingest", *options)
    main.event(3, "task_started", turn_id=uuid_at(3, 1)).write(work / "logs")
    assert [row["id"] for row in json.loads(run("list", "--json", *options).stdout)] == [main.id]


def test_an_odd_field_of_one_changed_file_does_not_cost_the_step(work):
    changes = {"a.py": {"type": "add", "content": []}}
    trace = read(work, Rollout().prompt(1).item(2, "FileChange", id="e1", changes=changes))
    assert ([span.tool for span in trace.spans], trace.notices[0].damage) == (["apply_patch"], "odd_field")
