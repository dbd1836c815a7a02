"""Where a picture opens, and how a box is found in it."""

import pytest
from playwright.sync_api import expect

from tests.pages.sessions import CROWD
from tests.transcripts import RUN, SECOND

DAY = "dag/2026-09-14/"
# For each picture, how many boxes its frame holds whole, and how many it cuts.
IN_SIGHT = """() => [...document.querySelectorAll(".ra-viewport")].filter((v) => v.clientWidth).map((viewport) => {
  const frame = viewport.getBoundingClientRect();
  const seen = [...viewport.querySelectorAll(".node")].map((node) => node.getBoundingClientRect()).filter(
    (b) => b.right > frame.left + 2 && b.left < frame.right - 2 && b.bottom > frame.top + 2 && b.top < frame.bottom - 2
  );
  const whole = seen.filter(
    (b) => b.left >= frame.left && b.right <= frame.right && b.top >= frame.top && b.bottom <= frame.bottom
  );
  return [whole.length, seen.length - whole.length];
})"""
DRAWN = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


@pytest.mark.parametrize("width", [390, 1400])
def test_a_picture_opens_on_whole_boxes(page, url, width):
    page.set_viewport_size({"width": width, "height": 850})
    for path in ("dag/", DAY, "dag/2026-09-14-sheet-1/", f"sessions/{CROWD}/", f"sessions/{CROWD}/runs/{RUN}/"):
        page.goto(url + path)
        page.wait_for_selector("ra-picture:defined", state="attached")
        page.evaluate(DRAWN)
        assert {(whole > 0, cut) for whole, cut in page.evaluate(IN_SIGHT)} == {(True, 0)}, path


def test_choosing_a_session_lands_on_it_also_after_reload_and_back(page, url):
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(url + DAY)
    page.get_by_role("link", name="Review the release").press("Enter")
    marked = page.locator(".ra-marked")

    def expect_landed():
        expect(marked.locator("a")).to_have_id(f"session-{SECOND}")
        expect(marked).to_be_in_viewport(ratio=0.95)
        expect(marked.locator("a")).to_be_focused()
        expect(page.get_by_label("Find a name")).to_be_in_viewport()

    expect_landed()
    page.reload()
    expect_landed()
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text("Review the release")
    page.go_back()
    expect_landed()


def test_it_lands_there_without_javascript(browser, url):
    with browser.new_context(java_script_enabled=False, viewport={"width": 390, "height": 700}) as context:
        page = context.new_page()
        page.goto(url + DAY)
        page.get_by_role("link", name="Review the release").press("Enter")
        box = page.locator(f"#session-{SECOND} .ra-box")
        expect(box).to_be_in_viewport()
        expect(box).to_have_css("stroke-width", "3px")
        expect(page.locator(f"#session-{SECOND}")).to_be_focused()


def test_a_name_is_found_from_the_keyboard(page, url):
    page.goto(url + "dag/2026-09-14-sheet-1/")
    find, count, marked = (
        page.get_by_label("Find a name"),
        page.locator("ra-picture output"),
        page.locator(".ra-marked"),
    )
    find.fill("CHECK:")
    expect(count).to_have_text("1 of 3")
    expect(page.locator(".node:not(.ra-dimmed)")).to_have_count(3)
    find.press("Shift+Enter")
    expect(count).to_have_text("3 of 3")
    find.press("Enter")
    expect(count).to_have_text("1 of 3")
    # The box has no room for the end of this title.
    find.fill("the coming release")
    expect(marked.locator("a")).to_have_id(f"session-{CROWD}")
    expect(marked).to_be_in_viewport()
    find.press("ArrowDown")
    expect(marked.locator("a")).to_be_focused()
    find.fill("nothing like it")
    expect(count).to_have_text("No match")
    find.press("Escape")
    expect(page.locator(".ra-dimmed, .ra-marked")).to_have_count(0)


def test_a_filter_shows_only_where_it_has_a_choice(page, url):
    page.goto(url + "dag/2026-09-14-sheet-1/")
    expect(page.locator("ra-picture label")).to_contain_text(["Status"])
    expect(page.locator("ra-picture label")).to_have_count(1)
    page.goto(url + "dag/2026-10/")
    expect(page.get_by_label("Find a name")).to_be_visible()
    expect(page.locator("ra-picture label")).to_have_count(0)
