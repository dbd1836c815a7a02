"""Transcript text stays text in every format, at the privacy level that shows the most."""

import csv
import json
from xml.etree import ElementTree

import pygraphviz
import pytest
from playwright.sync_api import expect

from tests.pages.sessions import MARKUP, marked_up
from tests.transcripts import RUN

SVG = "{http://www.w3.org/2000/svg}"
OUR_ELEMENTS = {SVG + name for name in ("svg", "title", "style", "rect", "text", "tspan", "g", "a", "path")}
INJECTED = """() => [...document.querySelectorAll(".ra *, .ra-found *")]
  .filter((e) => e.matches("script, img, iframe, object, embed, form, style, [href^='javascript' i]")
    || e.getAttributeNames().some((name) => name.startsWith("on")))
  .map((e) => e.outerHTML)"""
# Prose is Markdown, from which a script's address is dropped.
AS_PROSE = {MARKUP[3]: "a b &"}
EACH_TEXT = pytest.mark.parametrize(("number", "text"), list(enumerate(MARKUP)))


def assert_nothing_runs(page, site, serve):
    root, calls = serve(site), []
    page.expose_function("pwned", lambda: calls.append("pwned"))
    page.on("dialog", lambda dialog: (calls.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith(root) or calls.append(request.url))
    pages = sorted(site.glob("atlas/**/index.html"))
    assert len(pages) >= 6
    for file in pages:
        page.goto(f"{root}{file.relative_to(site)}")
        assert page.evaluate(INJECTED) + calls == [], file


def test_no_page_runs_it(page, hostile_site, serve):
    assert_nothing_runs(page, hostile_site, serve)


def test_no_page_runs_the_reference_case(page, build, serve, shared):
    site = build({}, sources=[str(shared / "cases/markup-in-text")], privacy="transcript") / "site"
    assert_nothing_runs(page, site, serve)
    (session,) = site.glob("atlas/sessions/*/trace.json")
    page.goto(f"{serve(site)}{session.parent.relative_to(site)}/")
    expect(page.locator(".ra-cards")).to_contain_text("<script>")


@EACH_TEXT
def test_a_page_shows_it_literally(page, hostile_site, serve, number, text):
    here = f"{serve(hostile_site)}atlas/sessions/{marked_up(number).id}/"
    page.goto(here + "#agent-a1")
    for selector in ("h1", "#agent-a1 h3", '.ra-cast [data-agent="a1"] a', 'tr[data-agent="a1"] a >> nth=0'):
        expect(page.locator(selector)).to_have_text(text)
    for selector in (".ra-meta", ".ra-todos", ".ra-findings"):
        expect(page.locator(selector)).to_contain_text(text)
    prompt = MARKUP[number - 1]
    expect(page.locator("#agent-a1 .ra-text >> nth=0")).to_contain_text(prompt)
    assert page.title().startswith(text)
    assert page.locator('meta[property="og:title"]').get_attribute("content") == text
    page.goto(f"{here}runs/{RUN}/")
    expect(page.locator("h1")).to_have_text(f"Run {text}")
    expect(page.locator("#agent-b1 .ra-text")).to_have_text([prompt, text])


@EACH_TEXT
def test_the_conversation_shows_it_literally_in_prose_code_output_and_diffs(page, hostile_site, serve, number, text):
    page.goto(f"{serve(hostile_site)}atlas/sessions/{marked_up(number).id}/conversation/")
    turn = page.locator("#turn-1-a1")
    expect(turn.locator(".ra-is-reply .ra-prose").last).to_have_text(AS_PROSE.get(text, text))
    for selector in (".ra-prose code", ".ra-prose .ra-code", "[data-step] > .ra-code", ".ra-output"):
        expect(turn.locator(selector)).to_have_text([text])
    expect(turn.locator(".ra-diff del")).to_have_text([f"-{MARKUP[number - 1]}"])
    expect(turn.locator(".ra-diff ins")).to_have_text([f"+{text}"])


def test_search_snippets_show_it_literally(page, hostile_site, serve):
    page.goto(f"{serve(hostile_site)}atlas/")
    for text in MARKUP:
        page.locator("[name=query]").fill(f"Inline {text}")
        found = page.locator(".ra-found li", has_text="Reply in turn 1")
        expect(found).to_contain_text([f"Inline {text} and"])
        assert page.evaluate(INJECTED) == []


def test_copied_markdown_escapes_it(page, hostile_site, serve):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{serve(hostile_site)}atlas/sessions/{marked_up(3).id}/")
    page.locator(".ra-meta").get_by_role("button", name="Copy as Markdown").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    title = r"\[a\](javascript:pwned()) \*\*b\*\* \&amp;"
    assert page.evaluate("navigator.clipboard.readText()").startswith(f"[{title}]({page.url}): ")


@EACH_TEXT
def test_svg_and_json_files_hold_it_as_text(hostile_site, number, text):
    folder = hostile_site / "atlas/sessions" / marked_up(number).id
    for name in ("graph", "timeline"):
        picture = ElementTree.parse(folder / f"{name}.svg").getroot()
        assert {element.tag for element in picture.iter()} <= OUR_ELEMENTS
        assert picture.findtext(SVG + "title").endswith(f": {text}")
    trace = json.loads((folder / "trace.json").read_bytes())["trace"]
    assert (trace["title"], trace["branch"]) == (text, text)


def test_the_dag_downloads_hold_it_as_text(hostile_site):
    nodes = json.loads((hostile_site / "atlas/dag/graph.json").read_bytes())["nodes"]
    assert sorted(node["name"] for node in nodes if node["agent"] == "a1") == sorted(MARKUP)
    graph = pygraphviz.AGraph(string=(hostile_site / "atlas/dag/graph.dot").read_text("utf-8"))
    assert (len(graph.nodes()), len(graph.edges())) == (3 * len(MARKUP), 2 * len(MARKUP))
    drawn = ElementTree.fromstring(graph.draw(format="svg", prog="dot"))
    assert {element.text for element in drawn.iter(SVG + "text")} >= set(MARKUP)


def test_the_csv_holds_no_formula(hostile_site):
    with (hostile_site / "atlas/cost/cost.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["title"] for row in rows} == {*MARKUP[:-1], f"'{MARKUP[-1]}"}
    assert [cell for row in rows for cell in row.values() if cell.startswith("=")] == []
