"""A reload keeps the reader's place, though the pages have grown. That is how `serve` shows each update."""

import os

import pytest
from playwright.sync_api import expect

from tests.pages.sessions import errand
from tests.transcripts import FIRST, SECOND, Session

SESSION, TALK = f"sessions/{FIRST}/", f"sessions/{SECOND}/"
BOOK = TALK + "conversation/"
LONG = "ffffffff-1111-4111-8111-111111111111"


def fan_out(is_later):
    """Forty agents. Later the first has a child, whose row is near the top, and there are two more at the end."""
    session = Session(FIRST, title="Fan out")
    session.main.prompt(0)
    for number in range(42 if is_later else 40):
        child = session.main.spawn(1 + number, f"a{number:02}", f"Worker {number}")
        if is_later and number == 0:
            child.spawn(50, "b0", "Helper").reply(51)
        child.reply(60 + number)
    return session


def talk(id, turns, answer="Done."):
    session = Session(id, title="Talk")
    for turn in range(turns):
        main = session.main.prompt(10 * turn, f"Question {turn + 1}")
        main.call(10 * turn + 1, "Bash", f"call_{id[0]}{turn}", command="make")
        main.result(10 * turn + 2, f"call_{id[0]}{turn}", "Made.").reply(10 * turn + 3, answer)
    return session


@pytest.fixture(scope="module")
def sites(build):
    def site(is_later):
        long = talk(LONG, 120 if is_later else 8, "A long answer. " * 500)
        sessions = [fan_out(is_later), talk(SECOND, 14 if is_later else 12), long, *map(errand, range(40 + is_later))]
        return build({"desk": sessions}, privacy="transcript") / "site"

    earlier, later = site(False), site(True)
    for file in earlier.rglob("*"):
        os.utime(file, (0, 0))  # so that the server never answers "not modified"
    return earlier, later


class Reader:
    def __init__(self, page, url, link, later):
        self.page, self.url, self._link, self._later = page, url, link, later

    def open(self, path):
        self.page.goto(f"{self.url}atlas/{path}")
        self.settle()

    def update(self):
        self._link.unlink()
        self._link.symlink_to(self._later)
        self.page.evaluate("window.isOld = true; location.reload()")
        is_back = "document.readyState === 'complete' && !document.querySelector('[data-ra-returning]')"
        self.page.wait_for_function(f"!window.isOld && {is_back}")
        self.settle()

    def settle(self):
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def boxes(self, *selectors):
        return [pytest.approx(self.page.locator(selector).bounding_box(), abs=1.5) for selector in selectors]

    def holds(self, *selectors):
        """Updates, and checks that these have not moved on the screen."""
        before = self.boxes(*selectors)
        self.update()
        assert [self.page.locator(selector).bounding_box() for selector in selectors] == before


@pytest.fixture
def reader(sites, page, serve, tmp_path):
    (tmp_path / "site").symlink_to(sites[0])
    return Reader(page, serve(tmp_path / "site"), tmp_path / "site", sites[1])


def test_a_session_keeps_its_scrolling_zoom_filter_order_and_moment(reader, page):
    reader.open(SESSION + "#agent-a20")
    page.get_by_role("button", name="Seats").click()
    page.get_by_role("slider").press("Home")
    page.get_by_role("button", name="Zoom in").click(click_count=5)
    table = page.locator('ra-table:has([aria-label="Agents and cost"])')
    table.get_by_role("button", name="Agent", exact=True).dblclick()
    table.get_by_role("searchbox").fill("worker 3")
    first_row = table.locator("tbody tr").first.inner_text()
    page.locator(".ra-rows").evaluate("rows => rows.scrollTop = 150")
    page.locator('.node[data-agent="a20"]').evaluate("box => box.scrollIntoView({block: 'center', inline: 'center'})")
    page.locator("#timeline").evaluate("heading => scrollBy(0, heading.getBoundingClientRect().top + 100)")
    reader.holds('.ra-rows [data-agent="a20"]', '.node[data-agent="a20"]')
    assert page.locator('.ra-rows [data-agent="b0"]').count() == 1
    expect(table.get_by_role("searchbox")).to_be_focused()
    assert table.locator("tbody tr").first.inner_text() == first_row
    expect(page.locator(".ra-seats")).to_be_visible()
    expect(page.locator(".ra-readout")).to_contain_text("0 ms of")
    expect(page.locator("#agent-a20")).to_be_visible()


def test_a_timeline_at_its_end_shows_the_new_agent(reader, page):
    reader.open(SESSION + "#timeline")
    page.locator(".ra-rows").evaluate("rows => rows.scrollTop = rows.scrollHeight")
    reader.update()
    expect(page.locator('.ra-rows [data-agent="a41"]')).to_be_in_viewport(ratio=0.9)


def test_a_conversation_keeps_its_folds_and_does_not_go_back_to_its_link(reader, page):
    reader.open(BOOK + "#turn-2")
    expect(page.locator("#turn-2")).to_be_focused()
    page.locator("#turn-2 > summary").click()
    page.locator("#turn-5 [data-step] > summary").click()
    page.locator("#turn-5").evaluate("turn => turn.scrollIntoView()")
    reader.holds("#turn-5")
    assert page.locator(".ra-turn:not([open])").evaluate_all("all => all.map((turn) => turn.id)") == ["turn-2"]
    expect(page.locator("#turn-5").get_by_text("Made.")).to_be_visible()
    expect(page.locator("#turn-14")).not_to_be_in_viewport()


@pytest.mark.parametrize(("path", "last"), [(BOOK, 14), (f"sessions/{LONG}/conversation/", 120)])
def test_the_end_of_a_conversation_is_followed_even_to_a_new_page(reader, page, path, last):
    reader.open(path)
    page.evaluate("scrollTo(0, document.documentElement.scrollHeight)")
    reader.update()
    expect(page.locator(f"#turn-{last}")).to_be_in_viewport()
    assert page.url.endswith("/conversation/") == (last == 14)


def test_the_dag_keeps_its_find_box_and_zoom(reader, page):
    reader.open("dag/")
    picture = page.locator("ra-picture").first
    picture.get_by_role("button", name="Zoom in").click()
    picture.get_by_role("searchbox").fill("errand")
    picture.get_by_role("searchbox").press("Enter")
    scale = picture.evaluate("picture => picture.scale")
    reader.update()
    expect(picture.locator("output")).to_contain_text("2 of")
    assert picture.evaluate("picture => picture.scale") == scale
    page.keyboard.type("s")
    expect(picture.get_by_role("searchbox")).to_have_value("errands")


def test_the_index_keeps_its_row_under_a_new_one(reader, page):
    reader.open("sessions/")
    page.get_by_label("Filter the table").fill("errand")
    expect(page.locator("tbody tr")).to_have_count(40)
    row = 'tr:has-text("Errand 30")'
    page.locator(row).evaluate("row => row.scrollIntoView()")
    reader.holds(row + " td >> nth=0")
    expect(page.locator("tbody tr")).to_have_count(41)
