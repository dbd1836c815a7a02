import json

import pytest

from tests.running import trace_of
from tests.transcripts import Session, stamp

BANNER = "Another Claude session sent a message:\n"
WARNING = "[SYSTEM NOTIFICATION - NOT USER INPUT]\nNobody typed this.\n\n"


@pytest.fixture
def main():
    return Session().main.prompt(0)


def agents(main, tmp_path):
    return {agent.id: agent for agent in trace_of(main.session, tmp_path).agents}


def edges(main, tmp_path, kind):
    return [(e.sender, e.receiver, e.t_ms) for e in trace_of(main.session, tmp_path).edges if e.kind == kind]


def teammate(main):
    main.call(1, "Agent", "c", name="ann", team_name="crew").result(1, "c", status="teammate_spawned")
    return main.session.agent("a1", agentType="ann").prompt(2, '<teammate-message teammate_id="team-lead">Go.')


def idle(t, reason="available"):
    note = {"type": "idle_notification", "from": "ann", "timestamp": stamp(t), "idleReason": reason}
    return f'<teammate-message teammate_id="ann" color="blue">\n{json.dumps(note)}\n</teammate-message>'


def hand_back(child, t, report):
    child.call(t, "SubagentHandback", f"h{t}", message=report).result(t, f"h{t}", success=True)
    child.records[-1]["toolEndsTurn"] = True
    return child


@pytest.mark.parametrize(
    ("text", "fields", "trigger"),
    [
        (BANNER + '<teammate-message teammate_id="ann">Hello.', {}, "message"),
        (BANNER + '<cross-session-message from="other">Hello.', {}, "message"),
        (BANNER + '<agent-message from="a1">\n[Subagent hand-back] Fine.', {"origin": {"kind": "peer"}}, "result"),
        ("Hello.", {"origin": {"kind": "peer"}}, "message"),
        (WARNING + "<task-notification><task-id>b1</task-id>", {}, "result"),
        ("Another Claude session sent a message: what does that mean?", {}, "person"),
    ],
)
def test_a_delivery_is_not_a_persons_prompt(main, tmp_path, text, fields, trigger):
    main.reply(1).prompt(2, text, **fields).reply(3)
    assert [turn.trigger for turn in trace_of(main.session, tmp_path).turns] == ["person", trigger]


@pytest.mark.parametrize(
    ("reason", "outcome"), [("available", "done"), ("failed", "failed"), ("interrupted", "stopped")]
)
def test_an_idle_teammate_has_the_outcome_that_it_reports(main, tmp_path, reason, outcome):
    teammate(main).reply(3, stop=None)
    assert agents(main, tmp_path)["a1"].outcome is None
    main.prompt(9, BANNER + idle(4, reason))
    assert agents(main, tmp_path)["a1"].outcome == outcome


def test_a_teammate_returns_when_it_went_idle_and_not_when_its_lead_heard(main, tmp_path):
    teammate(main).reply(3).prompt(6, "<teammate-message>More.").reply(7, "Let me look.", stop=None)
    main.add("attachment", 9, attachment={"type": "queued_command", "prompt": idle(4)})
    assert edges(main, tmp_path, "result") == [("a1", "main", 4000)]
    assert agents(main, tmp_path)["a1"].outcome is None


def test_one_notification_stops_every_task_that_it_lists(main, tmp_path):
    for agent_id in ("a1", "a2", "a3"):
        main.spawn(1, agent_id, background=True).call(2, "Bash", f"ls_{agent_id}")
    listed = "<task-id>a1</task-id>\n<task-id>a2</task-id>\n<status>stopped</status>"
    main.prompt(9, f"{WARNING}<task-notification>{listed}<summary><task-id>a3</task-id></summary></task-notification>")
    assert [agent.outcome for agent in agents(main, tmp_path).values()] == [None, "stopped", "stopped", None]


def test_a_hand_back_ends_the_turn_and_is_the_result(main, tmp_path):
    child = hand_back(main.spawn(1, "a1", background=True), 2, "Three bugs.")
    assert (agents(main, tmp_path)["a1"].outcome, agents(main, tmp_path)["a1"].result) == ("done", "Three bugs.")
    main.notify(3, "a1", "call_a1")
    child.call(5, "Bash", "c")
    assert agents(main, tmp_path)["a1"].outcome is None
    hand_back(child.result(6, "c"), 7, "Four bugs.")
    turns = [(turn.start_ms, turn.end_ms) for turn in trace_of(main.session, tmp_path).turns if turn.agent_id == "a1"]
    assert (turns, agents(main, tmp_path)["a1"].result) == ([(1000, 2000), (5000, 7000)], "Four bugs.")


def test_a_message_that_reached_nobody_is_no_edge(main, tmp_path):
    child = main.spawn(1, "a1", background=True)
    child.call(2, "SendMessage", "s", to="main", message="Hello.").result(2, "s", '{"success":false,"message":"No."}')
    child.call(3, "SendMessage", "t", to="main", message="Hello.").result(3, "t", '{"success":true}')
    assert edges(main, tmp_path, "message") == [("a1", "main", 3000)]


def test_a_message_to_a_reused_name_goes_to_the_agent_that_it_woke(main, tmp_path):
    for agent_id in ("a1", "a2"):
        main.spawn(1, agent_id, background=True, name="ann").reply(2)
    main.call(3, "SendMessage", "s", to="ann", message="More.").result(3, "s", success=True, resumedAgentId="a2")
    assert edges(main, tmp_path, "message") == [("main", "a2", 3000)]
