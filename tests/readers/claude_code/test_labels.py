import pytest

from tests.running import trace_of
from tests.transcripts import RUN, Session

PROMPT = "Look into why the invoice export fails for the Acme account and report back"
REQUEST = "[Workflow harness — user request] Relayed below:\n  Carry on."
TASK = "[Workflow harness — computed task] It follows:\n  "


@pytest.mark.parametrize(
    ("custom", "title"),
    [
        ("Fix Acme (Branch)", "Invoice export"),
        (f"{PROMPT} (Branch 2)", "Invoice export"),
        (f"{PROMPT[:40]} (Fork)", "Invoice export"),
        (f"{PROMPT[:40]}…", "Invoice export"),
        ("Look into", "Invoice export"),
        ("Acme export", "Acme export"),
    ],
)
def test_a_title_made_from_a_prompt_gives_way(tmp_path, custom, title):
    session = Session(title="Invoice export")
    session.main.prompt(0, PROMPT).reply(1).add("custom-title", customTitle=custom)
    assert trace_of(session, tmp_path).title == title


@pytest.mark.parametrize("prompts", [[REQUEST, TASK + PROMPT], [f"{REQUEST}\n\n{TASK}{PROMPT}"]])
@pytest.mark.parametrize(("label", "kept"), [(PROMPT[:60], None), (f"{PROMPT[:60]} (retry 1)", None), ("acme", "acme")])
def test_a_relayed_request_is_not_the_task_of_a_runs_agent(tmp_path, prompts, label, kept):
    session = Session()
    session.journal().add("started", key="k", agentId="a1", label=label)
    child = session.agent("a1", run=RUN)
    for prompt in prompts:
        child.prompt(1, prompt)
    child.reply(2)
    trace = trace_of(session, tmp_path)
    assert (trace.agents[1].label, trace.agents[1].prompt) == (kept, PROMPT)
    assert [turn.trigger for turn in trace.turns] == ["spawn"]


@pytest.mark.parametrize(("label", "kept"), [(PROMPT[:60], None), ("check the cart", "check the cart")])
def test_a_sentence_is_no_label_while_the_prompt_is_not_on_record(tmp_path, label, kept):
    session = Session()
    session.journal().add("started", key="k", agentId="a1", label=label)
    assert trace_of(session, tmp_path).agents[1].label == kept


def test_a_fork_is_not_labelled_with_the_users_directive(tmp_path):
    session = Session()
    child = session.agent("a1", description=f"{PROMPT[:49]}…").add("fork-context-ref")
    child.prompt(1, f"You are a fork.\n\nYour directive: {PROMPT}").reply(2)
    assert trace_of(session, tmp_path).agents[1].label is None
