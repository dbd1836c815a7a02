"""What "Copy as Markdown" puts on the clipboard."""

import pytest

from runatlas.pages.forge_markdown import as_markdown_text
from tests.pages.conftest import FIXTURES
from tests.pages.test_selection import SESSION
from tests.transcripts import family


@pytest.fixture(scope="module")
def samples(build, tmp_path_factory):
    source = tmp_path_factory.mktemp("samples")
    family().write(source)
    return build({}, sources=[{"path": str(source), "sample": True}], scenes=str(FIXTURES / "scenes")) / "site"


def markdown(page, place):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.locator(place).get_by_role("button", name="Copy as Markdown").click()
    page.get_by_role("button", name="Copied").wait_for()
    return page.evaluate("navigator.clipboard.readText()")


def test_a_mention_is_copied_as_code(page, samples, serve):
    page.goto(f"{serve(samples)}atlas/{SESSION}")
    page.locator("h1[data-title]").evaluate("heading => heading.dataset.title = '@some-one_2, @org/team: #12'")
    copied = markdown(page, ".ra-meta")
    assert copied.startswith("[`@some-one_2`, `@org/team`: `#12`](")
    assert copied.count("mock data") == 1


@pytest.mark.parametrize("pattern", ["scenes/*/index.html", f"{SESSION}index.html"])
def test_a_mock_moment_says_so(page, samples, serve, pattern):
    path = min((samples / "atlas").glob(pattern)).relative_to(samples)
    page.goto(f"{serve(samples)}{path.as_posix()}#t=0")
    assert markdown(page, "ra-replay").endswith(" (mock data)")


def test_the_button_and_the_commands_write_a_title_alike(page, samples, serve):
    title = "See GH-7, !8 and https://a.example/b_c or www.a.example, *now*!"
    page.goto(f"{serve(samples)}atlas/{SESSION}")
    page.locator("h1[data-title]").evaluate("(heading, title) => heading.dataset.title = title", title)
    assert markdown(page, ".ra-meta").startswith(f"[{as_markdown_text(title)}](")
