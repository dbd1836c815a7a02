"""Each response counts once, however Codex repeats, copies or resets its counts."""

import pytest

import runatlas
from tests.readers.codex.builder import Rollout, uuid_at
from tests.running import output_tokens, query, run


def outputs(folder):
    """By session and agent, each response's output tokens."""
    found = {}
    for trace in runatlas.read(folder):
        for usage in trace.usage:
            found.setdefault((trace.id, usage.agent_id), []).append(usage.output)
    return found


def counted_source():
    return Rollout().prompt(1).reply(2).count(2, (100, 10), (100, 10)).complete(3)


def test_cached_input_is_taken_out_of_the_input(work):
    usage = {"input_tokens": 100, "cached_input_tokens": 60, "cache_write_input_tokens": 30, "output_tokens": 7}
    main = Rollout().event(0, "thread_settings_applied", thread_settings={"service_tier": "priority"}).prompt(1)
    main.add(2, "token_usage_record", response_id="r", model="gpt-6", usage=usage).write(work)
    ((found,),) = (trace.usage for trace in runatlas.read(work))
    assert (found.counts, found.model, found.provider, found.tier) == (
        (10, 7, 60, 30, 0),
        "gpt-6",
        "openai",
        "priority",
    )


def test_repeated_counts_count_once_and_totals_may_restart(work):
    main = counted_source().event(4, "token_count", info=None).count(4, (100, 10), (100, 10))
    main.count(5, (200, 20), (300, 30)).count(6, (100, 10), (100, 10)).count(7, (0, 0), (0, 0)).write(work)
    assert outputs(work) == {(main.id, "main"): [10, 20, 10]}


def test_counts_are_ignored_from_the_first_usage_record_on(work):
    main = counted_source().prompt(4).reply(5).usage(5, output=20).count(5, (100, 20), (200, 30))
    main.write(work)
    assert outputs(work) == {(main.id, "main"): [10, 20]}


def test_a_compaction_is_paid_for_apart_and_is_no_turn(work):
    main = Rollout().prompt(1).usage(2, input=900).complete(3, error={"message": "No room."})
    main.turn(4).usage(5, input=950).add(5, "compacted", message="").complete(6).write(work)
    (trace,) = runatlas.read(work)
    assert [usage.aside for usage in trace.usage] == [False, True]
    assert [compaction.tokens_before for compaction in trace.compactions] == [900]
    assert (len(trace.turns), trace.agents[0].outcome) == (1, "failed")


@pytest.mark.parametrize("has_source", [True, False])
def test_a_fork_owns_nothing_of_what_it_copied(work, has_source):
    source = counted_source()
    fork = source.fork(10).prompt(11, "And now?").count(11, (100, 10), (100, 10)).reply(12)
    fork.count(12, (200, 20), (300, 30)).write(work)
    if has_source:
        source.write(work)
    trace = next(trace for trace in runatlas.read(work) if trace.id == fork.id)
    assert [usage.output for usage in trace.usage] == [20]
    assert ([turn.prompt for turn in trace.turns], trace.forked_from) == (["And now?"], source.id)


def test_a_fork_that_names_no_source_is_known_by_the_header_that_it_copied(work):
    source = counted_source()
    fork = source.fork(10).prompt(11).reply(12).count(12, (200, 20), (300, 30))
    del fork.records[0]["payload"]["forked_from_id"]
    fork.write(work)
    assert outputs(work) == {(fork.id, "main"): [20]}


def test_a_fork_that_has_done_nothing_yet_is_no_session(work):
    counted_source().fork(10).write(work)
    assert list(runatlas.read(work)) == []


@pytest.mark.parametrize("places", [("a", "a"), ("a", "b")])
def test_without_turn_ids_the_totals_of_the_source_tell_the_copies(work, places):
    source = Rollout(id="source").count(1, (100, 10), (100, 10))
    source.write(work / places[0])
    source.fork(10, id="fork").count(11, (200, 20), (300, 30)).write(work / places[1])
    run("ingest", "--source", places[1], "--source", places[0], "--store", "s.db")
    sums = query("s.db", "SELECT session_id, sum(output_tokens) FROM token_usage GROUP BY 1 ORDER BY 1")
    assert sums == [("fork", 20), ("source", 10)]


@pytest.mark.parametrize("has_source", [True, False])
def test_a_fork_that_continues_its_source_does_not_pay_for_the_count_that_it_repeats(work, has_source):
    source = counted_source()
    base = {"thread_id": source.id, "end_ordinal_exclusive": len(source.records)}
    fork = Rollout(10, forked_from_id=source.id, history_base=base).prompt(11).count(11, (100, 10), (100, 10))
    fork.reply(12).count(12, (200, 20), (300, 30)).write(work)
    if has_source:
        source.prompt(20).reply(21).count(21, (50, 5), (150, 15)).write(work)
    assert outputs(work)[fork.id, "main"] == [20]


def test_a_source_that_is_cut_short_does_not_make_its_fork_pay(work):
    source = counted_source()
    source.write(work)
    source.count(4, (50, 5), (150, 15))
    base = {"thread_id": source.id, "end_ordinal_exclusive": len(source.records)}
    fork = Rollout(10, forked_from_id=source.id, history_base=base).prompt(11).count(11, (50, 5), (150, 15))
    fork.reply(12).count(12, (200, 20), (350, 35)).write(work)
    assert outputs(work)[fork.id, "main"] == [20]


def test_a_first_response_that_shows_nothing_is_told_from_a_repeat_by_the_source(work):
    source = counted_source()
    source.write(work)
    base = {"thread_id": source.id, "end_ordinal_exclusive": len(source.records)}
    fork = Rollout(10, forked_from_id=source.id, history_base=base).turn(11).count(12, (200, 20), (300, 30))
    fork.write(work)
    assert outputs(work)[fork.id, "main"] == [20]


def test_a_turn_that_was_reverted_still_costs(work):
    first = counted_source()
    base = {"thread_id": first.id, "end_ordinal_exclusive": len(first.records)}
    first.prompt(4).reply(5).count(5, (200, 20), (300, 30)).complete(6).write(work)
    second = Rollout(10, uuid_at(10), id=first.id, history_base=base).prompt(11)
    second.reply(12).count(12, (200, 20), (300, 30)).complete(13).write(work, "sessions/2027/01/16")
    (trace,) = runatlas.read(work)
    assert ([usage.output for usage in trace.usage], len(trace.turns)) == ([10, 20, 20], 3)


def test_an_archived_copy_and_a_later_ingest_add_nothing(work):
    main = counted_source()
    live = main.write(work)
    run("ingest", "--source", work / "sessions", "--store", "s.db")
    main.write(work, "archived_sessions")
    run("ingest", "--source", work, "--store", "s.db")
    live.unlink()
    run("ingest", "--source", work, "--store", "s.db")
    assert list(output_tokens("s.db").values()) == [10]


@pytest.mark.parametrize(
    ("folder", "sessions", "totals"),
    [
        ("irrlicht", 19, (457_912, 3_258, 1_462_656, 0)),
        ("codexbar-1", 2, (1_703_587, 55_895, 13_549_696, 0)),
        ("codexbar-2", 2, (1_308_338, 109_637, 25_383_936, 0)),
    ],
)
def test_real_sessions_have_the_totals_that_other_readers_agree_on(shared, work, folder, sessions, totals):
    run("ingest", "--source", shared / "corpus/codex/real" / folder, "--store", "s.db")
    sums = "sum(input_tokens), sum(output_tokens), sum(cache_read_tokens), sum(cache_write_5m_tokens)"
    assert query("s.db", f"SELECT {sums} FROM token_usage") == [totals]
    assert query("s.db", "SELECT count(*) FROM sessions") == [(sessions,)]
