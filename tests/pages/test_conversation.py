"""The conversation pages, and links to their steps."""

import re

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from runatlas.analysis.session import SessionReport
from runatlas.model import MAIN, Span, Turn
from runatlas.model.ids import step_id
from runatlas.pages.page import Links, Page
from runatlas.pages.session import Surroundings, session_outputs
from tests.running import report_of
from tests.transcripts import FIRST, Session, family

CALL = "call-" + step_id(FIRST, "read-2")


def coupons():
    session = Session(title="Coupons")
    main = session.main.prompt(0, "Look at the coupons").reply(1, "Shall I keep them?\n\nA. Yes\nB. No")
    main.prompt(10, "A.")
    for number in range(3):
        main.call(11 + number, "Read", f"read-{number}", file_path=f"/work/shop/src/part{number}.py")
        main.result(11 + number, f"read-{number}", f"the text of part {number}")
    main.spawn(20, "a1", "Check the till").reply(21, "The till adds up.")
    main.hear(22, "a1").reply(23, "Kept.")
    return session


@pytest.fixture(scope="module")
def sites(build):
    return {level: build({"desk": [coupons()]}, privacy=level) / "site" for level in ("labels", "transcript")}


@pytest.fixture
def address(sites, serve):
    return lambda level: f"{serve(sites[level]).rstrip('/')}/atlas/sessions/{FIRST}/"


@pytest.mark.parametrize(("level", "below"), [("labels", ""), ("transcript", "conversation/")])
def test_a_link_opens_the_folds_above_its_call_and_survives_reload_and_back(page, address, level, below):
    session = address(level)
    page.goto(f"{session}../")
    page.goto(f"{session}#{CALL}")
    expect(page.locator(f"#{CALL}.ra-marked")).to_be_focused()
    expect(page.locator(f"#{CALL}")).to_be_in_viewport()
    assert page.url == f"{session}{below}#{CALL}"
    page.reload()
    expect(page.locator(f"#{CALL}.ra-marked")).to_be_visible()
    page.go_back()
    expect(page).to_have_url(re.compile(r"/sessions/$"))


def test_a_turn_says_what_was_asked_and_a_spawn_leads_there_and_back(page, address):
    page.goto(address("transcript"))
    expect(page.locator("#turn-2")).to_contain_text("A. after “Shall I keep them?”")
    page.locator("#turn-2 a").click()
    expect(page.locator(".ra-fold > summary")).to_have_text("3 reads part0.py, part1.py, part2.py")
    expect(page.locator(f"#{CALL} > summary > span")).to_have_text("src/part2.py")
    page.locator(".ra-spawn a").click()
    expect(page.locator(".ra-marked")).to_contain_text("The till adds up.")
    page.get_by_text("Back to main").click()
    expect(page.locator(".ra-spawn.ra-marked")).to_be_focused()


def test_a_link_to_no_step_says_so(page, address):
    page.goto(address("transcript") + "#call-000000000000")
    expect(page.get_by_text("The step in this link was not found")).to_be_visible()


@pytest.mark.parametrize(("level", "turns"), [("labels", 1), ("full", 2000)])
def test_no_page_outgrows_a_megabyte_and_every_call_is_on_one(tmp_path, level, turns):
    calls = [Span(MAIN, "tool", t, t + 1, "Bash", id=f"{t:012x}", action="shell", status="ok") for t in range(20_000)]
    starts = range(0, len(calls), len(calls) // turns)
    trace = replace(
        report_of(family(), tmp_path, level).trace,
        spans=tuple(calls),
        turns=tuple(Turn(MAIN, "person", t, t + 9, "<" * 200 if level == "full" else None) for t in starts),
    )
    outputs = session_outputs(SessionReport(trace, False, {}), Links(), Surroundings())
    pages = [output.html for output in outputs if isinstance(output, Page)]
    assert max(len(html.encode()) for html in pages) < 800_000
    assert re.findall(r'id="call-(\w+)"', "".join(pages)) == [call.id for call in calls]
