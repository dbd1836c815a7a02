import itertools
import os
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

import pytest
from mkdocs.config import load_config

from runatlas.cli.options import load_settings
from runatlas.pipeline.watch import Pace, Snapshot, take_snapshot
from runatlas.plugin.publishing import level_for, settings_for, warn_if_served_to_others
from tests.running import build_site, contents, make_site, run, spawn
from tests.transcripts import FIRST, family

PATIENCE_S = 90


@contextmanager
def serving(program, log, *options):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    with log.open("wb") as output:
        command = [sys.executable, "-m", program, "serve", "-a", address, *options]
        server = subprocess.Popen(command, stdout=output, stderr=output, env=os.environ | {"TMPDIR": str(log.parent)})
    try:
        deadline = time.monotonic() + PATIENCE_S
        while not answers(address):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield f"http://{address}/"
    finally:
        server.terminate()
        server.wait()


def answers(address):
    with suppress(OSError), urllib.request.urlopen(f"http://{address}/"):
        return True
    return False


@pytest.mark.parametrize("program", ["runatlas", "mkdocs"])
def test_a_new_agent_appears_and_the_reader_stays_in_place(work, home, page, program):
    make_site(work)
    session = family(cwd=work, start=datetime.now(UTC) - timedelta(seconds=630))
    session.write(home / ".claude/projects")
    with serving(program, home / "log") as url:
        page.goto(f"{url}atlas/sessions/{FIRST}/#agent-a3")
        page.wait_for_selector("#agent-a3.ra-shown")
        assert "A published build is at labels" in page.inner_text("body")
        assert "All green." in page.inner_text("#agent-a3")
        page.evaluate("scrollTo(0, 150)")
        session.main.spawn(625, "a4", "Latecomer")
        session.write(home / ".claude/projects")
        page.wait_for_selector("#agent-a4", state="attached", timeout=PATIENCE_S * 1000)
        page.wait_for_selector("#agent-a3.ra-shown")
        # The browser keeps in place what was at the top, so a line more above it moves the offset a little.
        page.wait_for_function("Math.abs(scrollY - 150) < 100")
    build_site()
    assert not any(b"All green." in data or b"Please tidy" in data for data in contents("site").values())


def test_serving_to_the_network_is_at_the_published_level(work):
    make_site(work)
    configs = [load_config("mkdocs.yml", dev_addr=f"{host}:8000") for host in ("127.0.0.1", "localhost", "192.0.2.1")]
    levels = [level_for("serve", settings_for("serve", {}, config), config) for config in configs]
    assert levels == ["full", "full", "labels"]


@pytest.mark.parametrize(
    ("host", "level", "said"),
    [
        ("192.0.2.1", "transcript", "everyone who can reach 192.0.2.1:8000 can read source code and command output"),
        ("192.0.2.1", "full", "everyone who can reach 192.0.2.1:8000 can read prompts and answers"),
        ("192.0.2.1", "labels", None),
        ("127.0.0.1", "transcript", None),
    ],
)
def test_serving_text_to_the_network_warns(work, monkeypatch, host, level, said):
    make_site(work)
    lines = []
    monkeypatch.setattr("runatlas.plugin.publishing.log.info", lambda form, *values: lines.append(form % values))
    warn_if_served_to_others("serve", level, load_config("mkdocs.yml", dev_addr=f"{host}:8000"))
    assert [said in line for line in lines] == ([True] if said else [])


def rebuilds(snapshots, build_s):
    """The seconds at which a server that looks once a second rebuilds."""
    pace = Pace(Snapshot(0, 0))
    pace.build_s = build_s
    return [second for second, snapshot in enumerate(snapshots, 1) if pace.is_due(snapshot, second)]


@pytest.mark.parametrize("build_s", [0.2, 2, 5])
def test_a_transcript_that_always_grows_keeps_the_server_busy_a_tenth_of_the_time_at_most(build_s):
    times = rebuilds((Snapshot(0, second) for second in range(1, 601)), build_s)
    assert 0 < len(times) * build_s <= 60


def test_a_new_agent_does_not_wait_for_that_pace_and_quiet_causes_nothing():
    growing = (Snapshot(second >= 21, second) for second in range(1, 30))
    assert rebuilds(growing, build_s=2) == [20, 24]
    assert rebuilds(itertools.repeat(Snapshot(0, 0), 100), build_s=2) == []


def test_forgetting_a_session_is_a_change(work, home):
    make_site(work)
    family(cwd=work).write(home / ".claude/projects")
    before = take_snapshot(load_settings())
    run("ingest")
    assert take_snapshot(load_settings()) == before
    run("forget", FIRST)
    assert take_snapshot(load_settings()).files != before.files


def test_an_address_in_use_is_named(work):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert f"{address} is in use" in spawn("runatlas", "serve", "-a", address, status=1)
