from itertools import groupby
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from runatlas.analysis.frames import Activity, Frame, frame_at
from runatlas.model import Edge, Span, Turn
from runatlas.model.scene import EventKind
from tests.stories import agent, event, scene, session, shipped, woken_worker

ALL_PENDING = {"main": "pending", "api": "pending", "ui": "pending"}


def states(subject, agent_id, until=12_000, step=1):
    """Each state of an agent with the first moment at which a frame has it."""
    seen = [(t, frame_at(subject, t).agents[agent_id]) for t in range(0, until, step)]
    return [next(run) for _, run in groupby(seen, key=lambda pair: pair[1])]


def test_before_any_event_everyone_is_pending():
    empty = frozenset()
    assert frame_at(scene(event(5, "agent.start", "main")), 4) == Frame(
        4, ALL_PENDING, (), (), empty, empty, empty, False, False
    )


def test_each_event_gives_its_state():
    story = scene(
        event(1, "seat.start", "api"),
        event(2, "agent.start", "api"),
        event(3, "agent.block", "api"),
        event(4, "agent.unblock", "api"),
        event(5, "agent.block", "api", wait=True),
        event(6, "agent.result", "api"),
        event(7, "agent.result", "api", final=True),
    )
    assert states(story, "api", 9) == [
        (0, "pending"),
        (2, "running"),
        (3, "blocked"),
        (4, "running"),
        (5, "waiting"),
        (6, "returned"),
        (7, "done"),
    ]
    assert [t for t in range(9) if frame_at(story, t).blocked == {"api"}] == [3]


def test_equal_times_apply_in_file_order_even_among_unsorted_events():
    start, block, early = event(5, "agent.start", "api"), event(5, "agent.block", "api"), event(1, "agent.start", "api")
    assert frame_at(scene(start, block, early), 5).agents["api"] == "blocked"
    assert frame_at(scene(block, start, early), 5).agents["api"] == "running"


def test_rule_1_spawn_message_and_result_are_three_relations_and_ownership_is_none():
    def after(*events):
        frame = frame_at(scene(*events), 10)
        return frame.spawned, len(frame.messages), frame.agents

    assert after(event(0, "agent.start", "api")) == (set(), 0, ALL_PENDING | {"api": "running"})
    assert after(event(0, "agent.spawn", "ui", "api")) == ({"api"}, 0, ALL_PENDING)
    assert after(event(0, "hub.message", "main", "api")) == (set(), 1, ALL_PENDING)
    assert after(event(0, "agent.result", "api", "main")) == (set(), 0, ALL_PENDING | {"api": "returned"})


def test_rule_2_a_message_is_one_event_and_wakes_nobody():
    story = scene(
        event(0, "agent.block", "ui", wait=True), event(100, "hub.message", "api", "ui", label="Hi", duration_ms=900)
    )
    assert [len(frame_at(story, t).messages) for t in (99, 100, 349, 350)] == [0, 1, 1, 0]
    assert frame_at(story, 100).messages == (Activity(100, "api", "ui", "Hi", "hub.message-api-100"),)
    assert frame_at(story, 5000).agents["ui"] == "waiting"


def test_rule_2_a_real_message_is_one_event_although_it_also_starts_a_turn():
    assert frame_at(woken_worker(), 5100).messages == (Activity(5000, "main", "a1", "Once more"),)
    assert frame_at(woken_worker(), 5099).agents["a1"] == "returned"


def test_rule_3_an_advisor_is_a_span_on_its_host():
    story = scene(event(0, "agent.start", "advisor"), event(100, "advisor.span", "advisor", "main", duration_ms=400))
    assert [len(frame_at(story, t).advisors) for t in (99, 100, 499, 500)] == [0, 1, 1, 0]
    frame = frame_at(story, 100)
    assert (frame.advisors[0].target, frame.agents, frame.spawned) == ("main", ALL_PENDING, set())


def test_rule_3_a_real_advisor_is_no_child_even_if_an_edge_says_so():
    trace = woken_worker()
    frame = frame_at(replace(trace, edges=(*trace.edges, Edge("spawn", "main", "c3", "directory", 0))), 2000)
    assert frame.advisors == (Activity(1500, "c3", "main"),)
    assert (set(frame.agents), frame.spawned) == ({"main", "a1", "b2"}, {"a1", "b2"})


_agents = st.sampled_from(["main", "api", "ui", "advisor"])
_events = st.builds(
    event,
    st.integers(0, 600),
    st.sampled_from(get_args(EventKind)),
    _agents,
    _agents,
    duration_ms=st.none() | st.integers(0, 400),
    final=st.booleans(),
    wait=st.booleans(),
)


@given(st.lists(_events, max_size=25), st.integers(0, 700))
def test_rule_4_a_frame_is_the_same_without_later_events(events, t):
    assert frame_at(scene(*events), t) == frame_at(scene(*(each for each in events if each.t <= t)), t)


@pytest.mark.parametrize("t", [0, 1000, 1100, 1500, 2000, 2999, 3000, 4000, 5000, 5100, 7000, 7499, 7500, 9000])
def test_rule_4_a_real_frame_is_the_same_without_later_evidence(t):
    def open_ended(records):
        kept = [each for each in records if each.start_ms <= t]
        return tuple(replace(each, end_ms=None, **_unsaid(each)) if each.end_ms > t else each for each in kept)

    def _unsaid(record):
        return {"text": None} if isinstance(record, Span) else {}

    def so_far(each):
        if each.outcome and each.outcome_ms <= t:
            return each
        return replace(each, end_ms=t, outcome=None, outcome_ms=None)

    whole = woken_worker()
    early = replace(
        whole,
        agents=tuple(map(so_far, whole.agents)),
        edges=tuple(edge for edge in whole.edges if edge.t_ms <= t),
        turns=open_ended(whole.turns),
        spans=open_ended(whole.spans),
    )
    assert frame_at(early, t) == frame_at(whole, t)


def test_rule_5_only_a_readback_verifies_a_receipt():
    story = shipped("hand-off")
    flags = [
        (frame_at(story, t).signalled, frame_at(story, t).receipt_verified) for t in (17_999, 18_000, 21_499, 21_500)
    ]
    assert flags == [(False, False), (True, False), (True, False), (True, True)]
    assert frame_at(story, 18_000).agents["operator"] == "waiting"
    assert not frame_at(scene(event(0, "receipt.readback", "main")), 1).signalled


def test_rule_5_no_signal_or_receipt_is_invented_for_a_session():
    frame = frame_at(woken_worker(), 10**9)
    assert (frame.signalled, frame.receipt_verified) == (False, False)


def test_rule_6_a_return_is_not_completion():
    story = shipped("hand-off")
    assert states(story, "schema", 24_000, 100) == [
        (0, "pending"),
        (2900, "running"),
        (7000, "returned"),
        (8900, "running"),
        (11_800, "returned"),
        (13_400, "running"),
        (15_000, "done"),
    ]
    assert (frame_at(story, 14_999).completed, frame_at(story, 15_000).completed) == (set(), {"schema"})


def test_rule_6_a_real_agent_is_done_only_when_a_success_is_recorded():
    assert states(woken_worker(), "a1", step=100) == [
        (0, "pending"),
        (1100, "running"),
        (4000, "returned"),
        (5100, "running"),
        (7000, "returned"),
        (7500, "done"),
    ]
    assert frame_at(woken_worker(), 10**9).completed == {"a1"}


def test_a_real_agent_waits_and_is_never_blocked_by_a_todo():
    trace = woken_worker()
    assert states(trace, "main", step=100) == [(0, "running"), (2000, "waiting"), (4000, "running"), (9000, "waiting")]
    assert frame_at(trace, 2500).blocked == set()


def test_without_an_outcome_an_agent_is_unknown_after_its_last_record():
    trace = session(agent("a1", 2, 6), agent("b2", 2, 6), edges=[Edge("result", "b2", "main", "yield", 6)])
    assert states(trace, "a1", 10) == [(0, "pending"), (2, "running"), (7, "unknown")]
    assert states(trace, "b2", 10) == [(0, "pending"), (2, "running"), (6, "returned"), (7, "unknown")]


def test_a_wait_without_an_end_lasts_until_the_next_turn_or_the_end_of_the_session():
    trace = session(
        agent("main", 0, 4),
        agent("a1", 0, 20),
        spans=[Span("main", "ask", 4), Span("a1", "wait", 3)],
        turns=[Turn("a1", "spawn", 0), Turn("a1", "message", 10)],
    )
    assert states(trace, "main", 30) == [(0, "running"), (4, "waiting"), (21, "unknown")]
    assert states(trace, "a1", 30) == [(0, "running"), (3, "waiting"), (10, "running"), (21, "unknown")]


def test_overlapping_waits_end_with_the_last():
    trace = session(agent("main", 0, 20), spans=[Span("main", "wait", 2, 12), Span("main", "wait", 3, 5)])
    assert states(trace, "main", 20) == [(0, "running"), (2, "waiting"), (12, "running")]


def test_an_agent_that_works_after_its_outcome_is_shown_working():
    trace = session(agent("a1", 0, 15, "done", 5), turns=[Turn("a1", "spawn", 0, 5), Turn("a1", "message", 10)])
    assert states(trace, "a1", 30) == [(0, "running"), (5, "done"), (10, "running"), (15, "done")]


def test_an_agent_without_a_transcript_is_unknown_from_its_spawn_to_its_outcome():
    trace = session(
        agent("main", 0, 20),
        agent("a1", outcome="stopped", outcome_ms=9, has_transcript=False),
        edges=[Edge("spawn", "main", "a1", "tool_use", 3)],
    )
    assert states(trace, "a1", 20) == [(0, "pending"), (3, "unknown"), (9, "stopped")]


def test_what_has_no_time_is_never_shown_early():
    trace = session(
        agent("main", 0, 20),
        agent("a1", 4, 8, "done"),
        agent("b2", outcome="failed"),
        edges=[Edge("spawn", "main", "a1", "tool_use"), Edge("message", "main", "a1", "message")],
    )
    assert states(trace, "a1", 30) == [(0, "pending"), (4, "running"), (8, "done")]
    assert states(trace, "b2", 30) == [(0, "unknown"), (20, "failed")]
    assert (frame_at(trace, 3).spawned, frame_at(trace, 4).spawned, frame_at(trace, 0).messages) == (set(), {"a1"}, ())


def test_the_shipped_scenes_show_every_kind_of_event_in_24_seconds():
    stories = [shipped("fan-out"), shipped("hand-off")]
    assert [story.duration_ms for story in stories] == [24_000, 24_000]
    assert {each.kind for story in stories for each in story.events} == set(get_args(EventKind))
    assert [frame_at(story, 24_000).completed for story in stories] == [
        {"main", "api", "scout", "ui", "docs"},
        {"operator", "main", "schema", "tests"},
    ]
