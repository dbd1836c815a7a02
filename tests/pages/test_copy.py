"""What "Copy as Markdown" puts on the clipboard."""

import pytest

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
