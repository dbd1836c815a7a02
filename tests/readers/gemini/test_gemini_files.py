"""Discovery, and files that are damaged or saved in another way."""

import json
import shutil
import subprocess

import pytest

import runatlas
from runatlas.readers.discovery import discover, walk
from tests.readers.gemini.builder import CHILD, CWD, ROOT, call, child, header, prompt, read, reply, write
from tests.running import query, run

OTHER = "07000000-0000-4000-8000-000000000003"
TALK = [prompt(1), reply(2, "One.", input=1), prompt(3, "On."), reply(4, "Two.", input=2)]
both_forms = pytest.mark.parametrize("ending", [".json", ".jsonl"])


def inputs(trace):
    return [usage.input for usage in trace.usage]


def damage(trace):
    return [notice.damage for notice in trace.notices]


@pytest.mark.parametrize(("place", "is_noted"), [("", True), (".cache", True), ("moved", True), ("", False)])
def test_auto_keeps_to_the_sessions_of_this_repo(home, work, monkeypatch, place, is_noted):
    subprocess.run(["git", "init", "-q"], check=True)
    if place == "moved":
        monkeypatch.setenv("GEMINI_CLI_HOME", str(home / place))
    here = str(work.resolve())
    write(home / place, header(cwd=here), *TALK, cwd=here if is_noted else None)
    write(home / place, header(session=OTHER), prompt(5), reply(6, "Three."), project="other")
    run("ingest", "--source", "auto", "--store", "s.db")
    assert query(work / "s.db", "SELECT id FROM sessions") == [(ROOT,)]


def test_the_folder_comes_from_the_list_of_projects_or_from_a_path_with_its_hash(home):
    write(home, header(), *TALK, cwd=None)
    assert read(home).cwd is None
    write(home, header(), prompt(1), reply(2, "", call(3, "read_file", {"file_path": f"{CWD}/src/a.py"})), cwd=None)
    assert read(home).cwd == CWD
    (home / ".gemini/projects.json").write_text(json.dumps({"projects": {"/work/else": "else", "/work/it": "shop"}}))
    assert read(home).cwd == "/work/it"


def test_any_of_its_files_names_the_whole_session(home):
    root = write(home, header(), *TALK)
    subagent = write(home, *child(5, "Look."))
    write(home, header(session=OTHER), prompt(5), reply(6, "Three."))
    for path in (root, subagent, subagent.parent):
        assert [agent.id for agent in read(path).agents] == ["main", CHILD]


@both_forms
@pytest.mark.parametrize("name", ["bug report.json", "bug report.jsonl", "chat.txt", f"{ROOT}{{}}"])
def test_a_copy_is_known_by_its_content(home, tmp_path, ending, name):
    trace = read(shutil.copy(write(home, header(), *TALK, ending=ending), tmp_path / name.format(ending)))
    assert (trace.id, trace.harness, inputs(trace), damage(trace)) == (ROOT, "gemini", [1, 2], [])


def test_a_root_whose_id_a_user_chose_has_its_subagents(home):
    write(home, header(session="nightly-run"), *TALK)
    write(home, *child(5, "Look."), name=f"nightly-run/{CHILD}")
    trace = read(home)
    assert (trace.id, [agent.id for agent in trace.agents]) == ("nightly-run", ["main", CHILD])


def test_nothing_but_chats_is_looked_at_in_its_folder(home):
    project = write(home, header(), *TALK).parent.parent
    for path in (home / ".gemini/oauth_creds.json", project / "logs.json"):
        path.write_text("{}")
    assert [file.basename for file in walk(home)] == ["session-2026-02-02T09-00-5e551011.jsonl"]


def test_other_files_of_the_harness_are_no_sessions(home):
    project = write(home, header(), prompt(0, "<session_context>A tree</session_context>")).parent.parent
    (project / "logs.json").write_text(json.dumps([{"sessionId": OTHER, "type": "user", "message": "Hello"}]))
    (project / "checkpoint-a.json").write_text(json.dumps({"history": [{"role": "user", "parts": []}]}))
    assert [session.session_id for session in discover(home).sessions] == [ROOT]
    assert list(runatlas.read(home)) == []


@both_forms
def test_a_file_that_is_cut_off_keeps_its_whole_messages(home, ending):
    path = write(home, header(), *TALK, ending=ending)
    path.write_text(path.read_text().partition("Two.")[0])
    trace = read(home)
    assert (trace.id, inputs(trace), len(trace.turns), damage(trace)) == (ROOT, [1], 2, ["cut_off"])


@both_forms
def test_a_damaged_message_costs_only_itself(home, ending):
    path = write(home, header(), *TALK, ending=ending)
    path.write_text(path.read_text().replace('"One."', '"One'))
    trace = read(home)
    assert (inputs(trace), damage(trace)) == ([2], ["not_a_record"])


@both_forms
def test_a_newer_file_is_read_as_far_as_it_is_understood(home, ending):
    paid = reply(5, "Three.", input=3) | {"type": "model", "model": {"name": "x"}}
    newer = [{"id": "n", "type": "voice", "content": "La."}, paid]
    write(home, header(colour="red"), *TALK, {"$fold": [1]}, *newer, ending=ending)
    trace = read(home)
    assert (inputs(trace), trace.usage[-1].model, damage(trace)) == ([1, 2, 3], "unknown", ["odd_field"])


@both_forms
def test_a_file_may_be_saved_again_by_another_program(home, ending):
    path = write(home, header(), *TALK, ending=ending)
    if ending == ".json":
        path.write_text(json.dumps(json.loads(path.read_text()), sort_keys=True))
    path.write_text(path.read_text(), encoding="utf-16", newline="\r\n")
    trace = read(home)
    assert (trace.id, inputs(trace), damage(trace)) == (ROOT, [1, 2], [])


def test_a_document_is_found_behind_other_text_and_with_its_header_last(home, tmp_path):
    document = {"kind": "main", "messages": [*TALK, prompt(5, "Long. " * 1000)]} | header()
    path = tmp_path / "pasted.json"
    path.write_text(f"```json\n{json.dumps(document, indent=2)}\n```\n")
    trace = read(path)
    assert (trace.id, inputs(trace), damage(trace)) == (ROOT, [1, 2], ["not_a_record"])


def test_a_file_that_was_deleted_in_use_goes_on_without_a_header(home):
    write(home, *TALK, name="session-2026-02-02T09-00-5e551011")
    write(home, header(70), name="session-2026-02-02T09-01-5e551011")
    trace = read(home)
    assert (trace.id, [usage.inherited for usage in trace.usage]) == (ROOT, [False, False])


def test_an_odd_field_in_an_update_costs_only_itself(tmp_path):
    write(tmp_path, header(), prompt(1), {"$set": {"summary": [], "messages": [reply(2, "Done.")]}})
    (trace,) = runatlas.read(tmp_path)
    assert (len(trace.usage), damage(trace)) == (1, ["odd_field"])
