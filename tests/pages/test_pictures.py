"""A picture that is pasted elsewhere still says what it means and where it comes from."""

import pytest
from msgspec.structs import replace

from runatlas.analysis.session import SessionReport
from runatlas.draw.session_graph import draw_session_graph
from runatlas.draw.timeline import session_timeline
from runatlas.privacy.gate import gate
from tests.pages.sessions import TEAM
from tests.running import trace_of
from tests.transcripts import FIRST, family

STYLE = "(e, name) => getComputedStyle(e)[name]"


@pytest.mark.parametrize(
    ("path", "label", "legend"),
    [
        (f"{TEAM}/graph.svg", "edges observed unless marked inferred", ["failed", "spawned (inferred)", "spawned"]),
        (f"{FIRST}/timeline.svg", "times observed · critical path inferred", ["done", "working", "critical path"]),
    ],
)
def test_a_standalone_svg_has_its_background_label_and_legend(page, url, path, label, legend):
    page.goto(f"{url}sessions/{path}")
    frame, background = page.locator("svg").bounding_box(), page.locator("svg > rect")
    assert (background.bounding_box(), background.evaluate(STYLE, "fill")) == (frame, "rgb(255, 255, 255)")
    texts = page.locator("text").all_text_contents()
    assert texts[1].startswith(label)
    assert set(legend) <= set(texts)
    for box in page.locator("text").evaluate_all("all => all.map((e) => e.getBoundingClientRect().toJSON())"):
        assert box["right"] <= frame["width"] and box["bottom"] <= frame["height"]


def test_a_standalone_svg_keeps_its_line_styles_and_colours(page, url):
    page.goto(f"{url}sessions/{TEAM}/graph.svg")
    lines = page.locator(".edge > path:first-child").all()
    assert [line.evaluate(STYLE, "strokeDasharray") for line in lines] == ["5px, 3px", "none"]
    assert page.locator(".node.ra-failed rect").evaluate(STYLE, "stroke") == "rgb(185, 32, 37)"
    assert page.locator(".node .ra-sub").first.evaluate(STYLE, "fontSize") == "11px"


def test_the_pictures_of_a_sample_say_mock_and_never_observed(tmp_path):
    report = SessionReport(gate(replace(trace_of(family(), tmp_path), sample=True), "labels"), False, {})
    for picture in (draw_session_graph(report), session_timeline(report).as_picture()):
        assert b">MOCK DATA " in picture.standalone()
        assert b"observed" not in picture.standalone()
