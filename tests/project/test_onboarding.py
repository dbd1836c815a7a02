import os
import pty
import subprocess
import sys


def test_a_preset_holds_no_records_and_init_overwrites_nothing(solo):
    own = solo.method("Access.yaml", "lead: ['*']")
    set_up = solo.json("init", "--preset", "team")
    assert (set_up["kept"], len(set_up["written"]), own.read_text()) == ([str(own)], 4, "lead: ['*']")
    assert set_up["mcp"] == {
        "lead": f"claude mcp add runatlas-lead -- runatlas mcp --project-dir {solo.folder} --role lead"
    }
    assert (solo.json("init", "--preset", "team")["written"], solo.records()) == ([], [])


def test_solo_gates_nothing_but_the_reason_and_can_grow_into_a_team(solo):
    solo.run("init")
    assert solo.link("anyone", "Idea:a", "likes", "Thing:b")["outcome"] == "PASS"
    solo.decide("early")
    assert solo.json("init", "--preset", "team")["kept"] == []
    assert solo.link("manager", "Idea:a", "likes", "Thing:b")["outcome"] == "REJECT"
    assert solo.invoke("architect", "ApproveArchitecture", "early")["outcome"] == "PASS"


def answer_on_a_terminal(*answers):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, "".join(f"{answer}\n" for answer in answers).encode())
    command = [sys.executable, "-m", "runatlas", "project", "init"]
    subprocess.run(command, stdin=terminal, capture_output=True, check=True, timeout=120)
    os.close(keyboard)
    os.close(terminal)


def test_answers_on_a_terminal_tailor_the_method(solo):
    answer_on_a_terminal("team", "architect, Data Engineer", "billing", "data-engineer", "", "strict")
    assert list(solo.json("init", "--preset", "team")["mcp"]) == ["manager", "architect", "data-engineer"]
    solo.invoke("data-engineer", "ProposeAPI", "charge", description="Charge a card", module="billing")
    assert solo.invoke("data-engineer", "DeprecateAPI", "charge")["reasons"] == [
        'Link the Decision that retires this API (rule "deprecate by decision").'
    ]
    assert solo.json("show", "API:charge")["state"] == "active"


def test_advisory_keeps_the_steps_and_drops_roles_and_guards(solo):
    answer_on_a_terminal("team", "", "", "advisory")
    solo.invoke("intern", "CreateTask", "a")
    outcomes = [solo.invoke("intern", "AdvanceTask", "a", to=state)["outcome"] for state in ("done", "active", "done")]
    assert outcomes == ["REJECT", "PASS", "PASS"]
