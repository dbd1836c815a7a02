"""Spend that pi records on a tool's result, and sessions in the folder that its settings name."""

import json

import pytest

from runatlas.readers.omp import OmpReader
from tests.readers.omp.builder import call, entry, header, prompt, read, reply, write
from tests.running import run


def spending(tool, details=None, fresh=1000, output=500, usd=5.0):
    called, result = call(2, tool, details=details)
    result["message"]["usage"] = {"input": fresh, "output": output, "cost": {"total": usd}}
    return called, result


def totals(folder):
    usage = read(folder).usage
    return sum(one.input for one in usage), sum(one.reported_usd for one in usage)


def test_a_tools_own_spend_counts_under_no_guessed_model(tmp_path):
    write(tmp_path, "", header(), prompt(1), *spending("research"), reply(4))
    assert totals(tmp_path) == (1020, 5.5)
    assert sorted(usage.model for usage in read(tmp_path).usage) == ["m", "m", "unknown"]


def test_what_a_tool_or_a_compaction_spent_is_no_request_of_the_conversation(tmp_path):
    compaction = entry(5, "compaction", usage={"input": 700, "output": 70})
    write(tmp_path, "", header(), prompt(1), *spending("research"), reply(4), compaction)
    assert sorted((one.input, one.aside) for one in read(tmp_path).usage) == [
        (10, False),
        (10, False),
        (700, True),
        (1000, True),
    ]


def test_the_sessions_cost_includes_it(tmp_path):
    write(tmp_path / "pi", "", header(), prompt(1), *spending("research"), reply(4))
    run("ingest", "--source", tmp_path / "pi", "--store", tmp_path / "s.db")
    shown = run("show", "s1", "--source", tmp_path / "pi", "--store", tmp_path / "s.db")
    assert "$5.50" in shown.output


@pytest.mark.parametrize(("fresh", "output", "usd", "expected"), [(10, 5, 0.25, (30, 0.75)), (40, 9, 1, (60, 1.5))])
@pytest.mark.parametrize("has_file", [True, False])
def test_a_child_is_not_counted_again(tmp_path, has_file, fresh, output, usd, expected):
    row = {"id": "Scout", "exitCode": 0, "usage": {"input": 10, "output": 5, "cost": 0.25}}
    write(tmp_path, "", header(), prompt(1), *spending("task", {"results": [row]}, fresh, output, usd), reply(4))
    if has_file:
        write(tmp_path, "Scout", header(2), prompt(2.1), reply(2.5))
    assert totals(tmp_path) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_auto_looks_where_the_settings_say(tmp_path, monkeypatch, encoding):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".pi/agent").mkdir(parents=True)
    (tmp_path / ".pi/agent/settings.json").write_text(json.dumps({"sessionDir": "~/chats"}), encoding)
    (tmp_path / ".pi/settings.json").write_text(json.dumps({"sessionDir": ".pi/sessions"}), encoding)
    assert {tmp_path / "chats", tmp_path / ".pi/sessions"} <= set(OmpReader().default_folders())


@pytest.mark.parametrize("text", ["{", "[]", '{"sessionDir": 3}', '{"sessionDir": ""}'])
def test_settings_that_name_no_folder_add_none(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    before = OmpReader().default_folders()
    (tmp_path / ".pi").mkdir()
    (tmp_path / ".pi/settings.json").write_text(text)
    assert OmpReader().default_folders() == before
