"""Made-up sessions that are large, many or hostile."""

from datetime import timedelta

from tests.transcripts import RUN, START, Session, tokens

CROWD = "cccccccc-1111-4111-8111-111111111111"
SWARM = "dddddddd-1111-4111-8111-111111111111"
TEAM = "eeeeeeee-1111-4111-8111-111111111111"

MARKUP = (
    "<script>pwned()</script>",
    '"><img src=x onerror=pwned()>',
    "</text></svg><svg onload=pwned()>",
    "[a](javascript:pwned()) **b** &amp;",
    "{{ 7*7 }} {% raw %} <!--notes-->",
    '=1+1,"]; x -> y [label="\\N',
)


def crowd(id=CROWD, size=108, lost=33):
    """A run in which `size` agents start, and the first `lost` of those in its middle layer never report back."""
    session = Session(id, title="Audit every module of the shop for the coming release")
    session.main.prompt(0)
    session.launch(1).reply(2)
    session.step("c0000", 2, 5, label="plan")
    for number in range(1, size - 1):
        result = None if number <= lost else "Fine."
        session.step(f"c{number:04}", 6, 10 + number % 7, label=f"audit:module-{number}", result=result)
    session.step("cffff", 20, 25, label="merge")
    return session


def team(id=TEAM):
    """Ann's spawn is inferred from her name, and Bob's is observed. Bob fails."""
    session = Session(id, title="Pair on the invoices", start=START + timedelta(days=200))
    main = session.main.prompt(0).call(1, "Agent", "call_ann", name="ann", team_name="crew", prompt="Go.")
    main.result(1, "call_ann", status="teammate_spawned", name="ann", team_name="crew")
    session.agent("af", agentType="ann").prompt(2, '<teammate-message teammate_id="team-lead">Go.').reply(3)
    main.spawn(4, "b0b", "Bob").fail(5)
    main.result(6, "call_b0b", "API Error", error=True).reply(7)
    return session


def errand(number):
    """One of many small sessions, three on a day. A later one costs more."""
    start = START + timedelta(days=1 + number // 3, minutes=number)
    session = Session(f"{number:08x}-0000-4000-8000-000000000000", title=f"Errand {number}", start=start)
    session.branch = f"errand-{number % 5}"
    session.main.prompt(0).reply(1, usage=tokens(1000 * (number + 1)))
    return session


def marked_up(number):
    """A session in which every text is `MARKUP[number]`. Prompts are the one before, as no label may quote them."""
    text, prompt = MARKUP[number], MARKUP[number - 1]
    session = Session(f"{number:08x}-1111-4000-8000-000000000000", title=text, branch=text)
    main = session.main.prompt(0, prompt)
    main.call(1, "TodoWrite", "call_todo", todos=[{"content": text, "status": "pending"}]).result(1, "call_todo")
    child = main.spawn(2, "a1", text, prompt=prompt, subagent_type=text)
    child.call(3, "Bash", "call_sh", command=text).result(3, "call_sh", text)
    child.call(4, "Edit", "call_edit", file_path="/work/shop/a.html", old_string=prompt, new_string=text)
    child.result(4, "call_edit").reply(4, f"Inline `{text}` and\n```html\n{text}\n```", stop="tool_use").reply(5, text)
    main.hear(6, "a1")
    session.launch(7).reply(8, text)
    session.step("b1", 8, 9, label=text, prompt=prompt, result=text)
    session.documents[f"{session.id}/workflows/{RUN}.json"] = {"runId": RUN, "workflowName": text, "summary": text}
    return session
