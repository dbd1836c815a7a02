"""A link to a step, from the laptop where it is copied to the site where it is opened."""

import shutil

import pytest
from playwright.sync_api import expect

from runatlas.model.ids import step_id
from tests.plugin.test_serve import serving
from tests.running import build_site, make_site, run
from tests.transcripts import FIRST, Session, family

SITE_URL = "https://example.org/shop/"
ADDRESS = f"{SITE_URL}atlas/sessions/{FIRST}/"
CONFIG = f"site_url: {SITE_URL}\ntheme: {{name: material, font: false, features: [navigation.instant]}}\n"


def private_session(cwd):
    """It has no title, so at `full` it is named after its first prompt."""
    session = Session(FIRST, cwd=cwd)
    for turn in range(1, 11):
        t = turn * 100
        session.main.prompt(t, f"Private wish {turn}.")
        for n in range(10):
            call = f"toolu_{turn}_{n}"
            session.main.call(t + 1 + 2 * n, "Bash", call, command=f"private-{turn}").result(t + 2 + 2 * n, call)
        session.main.reply(t + 50, "A private answer.")
    return session


def copied(page, anchor, name):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.evaluate("navigator.clipboard.writeText('')")
    page.locator(f"#{anchor} > :first-child").hover()
    page.locator(f"#{anchor} > ra-copy").get_by_role("button", name=name).click()
    page.wait_for_function("navigator.clipboard.readText()")
    return page.evaluate("navigator.clipboard.readText()")


def expect_landing(page, anchor):
    page.wait_for_selector(f"#{anchor}.ra-marked:focus-within")
    expect(page.locator(f"#{anchor}")).to_be_in_viewport()


def test_a_call_copied_under_serve_is_landed_on_at_labels(work, home, page, serve, monkeypatch, tmp_path_factory):
    laptop, elsewhere = (make_site(work / name, more=CONFIG) for name in ("laptop", "elsewhere"))
    private_session(laptop).write(home / ".claude/projects")
    anchor = f"call-{step_id(FIRST, 'toolu_7_4')}"
    monkeypatch.chdir(laptop)
    with serving("mkdocs", home / "log") as url:
        page.goto(f"{url}shop/atlas/sessions/{FIRST}/#{anchor}")
        expect_landing(page, anchor)
        assert f"{FIRST}/#" not in page.url, "the call should be on a page below the session's"
        expect(page.locator("#turn-7")).to_contain_text("Private wish 7.")
        link = copied(page, anchor, "Copy link")
        markdown = copied(page, anchor, "Copy as Markdown")
        turn_markdown = copied(page, "turn-7", "Copy as Markdown")
        page.goto("about:blank")
    assert link == f"{ADDRESS}#{anchor}"
    assert "private" not in (markdown + turn_markdown).lower()
    assert run("link", FIRST, "--call", "toolu_7_4").stdout.splitlines()[0] == link
    assert markdown.endswith(f"]({link}): a tool call")
    assert run("link", FIRST, "--turn", "7").stdout.splitlines()[1] == turn_markdown
    assert "at labels" in run("export", FIRST).stdout

    shutil.copytree(laptop / "traces", elsewhere / "traces")
    other_home = tmp_path_factory.mktemp("other-home")
    monkeypatch.setenv("HOME", str(other_home))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(other_home))
    monkeypatch.chdir(elsewhere)
    build_site()
    page.goto(link.replace(SITE_URL, serve(elsewhere / "site")))
    expect_landing(page, anchor)
    assert "private" not in page.content().lower()


@pytest.mark.parametrize(("t_ms", "anchor"), [(3500, f"call-{step_id(FIRST, 'call_ls')}"), (620_500, "turn-2")])
def test_a_moment_in_the_replay_leads_to_its_step(work, page, serve, t_ms, anchor):
    family().write("transcripts")
    url = serve(work / "site")
    make_site(work, "sources: [transcripts]", CONFIG.replace(SITE_URL, url))
    build_site()
    page.goto(f"{url}atlas/sessions/{FIRST}/#t={t_ms}")
    page.get_by_role("link", name="Go to this step").click()
    expect_landing(page, anchor)
    assert copied(page, anchor, "Copy link") == f"{url}atlas/sessions/{FIRST}/#{anchor}"
    page.go_back()
    expect(page.locator("ra-replay")).to_be_in_viewport()
