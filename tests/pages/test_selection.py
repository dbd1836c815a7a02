"""One selected agent for all views, kept in the URL."""

import pytest
from playwright.sync_api import expect

from tests.pages.sessions import CROWD, SWARM
from tests.transcripts import FIRST, RUN, SECOND

SESSION, RUN_PAGE = f"sessions/{FIRST}/", f"sessions/{SECOND}/runs/{RUN}/"
SESSION_VIEWS = (".ra-rows", ".ra-viewport", '[aria-label="Agents and cost"]', ".ra-cast")
RUN_VIEWS = (".ra-comparison svg:first-of-type", ".ra-rows", ".ra-viewport")


def card(page):
    return page.locator(".ra-card:visible")


def selected(page, view):
    return page.locator(f"{view} .ra-selected").evaluate_all("all => all.map((each) => each.dataset.agent)")


@pytest.mark.parametrize(
    ("path", "views", "agents"),
    [(SESSION, SESSION_VIEWS, ("a1", "a2", "a3", "main")), (RUN_PAGE, RUN_VIEWS, ("b4", "b3", "b2"))],
)
def test_an_agent_chosen_in_one_view_is_selected_in_all(page, url, path, views, agents):
    page.goto(url + path)
    for view, agent in zip(views, agents, strict=True):
        page.locator(f'{view} [href="#agent-{agent}"], {view} path[data-agent="{agent}"]').click()
        assert page.url == f"{url}{path}#agent-{agent}"
        assert card(page).get_attribute("id") == f"agent-{agent}"
        assert [selected(page, other) for other in views] == [[agent]] * len(views)


def test_a_finding_selects_its_agent_and_back_undoes_it(page, url):
    page.goto(f"{url}{SESSION}#agent-a1")
    page.get_by_label("Findings").get_by_role("link", name="Scout").first.click()
    expect(card(page).locator("h3")).to_have_text("Scout")
    page.go_back()
    expect(card(page).locator("h3")).to_have_text("API")
    assert selected(page, ".ra-rows") == ["a1"]


@pytest.mark.parametrize("width", [1400, 390])
def test_a_pasted_link_lands_on_its_agent(page, url, width):
    page.set_viewport_size({"width": width, "height": 844})
    page.goto(f"{url}sessions/{CROWD}/#agent-c0090")
    expect(card(page).locator("h3")).to_have_text("audit:module-90")
    expect(card(page).locator("h3")).to_be_in_viewport(ratio=1)
    for view in (".ra-rows", ".ra-viewport"):
        frame, box = page.locator(view).bounding_box(), page.locator(f"{view} .ra-selected").bounding_box()
        assert frame["y"] <= box["y"] <= frame["y"] + frame["height"] - box["height"]


def test_a_link_to_an_agent_that_is_not_there_says_so(page, url):
    page.goto(f"{url}{SESSION}#agent-a1")
    expect(page.get_by_text("is not on this page")).to_be_hidden()
    page.goto(f"{url}{SESSION}#agent-ffff")
    expect(page.get_by_text("is not on this page")).to_be_visible()
    assert selected(page, ".ra") == []


@pytest.mark.parametrize(
    ("path", "sheet"),
    [
        (f"sessions/{SWARM}/{own}", f"sessions/{SWARM}/{later}")
        for own, later in (("", ""), (f"runs/{RUN}/", f"runs/{RUN}-"))
    ],
)
def test_a_link_to_an_agent_on_a_later_sheet_lands_there_and_is_copied_unchanged(page, url, path, sheet):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{url}{path}#agent-cffff", wait_until="commit")
    page.wait_for_url(f"{url}{sheet}sheet-3/#agent-cffff")
    expect(card(page).locator("h3")).to_have_text("merge")
    assert copied(page, card(page), "Copy link") == f"{url}{path}#agent-cffff"


def test_the_keyboard_selects_and_walks_through_the_agents(page, url):
    page.goto(url + SESSION)
    page.locator(".ra-rows a").first.focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(card(page).locator("h3")).to_have_text("Scout")
    card(page).get_by_role("link", name="Next").focus()
    page.keyboard.press("Enter")
    expect(card(page).locator("h3")).to_have_text("API")
    expect(card(page)).to_be_focused()
    page.locator('.ra-viewport [href="#agent-a3"]').focus()
    page.keyboard.press("Enter")
    assert selected(page, ".ra-rows") == ["a3"]


def copied(page, within, button):
    within.get_by_role("button", name=button).click()
    expect(within.get_by_role("button", name="Copied").last).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


def test_links_to_a_session_an_agent_and_a_moment_are_copied(page, url):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    here = url + SESSION
    page.goto(here + "#agent-a3")
    assert copied(page, page.locator(".ra-meta"), "Copy link") == here
    assert copied(page, card(page), "Copy as Markdown") == (
        f"[Tidy the checkout]({here}#agent-a3): Tests (done, 10.0 s, \\$2.50 estimated)"
    )
    page.goto(here + "#t=4000")
    assert (
        copied(page, page.locator("ra-replay"), "Copy as Markdown") == f"[Tidy the checkout]({here}#t=4000): at 4.0 s"
    )


def test_without_javascript_a_page_has_its_views_and_its_links_work(browser, url):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(url + SESSION)
        expect(page.get_by_label("Findings")).to_contain_text("1 of 3 never reported back: Scout fell silent")
        assert [page.locator(f"{view} [data-agent]:visible").count() for view in SESSION_VIEWS] == [4] * 4
        assert card(page).get_attribute("id") == "agent-main"
        page.locator('.ra-rows [data-agent="a3"]').click()
        expect(card(page).locator("h3")).to_have_text("Tests")
        expect(card(page).get_by_text("observed: tool use")).to_be_visible()
        page.goto(url + "sessions/")
        page.get_by_label("Pages").get_by_role("link", name="2").click()
        expect(page.get_by_role("link", name="Tidy the checkout")).to_be_visible()
