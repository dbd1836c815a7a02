from runatlas.model import Usage
from runatlas.readers.events import (
    Compacted,
    Progressed,
    Responded,
    Said,
    TodoChanged,
    TodosListed,
    TurnEnded,
    TurnExpected,
    TurnStarted,
    TurnWithdrawn,
)
from tests.readers.builder.logs import OPENING, T0, agent, build, trace_of, words

ANSWERED = (Responded(T0 + 5), TurnEnded())


def turns(trace):
    return [(turn.trigger, turn.start_ms, turn.end_ms) for turn in trace.turns]


def todos(*events):
    return [(todo.number, todo.text, todo.status, todo.start_ms, todo.end_ms) for todo in trace_of(*events).todos]


def test_a_turn_ends_at_its_last_record_and_only_the_last_stays_open():
    trace = trace_of(Responded(T0 + 5), Progressed(T0 + 7), TurnStarted(T0 + 60, "result"), Responded(T0 + 65))
    assert trace.start_epoch_ms == T0
    assert turns(trace) == [("person", 0, 7), ("result", 60, None)]


def test_a_response_without_a_cause_opens_a_turn_unless_it_is_a_retry():
    assert turns(trace_of(*ANSWERED, Responded(T0 + 30, T0 + 20))) == [("person", 0, 5), ("message", 20, None)]
    assert turns(trace_of(*ANSWERED, Responded(T0 + 30, resumes=True), TurnEnded())) == [("person", 0, 30)]


def test_an_expected_turn_begins_only_if_the_model_answers():
    command = TurnExpected(T0 + 20, "person", "/review")
    assert turns(trace_of(*ANSWERED, command)) == [("person", 0, 5)]
    assert turns(trace_of(*ANSWERED, command, Responded(T0 + 30))) == [("person", 0, 5), ("person", 20, None)]


def test_a_turn_is_withdrawn_only_before_the_model_answers():
    second = TurnStarted(T0 + 20, "person")
    assert turns(trace_of(*ANSWERED, second, TurnWithdrawn())) == [("person", 0, 5)]
    assert turns(trace_of(*ANSWERED, second, Responded(T0 + 25), TurnWithdrawn()))[1] == ("person", 20, None)


def test_a_second_file_of_one_agent_repeats_nothing():
    first = (TurnStarted(T0, "person", id="a"), Said("a", "prompt", T0, "Go"), Compacted(T0 + 3, 900, 90), *ANSWERED)
    main = agent(*first)
    main.log.absorb(agent(*first, TurnStarted(T0 + 20, "message", id="b")).log)
    trace = build(main).trace
    assert turns(trace) == [("person", 0, 5), ("message", 20, None)]
    assert [remark.kind for remark in trace.remarks] == ["prompt"]
    assert [(c.t_ms, c.tokens_before, c.tokens_after) for c in trace.compactions] == [(3, 900, 90)]


def test_a_remark_counts_once_and_takes_its_time_from_its_place():
    reply = Said("r", "reply", None, "Done.")
    built = build(agent(OPENING, Responded(T0 + 5), reply, reply))
    assert [(remark.kind, remark.t_ms) for remark in built.trace.remarks] == [("reply", 5)]
    assert words(built) == [("said", "Done.")]


def test_copied_usage_lies_before_the_start_and_does_not_name_the_model():
    copied = [Usage("main", key, "old", t_ms=T0 - 50, inherited=True) for key in "ab"]
    trace = trace_of(*copied, Usage("main", "c", "new", t_ms=T0 + 5))
    assert [usage.t_ms for usage in trace.usage] == [-50, -50, 5]
    assert trace.agents[0].model == "new"


def test_listed_todos_are_known_by_their_text():
    assert todos(
        TodosListed(T0 + 1, [("Test", "pending"), ("Ship", "pending"), ("Test", "pending")]),
        TodosListed(T0 + 2, [("Ship", "pending"), ("Test", "completed")]),
    ) == [
        (1, "Test", "pending", 1, 2),
        (2, "Ship", "pending", 1, None),
        (3, "Test", "pending", 1, 2),
        (1, "Test", "completed", 2, None),
    ]


def test_a_todo_with_an_id_keeps_its_text():
    assert todos(
        TodoChanged(T0 + 1, "7", "pending", "Ship"),
        TodoChanged(T0 + 2, "7", "pending"),
        TodoChanged(T0 + 3, "7", "completed"),
    ) == [(1, "Ship", "pending", 1, 3), (1, "Ship", "completed", 3, None)]
