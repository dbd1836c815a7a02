"""What "Copy as Markdown" puts on the clipboard."""

from playwright.sync_api import expect

from tests.pages.test_selection import SESSION, copied


def test_a_mention_is_copied_as_code(page, url):
    page.goto(url + SESSION)
    page.locator("h1[data-title]").evaluate("heading => heading.dataset.title = '@some-one_2 `@org/team` fixes #12'")
    markdown = copied(page, page.locator(".ra-meta"), "Copy as Markdown")
    assert markdown.startswith(r"[`@some-one_2` \``@org/team`\` fixes `#12`](")


def test_a_moment_of_a_scene_says_that_it_is_mock(page, url):
    page.goto(url + "scenes/")
    page.locator(".ra a[href]:not([href^='.'], [href^='#'])").first.click()
    expect(page.locator(".ra-banner")).to_contain_text("MOCK DATA")
    assert copied(page, page.locator("ra-replay"), "Copy as Markdown").endswith(" s (mock data)")
