import pytest

from tests.running import trace_of
from tests.transcripts import FIRST, OPUS, SECOND, SONNET, Session, family, tokens


def spent(trace):
    return [(usage.agent_id, usage.output) for usage in trace.usage if not usage.inherited]


def test_a_streamed_response_counts_once_at_its_largest(tmp_path):
    session = Session()
    session.main.prompt(0).reply(1, id="m", stop=None, usage=tokens(2)).reply(2, id="m", usage=tokens(900))
    (usage,) = trace_of(session, tmp_path).usage
    assert (usage.counts, usage.partial) == ((10, 900, 0, 0, 0), False)


def test_only_a_mid_stream_count_is_partial(tmp_path):
    session = Session()
    main = session.main.prompt(0).reply(1, stop=None, usage=tokens(2)).reply(2, stop=None, usage=tokens(900))
    main.reply(3, "word " * 3000, stop=None, usage=tokens(40)).reply(4, usage=tokens(2))
    assert [usage.partial for usage in trace_of(session, tmp_path).usage] == [True, False, True, False]


def test_without_request_ids_a_reused_message_id_is_a_new_response_after_a_prompt(tmp_path):
    session = Session()
    main = session.main.prompt(0).reply(1, id="m", requestId=None, usage=tokens(2))
    main.reply(2, id="m", requestId=None, usage=tokens(50)).prompt(3).reply(4, id="m", requestId=None, usage=tokens(70))
    assert spent(trace_of(session, tmp_path)) == [("main", 50), ("main", 70)]


def test_a_result_between_the_blocks_of_a_response_does_not_split_it(tmp_path):
    session = Session()
    call = {"type": "tool_use", "id": "c", "name": "Read", "input": {}}
    session.main.prompt(0).reply(1, id="m", requestId=None, blocks=[call]).result(2, "c").reply(
        3, id="m", requestId=None
    )
    assert spent(trace_of(session, tmp_path)) == [("main", 100)]


def test_lines_that_a_file_repeats_count_once(tmp_path):
    session = Session()
    main = session.main.prompt(0).reply(1).prompt(2).reply(3)
    trace = trace_of(main.copy(main).session, tmp_path)
    assert (spent(trace), len(trace.turns)) == ([("main", 100), ("main", 100)], 2)


def test_a_write_of_unstated_life_is_a_five_minute_one(tmp_path):
    session = Session()
    session.main.prompt(0).reply(1, usage={"output_tokens": 1, "cache_creation_input_tokens": 70})
    session.main.reply(2, usage=tokens(write=5, hour=9))
    assert [usage.counts[3:] for usage in trace_of(session, tmp_path).usage] == [(70, 0), (5, 9)]


def test_an_advisors_tokens_go_to_its_host_under_its_own_model(tmp_path):
    session = Session()
    rounds = [tokens(100, type="message"), tokens(40, type="advisor_message", model=OPUS)]
    session.main.prompt(0).reply(1, id="m", usage=tokens(iterations=rounds)).reply(
        2, id="m", usage=tokens(iterations=rounds)
    )
    assert [(u.agent_id, u.model, u.output) for u in trace_of(session, tmp_path).usage] == [
        ("main", SONNET, 100),
        ("main", OPUS, 40),
    ]


def test_a_side_question_pays_only_for_its_own_answer(tmp_path):
    session = Session()
    session.main.prompt(0).reply(1)
    session.agent("aside_question-1").copy(session.main).prompt(5).reply(6, usage=tokens(7))
    assert spent(trace_of(session, tmp_path)) == [("main", 100), ("aside_question-1", 7)]


def test_a_forked_agent_does_not_pay_for_its_parents_call_even_if_the_parent_is_gone(tmp_path):
    session = Session()
    call = session.main.prompt(0).call(1, "Agent", "c").records[-1]
    child = session.agent("a1", toolUseId="c").add("fork-context-ref")
    child.records.append(call | {"uuid": "another"})
    child.prompt(2).reply(3, usage=tokens(7))
    assert spent(trace_of(session, tmp_path / "whole")) == [("main", 100), ("a1", 7)]
    session.main.records.clear()
    assert spent(trace_of(session, tmp_path / "alone")) == [("a1", 7)]


def test_a_fork_owns_neither_the_tokens_nor_the_spawns_nor_the_time_that_it_copied(tmp_path):
    fork = Session(SECOND)
    for record in family().main.records:
        mark = {"requestSessionId": FIRST} if record["type"] == "assistant" else {}
        fork.main.records.append(record | {"sessionId": SECOND} | mark)
    fork.main.prompt(900).reply(905, usage=tokens(7))
    trace = trace_of(fork, tmp_path)
    assert (trace.forked_from, spent(trace), len(trace.agents), trace.end_ms) == (FIRST, [("main", 7)], 1, 5000)
    assert sum(usage.output for usage in trace.usage if usage.inherited) == 400


def test_a_compaction_call_is_counted_under_the_model_that_it_was_sent_to(tmp_path):
    session = Session()
    session.main.prompt(0)
    calls = session.transcript(f"{FIRST}/subagents/model-calls/calls.jsonl.record")
    calls.add("attachment", 1, attachment={"sent": {"model": OPUS}}).add(
        "attachment", 2, attachment={"came": {"usage": tokens(9)}}
    )
    assert [(u.agent_id, u.model, u.output) for u in trace_of(session, tmp_path).usage] == [("model-calls", OPUS, 9)]


def test_a_side_question_does_not_pay_for_history_replayed_under_new_ids(tmp_path):
    session = Session()
    session.main.prompt(0).reply(1, id="m")
    session.agent("aside_question-1").prompt(0).reply(1, id="m", requestId="new").prompt(5).reply(6, usage=tokens(7))
    assert spent(trace_of(session, tmp_path)) == [("main", 100), ("aside_question-1", 7)]


@pytest.mark.parametrize(("output", "declined"), [(40, [(OPUS, (10, 40, 0, 900, 0))]), (0, [])])
def test_a_model_that_declined_midway_and_the_one_that_took_over_each_pay_their_own(tmp_path, output, declined):
    session = Session()
    attempts = [
        tokens(output, write=900, type="message", model=OPUS),
        tokens(70, type="fallback_message", model=SONNET),
    ]
    session.main.prompt(0).reply(1, id="m", model=OPUS, stop=None, usage=tokens(1, write=900))
    session.main.reply(2, id="m", usage=tokens(70, iterations=attempts))
    assert [(u.model, u.counts) for u in trace_of(session, tmp_path).usage] == [(SONNET, (10, 70, 0, 0, 0)), *declined]


def test_a_transcript_that_was_set_aside_adds_only_what_the_current_one_lacks(tmp_path):
    session = Session(title="New")
    session.main.prompt(0).reply(1)
    earlier = session.transcript(f"{FIRST}.orphaned-1789376400000-ab12.jsonl").copy(session.main)
    earlier.prompt(2).reply(3, usage=tokens(7)).add("ai-title", aiTitle="Old")
    session.main.prompt(4).reply(5, usage=tokens(9))
    trace = trace_of(session, tmp_path)
    assert (trace.title, sorted(spent(trace))) == ("New", [("main", 7), ("main", 9), ("main", 100)])


def test_a_forked_agent_pays_for_what_follows_a_hidden_prompt(tmp_path):
    session = Session()
    session.agent("a1").add("fork-context-ref").reply(1).prompt(2, isMeta=True).reply(3, usage=tokens(7))
    assert spent(trace_of(session, tmp_path)) == [("a1", 7)]


def test_a_session_that_copied_no_response_is_no_fork(tmp_path):
    session = Session()
    session.main.prompt(0, "[Request interrupted by user for tool use]", sessionId=SECOND).prompt(1).reply(2)
    assert trace_of(session, tmp_path).forked_from is None
