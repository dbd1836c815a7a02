import pytest

from runatlas.readers.drafts import ResultReport, Spawned
from runatlas.readers.events import Responded, Said, TurnEnded, TurnStarted
from tests.readers.builder.logs import OPENING, T0, agent, build, trace_of

PROMPT = "Look into the cart, and find out why the tax is missing from the total."
WORKED = (TurnStarted(T0 + 10, "spawn"), Responded(T0 + 20))
ANSWERED = (*WORKED, TurnEnded(None, "done", "final_answer", "Found it."))


def family(*events, **fields):
    return build(agent(OPENING), agent(*events, id="kid", spawned=Spawned("main", "tool_use"), **fields)).trace


def outcome(*events, **fields):
    kid = family(*events, **fields).agents[1]
    return kid.outcome, kid.outcome_ms, kid.outcome_source


def heard(outcome, t_ms):
    return ResultReport(outcome, T0 + t_ms, "tool_result")


def test_without_evidence_there_is_no_outcome():
    assert outcome(*WORKED) == (None, None, None)
    assert outcome(*ANSWERED, needs_verdict=True) == (None, None, None)


def test_what_the_parent_heard_is_better_evidence_than_a_last_answer():
    assert outcome(*ANSWERED) == ("done", 20, "final_answer")
    assert outcome(*ANSWERED, reports=[heard("done", 25), heard("done", 90)]) == ("done", 25, "tool_result")


def test_an_agents_own_failure_outweighs_a_report_of_success():
    failed = TurnEnded(None, "failed", "api_error")
    assert outcome(*WORKED, failed, reports=[heard("done", 25)]) == ("failed", 20, "api_error")


def test_a_verdict_settles_it():
    assert outcome(*ANSWERED, verdict=ResultReport("failed", T0 + 30, "journal")) == ("failed", 30, "journal")


def test_only_an_agent_at_work_can_be_stopped():
    assert outcome(*WORKED, killed=True) == ("stopped", 20, "sidecar")
    assert outcome(*ANSWERED, reports=[heard(None, 21), heard("stopped", 50)]) == ("done", 20, "final_answer")


def test_a_result_is_a_return_and_not_an_end():
    trace = family(*ANSWERED, TurnStarted(T0 + 40, "message"), reports=[heard("done", 25)])
    assert (trace.agents[1].outcome, trace.agents[1].result) == (None, "Found it.")
    assert [(edge.kind, edge.sender, edge.receiver, edge.t_ms) for edge in trace.edges] == [
        ("spawn", "main", "kid", 10),
        ("result", "kid", "main", 25),
    ]


def test_an_absent_parent_gives_no_edge():
    assert build(agent(*WORKED, id="kid", spawned=Spawned("gone", "parent_id"))).trace.edges == ()


@pytest.mark.parametrize(
    "label",
    ["Look into the ca…", "look into (retry 1)", "Why the tax is missing", f"Task: {PROMPT}"],
)
def test_a_label_that_quotes_the_prompt_is_dropped(label):
    assert family(*WORKED, prompt=PROMPT, label=label).agents[1].label is None


@pytest.mark.parametrize("label", ["Investigate missing tax", "The cart"])
def test_a_label_may_share_a_few_words_with_the_prompt(label):
    assert family(*WORKED, prompt=PROMPT, label=label).agents[1].label == label


def test_the_title_is_the_first_that_quotes_no_prompt_even_if_no_words_are_kept():
    main = agent(OPENING, Said("a", "prompt", T0, "Hello"), Said("b", "prompt", T0, PROMPT), keeps_words=False)
    assert build(main, titles=[None, "Look into the cart", "Missing tax", "Other"]).trace.title == "Missing tax"


def test_the_branch_is_the_last_that_it_was_on():
    trace = trace_of(branches=["main", "tax", "docs", "tax", "HEAD"])
    assert (trace.branch, trace.earlier_branches) == ("tax", ("docs", "main"))
