"""The overview, the chart of spend by day, and the way from them to a step."""

import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.pages.test_every_kind_of_page import LAYOUT_FAULTS, PHONE, serious_faults
from tests.transcripts import FIRST, SECOND, Session, tokens

DAY = 86_400


def with_misses():
    """From a Sunday into the next week. It loses 100k tokens after a pause, and 200k for no known cause."""
    session = Session(FIRST, title="Move the ledger", start=datetime(2026, 2, 1, 12, tzinfo=UTC))
    main = session.main
    main.prompt(0).reply(1, usage=tokens(0, fresh=0, write=100_000))
    main.prompt(DAY).reply(DAY + 1, usage=tokens(0, fresh=0, write=100_000))
    main.prompt(DAY + 10).reply(DAY + 11, usage=tokens(0, fresh=0, read=100_000, write=100_000))
    main.prompt(DAY + 20).reply(DAY + 21, usage=tokens(0, fresh=0, write=200_000))
    return session


def with_a_stall():
    """Two weeks later."""
    session = Session(SECOND, title="Wait for the tests", start=datetime(2026, 2, 18, 9, tzinfo=UTC))
    session.main.prompt(0).call(1, "Bash", "call_1").result(7201, "call_1").reply(7202)
    return session


@pytest.fixture(scope="module")
def site(build):
    return build({"desk": [with_misses()], "laptop": [with_a_stall()]}) / "site"


@pytest.fixture
def url(site, serve):
    return serve(site) + "atlas/"


@pytest.mark.parametrize("path", ["", "cost/"])
def test_the_chart_reads_on_a_phone_without_javascript(browser, url, path):
    with browser.new_context(viewport=PHONE, java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(url + path)
        expect(page.locator(".ra-spend-week")).to_contain_text(["2026-W05 $0.38", "2026-W06 $1.53", "2026-W08"])
        expect(page.locator(".ra-spend-days a b")).to_have_text(["0.4", "1.5", "<.1"])
        expect(page.get_by_label("2026-02-02: $1.53, $1.03 of it on cache misses")).to_be_visible()
        sunday, monday, _ = (bar.bounding_box()["height"] for bar in page.locator(".ra-spend-days i").all())
        assert sunday / monday == pytest.approx(0.375 / 1.53, abs=0.01)


def test_a_day_leads_to_the_sessions_that_spent_on_it_whenever_they_began(page, url):
    page.goto(url)
    page.get_by_label("2026-02-02: ").click()
    expect(page.locator("ra-table output")).to_have_text("1 of 2")
    expect(page.locator("tbody a")).to_have_text(["Move the ledger"])


def test_the_cost_page_adds_up_misses_by_cause(page, url):
    page.goto(url + "cost/")
    rows = page.get_by_role("region", name="Cache misses by cause").locator("tbody tr")
    expect(rows.locator("td:first-child")).to_contain_text(["No cause is on record", "The cache had expired"])
    expect(rows.locator("td:nth-child(3)")).to_have_text(["200.0k", "100.0k"])
    expect(rows.first.locator("td:nth-child(4)")).to_have_text("$0.69")
    expect(rows.last.get_by_role("link")).to_have_attribute("href", f"../sessions/{FIRST}/#turn-2")


def test_the_overview_names_lost_money_and_time(page, url):
    page.goto(url)
    expect(page.locator(".ra-concerns a")).to_have_text(["Move the ledger", "Wait for the tests"])


def test_active_time_is_inferred_only_once_a_stall_is_left_out(site, build):
    calm = build({"desk": [with_misses()]}) / "site"
    labels = [re.search(r" active <span[^>]*>(\w+)", (one / "atlas/index.html").read_text())[1] for one in (site, calm)]
    assert labels == ["inferred", "observed"]


def test_three_clicks_at_most_lead_to_the_dearest_miss_of_the_dearest_week(page, url):
    page.goto(url)
    page.locator(".ra-figures > div", has_text="Dearest week").get_by_role("link").click()
    expect(page.locator("h1")).to_have_text("Week 2026-W06")
    page.locator(".ra-findings li", has_text="The dearest cost $0.69").get_by_role("link").click()
    expect(page).to_have_url(f"{url}sessions/{FIRST}/#turn-4")
    expect(page.locator("#turn-4")).to_be_in_viewport()


def test_the_index_keeps_its_filters_and_order_through_reload_and_back(page, url):
    page.goto(url + "sessions/")
    titles = page.locator("tbody a")
    page.get_by_role("button", name="Cost", exact=True).click()
    page.get_by_label("Filter the table").fill("the")
    page.get_by_label("From").fill("2026-02-02")
    expect(page).to_have_url(f"{url}sessions/?sort=cost&order=descending&filter=the&from=2026-02-02")
    page.reload()
    expect(titles).to_have_text(["Move the ledger", "Wait for the tests"])
    page.get_by_label("Host").select_option("laptop")
    titles.get_by_text("Wait for the tests").click()
    expect(page.locator("h1")).to_have_text("Wait for the tests")
    page.go_back()
    expect(titles).to_have_text(["Wait for the tests"])
    expect(page.get_by_label("Filter the table")).to_have_value("the")
    assert page.evaluate(LAYOUT_FAULTS) + serious_faults(page) == []
    page.get_by_role("button", name="Clear", exact=True).last.click()
    expect(page).to_have_url(f"{url}sessions/?sort=cost&order=descending")
    expect(titles).to_have_count(2)


@pytest.mark.parametrize(
    ("query", "count"),
    [("harness=claude-code", 2), ("harness=other", 0), ("to=2026-02-01", 1), ("from=2026-02-03&to=2026-02-17", 0)],
)
def test_the_index_takes_its_filters_from_the_address(page, url, query, count):
    page.goto(f"{url}sessions/?{query}")
    expect(page.locator("ra-table output")).to_have_text(f"{count} of 2")


def test_the_index_shows_dates_on_a_phone(page, url):
    page.set_viewport_size(PHONE)
    page.goto(url + "sessions/")
    style = page.locator("tbody td").first.evaluate("(cell) => getComputedStyle(cell, '::after')")
    assert (style["display"], style["content"]) == ("block", '"2026-02-18"')
