import pytest

from tests.running import trace_of
from tests.transcripts import FIRST, RUN, Session


@pytest.fixture
def main():
    return Session().main.prompt(0)


def outcome(main, tmp_path, agent_id="a1"):
    agent = next(agent for agent in trace_of(main.session, tmp_path).agents if agent.id == agent_id)
    return agent.outcome, agent.outcome_source


def test_a_launch_is_no_outcome(main, tmp_path):
    main.spawn(1, "a1", background=True).call(2, "Bash", "c")
    assert outcome(main, tmp_path) == (None, None)


@pytest.mark.parametrize(("status", "expected"), [("completed", "done"), ("failed", "failed"), ("killed", "stopped")])
def test_a_notification_gives_the_outcome(main, tmp_path, status, expected):
    main.spawn(1, "a1", background=True).call(2, "Bash", "c")
    main.notify(5, "a1", "call_a1", status)
    assert outcome(main, tmp_path) == (expected, "queue_operation")


def test_an_api_error_outweighs_a_result_that_says_completed(main, tmp_path):
    main.spawn(1, "a1").fail(2)
    main.hear(3, "a1")
    assert outcome(main, tmp_path) == ("failed", "api_error")


def test_an_error_that_the_agent_got_over_is_no_failure(main, tmp_path):
    main.fail(1).prompt(2).reply(3)
    assert outcome(main, tmp_path, "main") == ("done", "final_answer")


def test_an_interrupt_stops_an_agent(main, tmp_path):
    main.spawn(1, "a1").call(2, "Bash", "c").prompt(3, "[Request interrupted by user for tool use]")
    assert outcome(main, tmp_path) == ("stopped", "interrupt")


def test_a_woken_agent_has_no_outcome_until_it_reports_again(main, tmp_path):
    child = main.spawn(1, "a1", background=True, name="ann").reply(2)
    main.notify(3, "a1", "call_a1").notify(4, "a1", "call_a1", queued=False)
    main.call(5, "SendMessage", "s", to="ann", message="One more thing.").result(5, "s", success=True)
    child.prompt(5, "One more thing.", isMeta=True, origin={"kind": "coordinator"}).call(6, "Bash", "c")
    assert outcome(main, tmp_path) == (None, None)
    child.result(7, "c").reply(8)
    main.notify(9, "a1", "s")
    edges = [(e.kind, e.sender, e.receiver, e.t_ms) for e in trace_of(main.session, tmp_path).edges]
    assert sorted(edges, key=lambda edge: edge[3]) == [
        ("spawn", "main", "a1", 1000),
        ("result", "a1", "main", 3000),
        ("message", "main", "a1", 5000),
        ("result", "a1", "main", 9000),
    ]


def test_an_agent_that_worked_on_after_a_report_takes_the_next_one(main, tmp_path):
    main.spawn(1, "a1", background=True).reply(2, stop=None).call(5, "Bash", "c")
    main.notify(3, "a1", "call_a1").notify(6, "a1", "call_a1", "killed")
    assert outcome(main, tmp_path) == ("stopped", "queue_operation")


def test_a_skill_forked_into_the_background_is_only_launched(main, tmp_path):
    main.call(1, "Skill", "c", skill="review").result(1, "c", status="forked", agentId="a1", background=True)
    main.session.agent("a1").prompt(1).call(2, "Bash", "d")
    assert outcome(main, tmp_path) == (None, None)


@pytest.mark.parametrize(
    ("sidecar", "expected"),
    [
        ({"finished": True}, ("done", "sidecar")),
        ({"finished": True, "stoppedByUser": True}, ("stopped", "sidecar")),
        ({"agentType": "Explore"}, (None, None)),
    ],
)
def test_a_sidecar_settles_an_answer_without_a_stop_reason(main, tmp_path, sidecar, expected):
    main.session.agent("a1", **sidecar).prompt(1).reply(2, stop=None)
    assert outcome(main, tmp_path) == expected


def test_a_turn_may_end_without_text(main, tmp_path):
    main.call(1, "Bash", "c").result(2, "c").reply(3, blocks=[{"type": "thinking", "thinking": ""}])
    assert outcome(main, tmp_path, "main") == ("done", "final_answer")


def test_a_call_is_no_final_answer_whatever_stop_reason_a_gateway_gives_it(main, tmp_path):
    main.reply(1, "Let me look.", id="m").reply(2, id="m", blocks=[{"type": "tool_use", "id": "c", "name": "Bash"}])
    assert outcome(main, tmp_path, "main") == (None, None)


def test_a_command_typed_after_the_last_answer_is_no_turn(main, tmp_path):
    main.reply(1).prompt(900, "<command-name>/exit</command-name>").prompt(900, "<local-command-stdout>Bye")
    assert outcome(main, tmp_path, "main") == ("done", "final_answer")
    assert trace_of(main.session, tmp_path).end_ms == 1000


def test_in_a_run_only_the_journal_makes_a_success(main, tmp_path):
    main.session.step("a1", 1, 2, result=None)
    assert outcome(main, tmp_path) == (None, None)
    main.session.journal().add("failed", key="a1", agentId="")
    assert outcome(main, tmp_path) == ("failed", "journal")
    main.session.journal().add("started", key="a1", agentId="a1").add("result", key="a1", agentId="a1", result={"n": 1})
    assert outcome(main, tmp_path) == ("done", "journal")


def test_a_run_record_gives_times_to_an_agent_without_a_transcript_and_its_prompt_is_no_label(main, tmp_path):
    prompt = "Look into why the invoice export fails for the Acme account"
    row = {"type": "workflow_agent", "agentId": "a1", "state": "done", "label": prompt[:40], "promptPreview": prompt}
    row |= {"startedAt": 1789376405000, "durationMs": 2000, "phaseTitle": "Map"}
    main.session.documents[f"{FIRST}/workflows/{RUN}.json"] = {
        "phases": [{"title": "Plan"}, {"title": "Map"}],
        "workflowProgress": [row],
    }
    agent = trace_of(main.session, tmp_path).agents[1]
    assert (agent.start_ms, agent.end_ms, agent.phase, agent.label, agent.outcome) == (5000, 7000, 2, None, "done")


def test_todo_lists_become_the_statuses_of_their_items(main, tmp_path):
    main.call(
        1, "TodoWrite", "c", todos=[{"content": "Fix", "status": "pending"}, {"content": "Ship", "status": "pending"}]
    )
    main.call(2, "TodoWrite", "d", todos=[{"content": "Fix", "status": "completed"}])
    todos = [(todo.text, todo.status, todo.start_ms, todo.end_ms) for todo in trace_of(main.session, tmp_path).todos]
    assert todos == [("Fix", "pending", 1000, 2000), ("Ship", "pending", 1000, 2000), ("Fix", "completed", 2000, None)]


def test_only_the_call_that_made_a_thing_vouches_for_it(main, tmp_path):
    output = "[main 1a2b3c4] Fix\nhttps://github.com/o/r/pull/7\nrecorded 01M9SYTVQG39MMV97SZGY6V9EQ"
    main.call(1, "Bash", "c", command="cat log.txt").result(2, "c", output)
    assert trace_of(main.session, tmp_path).references == ()
    main.call(3, "Bash", "d", command="git commit -m x && gh pr create && runatlas project decide X").result(
        4, "d", output
    )
    assert [(reference.kind, reference.value) for reference in trace_of(main.session, tmp_path).references] == [
        ("receipt", "01M9SYTVQG39MMV97SZGY6V9EQ"),
        ("pr", "https://github.com/o/r/pull/7"),
        ("commit", "1a2b3c4"),
    ]


def test_an_old_error_that_is_written_again_is_no_failure(main, tmp_path):
    main.fail(1).prompt(2).reply(3)
    main.records += main.records[:2]
    assert outcome(main, tmp_path, "main") == ("done", "final_answer")


def test_an_interrupted_call_stops_the_agent_that_it_resumed(main, tmp_path):
    child = main.spawn(1, "a1").reply(2)
    main.hear(3, "a1").call(4, "Task", "r", resume="a1").result(6, "r", "[Request interrupted by user]", error=True)
    child.prompt(4).call(5, "Bash", "c")
    assert outcome(main, tmp_path) == ("stopped", "tool_result")
    assert [span.other_id for span in trace_of(main.session, tmp_path).spans if span.kind == "wait"] == ["a1", "a1"]
