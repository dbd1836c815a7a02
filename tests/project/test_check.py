import json
from contextlib import contextmanager

import pytest


@pytest.fixture
def base(team):
    team.decide("a")
    team.invoke("developer", "CreateTask", "Task:t")
    team.invoke("developer", "ProposeAPI", "API:charge", description="Charge a card", module="billing")
    team.commit()
    team.git("switch", "-c", "change")
    return team


def faults(workspace):
    result = workspace.run("check", "--base", "main", "--json")
    found = [fault.partition(".json: ")[2] for fault in json.loads(result.stdout)["faults"]]
    assert result.exit_code == (1 if found else 0)
    return found


@contextmanager
def without(workspace, name):
    file = workspace.folder / "method" / name
    text = file.read_text()
    file.unlink()
    yield
    file.write_text(text)


def test_whatever_the_gate_let_through_passes(base):
    base.write("shop.py", 'def pay():\n    """Pay."""')
    base.run("import")
    base.invoke("developer", "CreateTask", "Task:u", due="1 Feb 2027", context={"supporting_sentences": "Yes."})
    base.link("manager", "Role:developer", "owns", "Module:billing", confidence_score=1)
    base.invoke("developer", "ProposeAPI", "API:bill", description="Charge a card", module="billing")
    base.invoke("developer", "DeprecateAPI", "API:bill")
    base.invoke("developer", "DeprecateAPI", "API:charge", decision="a")
    assert base.json("check", "--base", "main") == {"ok": True, "records": 10, "replayed": 7, "faults": [], "notes": []}


def test_a_record_that_went_round_the_gate_fails(base):
    with without(base, "lifecycle.yml"):
        base.invoke("developer", "AdvanceTask", "Task:t", to="done")
    assert faults(base) == [
        "the gate at main rejects AdvanceTask on Task:t: "
        "Task:t cannot go from proposed to done; from there it can go to active."
    ]


def test_a_record_whose_effects_are_not_its_actions_fails(base):
    base.invoke("developer", "AdvanceTask", "Task:t", to="active")
    file = base.records()[-1]
    file.write_text(file.read_text().replace('"state": "active"', '"state": "done"'))
    assert faults(base) == [
        "its effects are not those of AdvanceTask on Task:t at main; delete it and make the move again."
    ]


def test_a_record_that_dodged_a_flag_fails(base):
    with without(base, "rules.txt"):
        base.invoke("architect", "DeprecateAPI", "API:charge")
    assert faults(base)[0].startswith('the rule "deprecate by decision" at main flags DeprecateAPI')


def test_an_edited_or_deleted_record_fails(base):
    edited, deleted, respelt = base.records()
    edited.write_text(edited.read_text().replace("simplest", "best"))
    deleted.unlink()
    respelt.write_bytes(respelt.read_bytes().replace(b"\n", b"\r\n"))
    base.commit()
    assert [fault.partition(";")[0] for fault in faults(base)] == ["edited since main", "deleted since main"]


def test_deleting_the_whole_folder_fails(base):
    base.git("rm", "-r", "project-graph")
    assert len(faults(base)) == 3


def test_a_change_cannot_grant_itself_a_right_in_the_method(base):
    base.method("access.yml", 'developer: ["*"]')
    assert base.invoke("developer", "ApproveArchitecture", "a")["outcome"] == "PASS"
    assert base.run("check").exit_code == 0
    assert "developer may not use ApproveArchitecture" in faults(base)[0]


def test_a_change_cannot_grant_itself_a_right_in_the_graph(team):
    team.method("access.yml", "dev: [link, ProposeAPI, {allow: DeprecateAPI, if: Role -owns-> Module -exposes-> API}]")
    team.invoke("dev", "ProposeAPI", "API:charge", description="Charge a card", module="billing")
    team.commit()
    team.link("dev", "Role:dev", "owns", "Module:billing")
    assert team.invoke("dev", "DeprecateAPI", "API:charge")["outcome"] == "FLAG"
    (fault,) = faults(team)
    assert "dev may use DeprecateAPI only where" in fault


def test_swapping_the_folder_for_a_link_does_not_make_it_a_first_graph(base):
    base.method("access.yml", 'developer: ["*"]')
    base.invoke("developer", "ApproveArchitecture", "a")
    base.folder.symlink_to(base.folder.rename(base.root / "elsewhere"))
    assert (
        "developer may not use" in base.json("check", "--base", "main", "--project-dir", "project-graph")["faults"][0]
    )


def test_a_change_cannot_accept_its_own_adr(base):
    base.write("docs/adr/0001-go.md", "# Go\n\nStatus: accepted\n\n## Decision\nGo.\n")
    base.invoke("architect", "CreateFeature", "f")
    base.invoke("architect", "AdvanceFeature", "f", to="accepted")
    base.link("architect", "Decision:0001-go", "motivates", "Feature:f")
    assert base.invoke("architect", "AdvanceFeature", "f", to="in_progress")["outcome"] == "PASS"
    (fault,) = faults(base)
    assert "Decision[accepted]" in fault


def test_older_records_stay_valid_when_the_method_changes(base):
    base.method("access.yml", "")
    base.commit()
    assert base.run("check", "--base", "HEAD").exit_code == 0
    assert base.json("show", "Task:t")["state"] == "proposed"


def test_what_the_base_gained_since_is_not_a_deletion(base):
    base.git("switch", "main")
    base.decide("later")
    base.commit()
    base.git("switch", "change")
    assert faults(base) == []


def test_a_first_graph_is_held_to_its_first_method(solo):
    solo.commit()
    solo.run("init", "--preset", "team")
    solo.invoke("developer", "CreateTask", "Task:t")
    assert solo.json("check", "--base", "main")["notes"] == [
        "main has no project-graph/, so its first records are held to its first method."
    ]


def test_a_gap_in_a_history_is_found_without_a_base(base):
    base.invoke("developer", "AdvanceTask", "Task:t", to="active")
    base.records()[1].unlink()
    assert "which is missing from Task:t" in base.json("check")["faults"][0]


@pytest.mark.parametrize(("ref", "code"), [("nowhere", 1), ("--all", 1), ("", 2)])
def test_a_base_that_is_no_commit_never_passes(base, ref, code):
    assert base.run("check", f"--base={ref}").exit_code == code
