"""Links to a turn or a call: from the command, and in hand-written pages."""

import hashlib
from pathlib import Path

import pytest

from runatlas.pipeline.sessions import Sessions
from tests.running import build_site, make_site, run
from tests.transcripts import FIRST, family

SITE_URL = "https://example.org/shop/"
ADDRESS = f"{SITE_URL}atlas/sessions/{FIRST}/"
CALL = hashlib.sha256(f"{FIRST}/call_ls".encode()).hexdigest()[:12]


@pytest.fixture(autouse=True)
def site(work):
    family().write("transcripts")
    make_site(work, "sources: [transcripts]", f"site_url: {SITE_URL}\ntheme: {{name: material, font: false}}\n")


def built(markdown, fails=False):
    Path("docs/guide.md").write_text(markdown)
    said = build_site(fails)
    return said if fails else Path("site/guide/index.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "fragment", "words"),
    [
        (["--turn", "2"], "turn-2", "turn 2"),
        (["main", "--turn", "1"], "turn-1", "turn 1"),
        (["API", "--turn", "1"], "turn-1-a1", "turn 1 of a subagent"),
        (["--call", "call_ls"], f"call-{CALL}", "a shell command"),
        (["--call", CALL], f"call-{CALL}", "a shell command"),
        (["--call", f"#call-{CALL[:6]}"], f"call-{CALL}", "a shell command"),
    ],
)
def test_the_command_links_to_a_step(arguments, fragment, words):
    url = f"{ADDRESS}#{fragment}"
    assert run("link", FIRST[:8], *arguments).stdout == f"{url}\n[Tidy the checkout]({url}): {words}\n"


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--turn", "3"], 1, "no turn '3': it has 2 turns"),
        (["--turn", "0"], 1, "counted from 1"),
        (["--call", "toolu_none"], 1, "no call with the id 'toolu_none'"),
        (["--call", ""], 1, "no call with the id ''"),
        (["API", "--call", "call_ls"], 1, "was not made by 'API'"),
        (["--turn", "1", "--call", "call_ls"], 2, "not both"),
    ],
)
def test_the_command_says_why_it_has_no_link(arguments, status, cause):
    assert cause in run("link", FIRST, *arguments, status=status).stderr


def test_a_page_links_to_a_step():
    fragments = {"turn-2": "turn-2", "turn-1-a1": "turn-1-a1", "call-call_ls": f"call-{CALL}"}
    html = built(" ".join(f"[{given}](session:{FIRST[:8]}#{given})" for given in fragments))
    for given, fragment in fragments.items():
        assert f'<a href="../atlas/sessions/{FIRST}/#{fragment}">{given}</a>' in html


def test_many_links_into_a_session_load_it_once(monkeypatch):
    loads, load = [], Sessions.reports
    monkeypatch.setattr(Sessions, "reports", lambda self, sessions: loads.append(sessions) or load(self, sessions))
    built(f"[it](session:{FIRST}#turn-2) " * 20)
    assert len(loads) == 1


def test_a_link_to_a_step_that_does_not_exist_is_a_warning_that_names_the_page():
    said = built(f"[a](session:{FIRST}#turn-9) [b](session:{FIRST}#call-ffffffffffff)", fails=True)
    for cause in ("no turn '9'", "no call with the id 'ffffffffffff'"):
        (warning,) = [line for line in said.splitlines() if cause in line]
        assert "guide.md" in warning


def fence(*lines):
    return "\n".join(("```runatlas", f"session: {FIRST[:8]}", *lines, "```\n"))


@pytest.mark.parametrize("level", ["structure", "labels", "full"])
def test_a_fence_quotes_one_turn_at_the_level_of_the_site(work, level):
    make_site(work, f"sources: [transcripts], privacy: {level}")
    html = built(fence("view: turn", "turn: 1"))
    assert f'href="../atlas/sessions/{FIRST}/#turn-1"' in html
    assert ("Please tidy the checkout code." in html) == (level == "full")
    assert "Thanks." not in html


def test_a_fence_quotes_the_turn_of_a_subagent(work):
    make_site(work, "sources: [transcripts], privacy: full")
    html = built(fence("view: turn", "turn: 1", "agent: a3"))
    assert "All green." in html and "#turn-1-a3" in html


def test_a_fence_with_no_such_turn_is_a_warning():
    said = built(fence("view: turn", "turn: 7") + fence("view: turn"), fails=True)
    assert "guide.md: in a runatlas fence, session" in said and "has no turn '7'" in said
    assert "to quote a turn write" in said
