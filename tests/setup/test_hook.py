import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from runatlas.cli import main


@pytest.fixture
def started(monkeypatch):
    """The processes that the hook would start."""
    calls = []
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    monkeypatch.setattr(subprocess, "Popen", lambda command, **options: calls.append((command, options)))
    return calls


def hook(text):
    result = CliRunner().invoke(main, ["hook"], input=text)
    assert (result.exit_code, result.output) == (0, "")


def test_ingest_is_started_detached_beside_the_nearest_config(started, tmp_path):
    for name in (".git", "web/docs"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "web/mkdocs.yml").touch()
    hook(json.dumps({"cwd": str(tmp_path / "web/docs"), "transcript_path": "/logs/a b.jsonl"}))
    [(command, options)] = started
    assert command == [sys.executable, "-P", "-m", "runatlas", "ingest", "--ended=/logs/a b.jsonl"]
    assert (options["cwd"], options["start_new_session"]) == (tmp_path / "web", True)
    assert options["stdin"] == options["stdout"] == options["stderr"] == subprocess.DEVNULL


def test_a_removed_worktree_falls_back_on_the_repository_and_not_on_a_site_above_it(started, tmp_path):
    (tmp_path / "repo/.git").mkdir(parents=True)
    (tmp_path / "mkdocs.yml").touch()
    hook(json.dumps({"cwd": str(tmp_path / "repo/.claude/worktrees/gone"), "transcript_path": None}))
    [(command, options)] = started
    assert (command[-1], options["cwd"]) == ("ingest", tmp_path / "repo")


def test_a_session_that_wandered_off_is_archived_in_its_project(started, tmp_path, monkeypatch):
    (tmp_path / "repo/.git").mkdir(parents=True)
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(tmp_path / "repo"))
    hook(json.dumps({"cwd": str(tmp_path)}))
    assert started[0][1]["cwd"] == tmp_path / "repo"


@pytest.mark.parametrize("text", [b"", b"{", b"[]", b"\xff\x00", b"[" * 100_000], ids=range(5))
def test_bad_input_is_met_with_silence(started, text):
    hook(text)
    assert started == []


def test_a_process_that_cannot_start_is_met_with_silence(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "gone"))
    hook(json.dumps({"cwd": str(tmp_path)}))
