"""Finding rollouts, and reading those that are compressed, damaged, newer or growing."""

import json

import pytest
import zstandard

import runatlas
from runatlas.cli.options import load_settings
from runatlas.pipeline.watch import take_snapshot
from runatlas.privacy.gate import gate
from runatlas.readers import checkpoints
from runatlas.readers.discovery import discover, find_sessions, read_session
from runatlas.readers.protocol import ReadOptions
from tests.readers.codex.builder import Rollout, uuid_at
from tests.running import git, query, run


def family(**header):
    main = Rollout(**header).prompt(0)
    child = main.spawn(1, "scout", **header).answer(2)
    return main.answer(3), child


def name_thread(home, thread_id, name):
    with (home / "session_index.jsonl").open("a") as index:
        index.write(json.dumps({"id": thread_id, "thread_name": name}) + "\n")


def compress(path, *pieces):
    packed = path.with_name(path.name + ".zst")
    packed.write_bytes(b"".join(zstandard.compress(piece) for piece in pieces or [path.read_bytes()]))
    path.unlink()
    return packed


def test_auto_honours_codex_home_and_keeps_to_this_repo(work, tmp_path_factory, monkeypatch):
    git(work, "init")
    home = tmp_path_factory.mktemp("codex")
    monkeypatch.setenv("CODEX_HOME", str(home))
    main, child = family(cwd=str(work))
    main.write(home, "archived_sessions")
    child.write(home)
    Rollout(9).prompt(10).answer(11).write(home)
    run("ingest", "--source", "auto", "--store", "s.db")
    assert query("s.db", "SELECT session_id, id, outcome FROM agents ORDER BY 2") == [
        (main.id, child.id, "done"),
        (main.id, "main", "done"),
    ]


def test_a_named_rollout_brings_its_session_and_no_other(work):
    main, child = family()
    child.write(work, "sessions/2027/01/16")
    Rollout(9).prompt(10).write(work)
    assert [len(trace.agents) for trace in runatlas.read(main.write(work))] == [2]


@pytest.mark.parametrize("name", ["saved.jsonl", "saved.txt", f"{uuid_at(5)}.jsonl"])
def test_a_renamed_rollout_is_known_by_its_content(work, name):
    main, _ = family()
    (work / name).write_text(main.text())
    assert [(trace.id, trace.harness) for trace in runatlas.read(work / name)] == [(main.id, "codex")]


def test_the_rest_of_codexs_home_is_passed_over(work):
    family()[0].write(work)
    (work / "worktrees").mkdir()
    for name in ("auth.json", "history.jsonl", "session_index.jsonl", "worktrees/data.jsonl"):
        (work / name).write_text("{}")
    assert discover(work).unknown == []


def test_a_session_changes_with_its_own_name_only(work):
    main, _ = family()
    main.write(work)
    name_thread(work, main.id, "First")
    (before,) = find_sessions(work)
    name_thread(work, "another", "Other")
    assert find_sessions(work)[0].state == before.state
    name_thread(work, main.id, "Rounding of totals")
    assert find_sessions(work)[0].state != before.state
    assert [trace.title for trace in runatlas.read(work)] == ["Rounding of totals"]


def test_serve_sees_a_thread_grow_and_a_child_appear(work, home):
    git(work, "init")
    settings = load_settings()
    main, child = family(cwd=str(work))
    main.write(home / ".codex")
    before = take_snapshot(settings)
    main.prompt(5).write(home / ".codex")
    grown = take_snapshot(settings)
    child.write(home / ".codex")
    assert len({before, grown, take_snapshot(settings)} - {None}) == 3


def test_every_frame_of_a_compressed_file_is_read_and_a_plain_twin_wins(work):
    main, _ = family()
    data = main.text().encode()
    compress(main.write(work), data[:100], data[100:])
    assert [(len(trace.turns), trace.notices) for trace in runatlas.read(work)] == [(1, ())]
    main.prompt(5).answer(6).write(work)
    assert [len(trace.turns) for trace in runatlas.read(work)] == [2]


@pytest.mark.parametrize("spoil", [lambda data: data[:-9], lambda data: data + b"not a frame"])
def test_a_damaged_compressed_file_keeps_what_came_before(work, spoil):
    main, _ = family()
    packed = compress(main.write(work), main.text().encode(), b'{"type": "world_state"}\n' * 9)
    packed.write_bytes(spoil(packed.read_bytes()))
    (trace,) = runatlas.read(work)
    assert [(notice.damage, notice.file) for notice in gate(trace, "labels").notices] == [("unreadable", packed.name)]
    assert len(trace.usage) == 1


def test_damage_costs_only_its_line_and_newer_records_cost_nothing(work):
    main, _ = family()
    main.add(4, "novelty", usage="much", content=7).item(4, "Novelty", changes=[1]).usage(5)
    lines = main.text().splitlines(keepends=True)
    main.write(work).write_text("".join([*lines[:2], "{oops\n", *lines[2:], lines[-1][:40]]))
    (trace,) = runatlas.read(work)
    assert ([notice.damage for notice in trace.notices], len(trace.usage)) == (["cut_off", "not_a_record"], 2)


def test_a_fork_whose_header_is_damaged_is_not_taken_for_its_source(work):
    fork = family()[0].fork(10).prompt(11).answer(12)
    fork.write(work).write_text("{oops" + fork.text()[fork.text().index("\n") :])
    (trace,) = runatlas.read(work)
    assert (trace.id, len(trace.usage), trace.cwd) == (fork.id, 1, "/work/shop")


def test_reading_on_from_a_checkpoint_gives_what_one_reading_does(work, monkeypatch):
    monkeypatch.setattr(checkpoints, "SMALLEST_BYTES", 0)
    main = family()[0].fork(10).prompt(11).script(12, "c", "tools.exec_command(x)").usage(12)
    main.ran(13, "e", "make").script_output(14, "c").spawn(15, "scout")
    main.receive(16, "FINAL_ANSWER", "/root/scout", "Done.").answer(17)
    options = ReadOptions(checkpoints={})
    path = main.write(work)
    lines = main.text().splitlines(keepends=True)
    for end in range(1, len(lines) + 1):
        path.write_text("".join(lines[:end]))
        (session,) = find_sessions(work)
        assert read_session(session, options) == read_session(session), end
    assert options.checkpoints[str(path)].line == len(lines)
