"""A picture that is pasted elsewhere still says what it means and where it comes from."""

import pytest
from msgspec.structs import replace

from runatlas.analysis.session import SessionReport
from runatlas.draw.layout import Box, Line, lay_out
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


def test_an_answer_runs_beside_its_spawn_and_points_at_the_parent():
    layout = lay_out((Box(100, 40), Box(100, 40)), (Line(0, 1), Line(1, 0, ranks=False)), ())
    (parent_x, _), (child_x, _) = layout.centres
    spawn, answer = layout.routes
    assert parent_x < answer.tip[0] < answer.curve[-1][0] < answer.curve[0][0] < child_x
    assert spawn.curve[0][0] < spawn.tip[0]
    assert 8 < abs(answer.tip[1] - spawn.tip[1]) < 40
