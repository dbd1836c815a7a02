import pytest

import runatlas
from tests.running import trace_of
from tests.transcripts import RUN, SECOND, Session, family, tokens, workflow


def spawns(trace):
    return {edge.receiver: (edge.sender, edge.source) for edge in trace.edges if edge.kind == "spawn"}


def kinds(trace):
    return {agent.id: agent.kind for agent in trace.agents}


@pytest.fixture
def session():
    session = Session()
    session.main.prompt(0)
    return session


def test_nested_agents_hang_under_whoever_made_the_call(tmp_path):
    assert spawns(trace_of(family(), tmp_path)) == {
        "a1": ("main", "tool_use"),
        "a2": ("main", "tool_use"),
        "a3": ("a1", "tool_use"),
    }


def test_a_flat_file_is_joined_by_the_result_of_its_call(session, tmp_path):
    session.main.call(1, "Task", "c", prompt="Go.").result(5, "c", status="completed", agentId="ab12")
    session.agent("ab12", flat=True).prompt(2, "Go.").reply(4)
    assert spawns(trace_of(session, tmp_path)) == {"ab12": ("main", "tool_use")}


def test_a_result_in_an_agent_file_names_the_child_in_its_text_but_a_report_cannot(session, tmp_path):
    parent = session.main.spawn(1, "a1").call(2, "Agent", "c")
    parent.result(5, "c", "The report follows:\n  agentId: a9\nagentId: a2 (use SendMessage)")
    session.agent("a2").prompt(2).reply(4)
    assert spawns(trace_of(session, tmp_path)) == {"a1": ("main", "tool_use"), "a2": ("a1", "tool_use")}


def test_a_progress_record_joins_an_agent_whose_call_has_no_result(session, tmp_path):
    session.main.call(1, "Task", "c").add(
        "progress", 2, parentToolUseID="c", data={"type": "agent_progress", "agentId": "a1"}
    )
    session.agent("a1").prompt(2)
    assert spawns(trace_of(session, tmp_path)) == {"a1": ("main", "tool_use")}


@pytest.mark.parametrize(("queued", "source"), [(True, "queue_operation"), (False, "task_notification")])
def test_a_notification_names_the_call_and_not_the_file_that_holds_it(session, tmp_path, queued, source):
    session.main.spawn(1, "a1").call(2, "Agent", "c", run_in_background=True)
    session.agent("a2").prompt(2).reply(4)
    session.main.notify(5, "a2", "c", queued=queued)
    assert spawns(trace_of(session, tmp_path))["a2"] == ("a1", source)


def test_a_background_shell_command_is_no_agent(session, tmp_path):
    session.main.call(1, "Bash", "c", run_in_background=True).notify(5, "b7x", "c")
    assert kinds(trace_of(session, tmp_path)) == {"main": "main"}


def test_a_run_hangs_under_its_launcher_and_under_nobody_without_one(tmp_path):
    session = workflow()
    assert set(spawns(trace_of(session, tmp_path)).values()) == {("main", "directory")}
    session.main.records[2:4] = []
    trace = trace_of(session, tmp_path)
    assert spawns(trace) == {}
    assert [agent.run_id for agent in trace.agents] == [None, RUN, RUN, RUN, RUN, RUN]


def test_a_teammate_with_two_files_is_one_agent_with_the_earlier_id(session, tmp_path):
    session.main.call(1, "Agent", "c", name="ann", team_name="crew").result(1, "c", status="teammate_spawned")
    first = session.agent("af", agentType="ann").prompt(2, '<teammate-message teammate_id="team-lead">Go.').reply(3)
    session.agent("aa", agentType="ann").copy(first).prompt(8, "<teammate-message>More.").reply(9, usage=tokens(7))
    trace = trace_of(session, tmp_path)
    assert spawns(trace) == {"af": ("main", "teammate_name")}
    assert [usage.output for usage in trace.usage if usage.agent_id == "af"] == [100, 7]


def test_a_name_that_two_calls_share_joins_no_teammate(session, tmp_path):
    for call_id in "cd":
        session.main.call(1, "Agent", call_id, name="ann", team_name="crew").result(
            1, call_id, status="teammate_spawned"
        )
    session.agent("a1", agentType="ann").prompt(2).reply(3)
    trace = trace_of(session, tmp_path)
    assert (spawns(trace), kinds(trace)) == ({}, {"main": "main", "a1": "task"})


@pytest.mark.parametrize(
    ("sidecar", "joined"),
    [({"agentType": "Explore"}, {"a1": ("main", "legacy_explore")}), ({"agentType": "Plan"}, {})],
)
def test_a_bare_explore_sidecar_is_joined_by_a_progress_record(session, tmp_path, sidecar, joined):
    session.main.add("progress", 1, agentId="a1", data={"type": "agent_progress"})
    session.agent("a1", **sidecar).prompt(1).reply(2)
    assert spawns(trace_of(session, tmp_path)) == joined


def test_inline_agents_with_equal_prompts_take_one_call_each_and_none_takes_a_refused_one(session, tmp_path):
    main = session.main.call(1, "Task", "refused", prompt="Go.").result(1, "refused", "No such type.", error=True)
    main.call(2, "Task", "c", prompt="Go.", description="one").call(2, "Task", "d", prompt="Go.", description="two")
    for root, t in (("u1", 3), ("u2", 4), ("u3", 5)):
        main.prompt(t, "Go.", isSidechain=True, uuid=root, parentUuid=None)
    main.reply(6, isSidechain=True, parentUuid="u1", usage=tokens(7))
    trace = trace_of(session, tmp_path)
    assert spawns(trace) == {"u1": ("main", "prompt_match"), "u2": ("main", "prompt_match")}
    assert [agent.label for agent in trace.agents] == [None, "one", "two", None]
    assert [usage.output for usage in trace.usage if usage.agent_id == "u1"] == [7]


def test_a_mention_in_prose_and_a_refused_call_make_no_edge(session, tmp_path):
    session.main.call(1, "Agent", "c").result(1, "c", "Denied.\nagentId: a1", error=True).reply(2, "agentId: a1")
    session.agent("a1", agentType="general-purpose").prompt(1).reply(2)
    assert spawns(trace_of(session, tmp_path)) == {}


def test_an_agent_on_record_without_a_transcript_is_kept(session, tmp_path):
    session.main.call(1, "Agent", "call_a1").hear(5, "a1")
    agent = trace_of(session, tmp_path).agents[1]
    assert (agent.id, agent.has_transcript, agent.outcome, agent.start_ms, agent.end_ms) == (
        "a1",
        False,
        "done",
        1000,
        5000,
    )


def test_agents_that_claim_to_have_spawned_each_other_make_no_cycle(session, tmp_path):
    session.agent("a1", toolUseId="d").prompt(1).call(2, "Agent", "c")
    session.agent("a2", toolUseId="c").prompt(3).call(4, "Agent", "d")
    assert spawns(trace_of(session, tmp_path)) == {"a1": ("a2", "tool_use")}


def test_warm_ups_compactions_and_side_questions_are_system_agents(session, tmp_path):
    session.agent("ab", flat=True).prompt(0, "Warmup").reply(1)
    session.agent("ac", flat=True).reply(1)
    session.agent("acompact-1f").prompt(-600).reply(5)
    trace = trace_of(session, tmp_path)
    assert kinds(trace) == {"main": "main", "ab": "system", "ac": "system", "acompact-1f": "system"}
    assert trace.end_ms == 0


def test_a_source_may_be_one_transcript_or_a_run_folder(tmp_path):
    workflow(SECOND).write(tmp_path)
    folder = family().write(tmp_path)
    (one,) = runatlas.read(folder / family().main.name)
    (run,) = runatlas.read(folder / SECOND / "subagents/workflows" / RUN)
    assert (len(one.agents), run.id, len(run.agents)) == (4, SECOND, 6)


def test_a_renamed_transcript_keeps_its_session_and_its_tokens(tmp_path):
    (tmp_path / "copy of it.jsonl").write_bytes(family().files()[family().main.name])
    (trace,) = runatlas.read(tmp_path)
    assert (trace.id, trace.forked_from, sum(u.output for u in trace.usage if not u.inherited)) == (
        family().id,
        None,
        400,
    )


def test_a_quotation_makes_a_feed_but_a_phrase_that_was_in_the_air_does_not(tmp_path):
    session = workflow()
    feeds = [(edge.sender, edge.receiver) for edge in trace_of(session, tmp_path).edges if edge.kind == "feed"]
    assert feeds == [("b1", "b2")]
    session.step("b0", 1, 3, prompt="We suspect that the ledger rounds every refund down to whole cents twice.")
    assert [edge for edge in trace_of(session, tmp_path).edges if edge.kind == "feed"] == []


@pytest.mark.parametrize(
    "result",
    [
        {"status": "teammate_spawned", "name": "ann-2", "team_name": "session-1"},
        {"text": "Spawned successfully.\nagent_id: ann-2@session-1\nname: ann-2"},
    ],
)
def test_a_teammate_goes_by_the_name_and_team_that_it_was_given(session, tmp_path, result):
    session.main.call(1, "Agent", "c", name="ann", team_name="crew").result(1, "c", status="teammate_spawned")
    session.main.call(2, "Agent", "d", name="ann", team_name="crew").result(2, "d", **result)
    session.agent("a1", name="ann", teamName="crew").prompt(2).reply(3)
    session.agent("a2", name="ann-2", teamName="session-1").prompt(3).reply(4)
    trace = trace_of(session, tmp_path)
    assert spawns(trace) == {"a1": ("main", "teammate_name"), "a2": ("main", "teammate_name")}
    assert [agent.name for agent in trace.agents] == [None, "ann", "ann-2"]


def test_a_teammate_without_a_sidecar_has_its_name_in_its_id(session, tmp_path):
    session.main.call(1, "Agent", "c", name="api-ann").result(1, "c", status="teammate_spawned")
    session.agent("aapi-ann-0123456789abcdef").prompt(2).reply(3)
    assert spawns(trace_of(session, tmp_path)) == {"aapi-ann-0123456789abcdef": ("main", "teammate_name")}


def test_an_id_in_a_report_of_version_1_is_no_agent(session, tmp_path):
    session.main.call(1, "Task", "c").result(2, "c", "The log says:\nagentId: deadbeef", totalDurationMs=900)
    assert kinds(trace_of(session, tmp_path)) == {"main": "main"}


def test_a_forked_skill_is_joined_by_its_progress_and_starts_at_its_hidden_prompt(session, tmp_path):
    progress = {"type": "skill_progress", "agentId": "a1"}
    session.main.call(1, "Skill", "c").add("progress", 2, parentToolUseID="c", data=progress)
    session.agent("a1").prompt(1, isMeta=True).reply(3)
    trace = trace_of(session, tmp_path)
    assert spawns(trace) == {"a1": ("main", "tool_use")}
    assert [(turn.trigger, turn.start_ms) for turn in trace.turns] == [("person", 0), ("spawn", 1000)]
