import shutil
from pathlib import Path

import pytest

from tests.running import build_site, make_site, run, spawn
from tests.transcripts import FIRST, SECOND, family

SCENES = Path(__file__).parents[2] / "fixtures/scenes"


@pytest.fixture
def guide(work):
    family().write("transcripts")
    make_site(work, "sources: [transcripts]")
    shutil.copytree(SCENES, "scenes")
    (work / "docs/team").mkdir()
    return work / "docs/team/guide.md"


def built():
    return Path("site/team/guide/index.html").read_text()


@pytest.mark.parametrize("view", ["graph", "timeline", "replay"])
def test_a_fence_embeds_a_picture_with_its_label(guide, view):
    guide.write_text(f"# Guide\n\n```runatlas\nsession: {FIRST[:8]}\nview: {view}\n```\n")
    build_site()
    for part in ("<svg", "Scout", "observed", f"../../atlas/sessions/{FIRST}/"):
        assert part in built()
    assert (
        "Scout" not in Path("site/search/search_index.json").read_text().partition("team/guide/")[2].partition("}")[0]
    )


def test_a_scene_is_marked_mock_and_enters_no_total(guide):
    guide.write_text("# Guide\n\n```runatlas\nscene: fan-out\n```\n")
    assert "publishing 1 session" in build_site()
    assert "MOCK DATA" in built()
    assert "fan-out" not in Path("site/atlas/dag/graph.json").read_text()


def test_a_link_leads_to_an_agent_or_a_moment(guide):
    guide.write_text(f"[one](session:{FIRST[:8]}#agent-a3) [two](session:{FIRST}#t=4000)")
    build_site()
    assert f'<a href="../../atlas/sessions/{FIRST}/#agent-a3">one</a>' in built()
    assert f'<a href="../../atlas/sessions/{FIRST}/#t=4000">two</a>' in built()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"[it](session:{SECOND})", "no session has the id"),
        (f"[it](session:{FIRST}#agent-ffff)", "no agent has the id"),
        ("```runatlas\nscene: nothing\n```", "there are: fan-out, hand-off"),
        (f"```runatlas\nsession: {FIRST}\nview: pie\n```", "graph, timeline, replay or turn"),
    ],
)
def test_a_broken_reference_is_a_warning_that_names_the_page(guide, text, cause):
    guide.write_text(text)
    (warning,) = [line for line in build_site(fails=True).splitlines() if cause in line]
    assert "team/guide.md" in warning


@pytest.mark.parametrize("more", ["", "use_directory_urls: false\n"])
def test_a_hand_written_page_becomes_the_notes_of_its_session(guide, work, more):
    make_site(work, "sources: [transcripts]", f"theme: material\n{more}")
    notes = work / f"docs/atlas/sessions/{FIRST}.md"
    notes.parent.mkdir(parents=True)
    notes.write_text("We *meant* to lose the scout. See [home](../../index.md).")
    build_site()
    html = Path(f"site/atlas/sessions/{FIRST}/index.html").read_text()
    assert html.index("<h1") < html.index("We <em>meant</em> to lose") < html.index('id="agent-a3"')
    assert 'See <a href="../../..' in html


def test_a_blogs_excerpt_is_woven_too(guide, work):
    config = work / "mkdocs.yml"
    config.write_text(config.read_text() + "  - blog\n")
    (work / "docs/blog/posts").mkdir(parents=True)
    lead = f"[it](session:{FIRST})\n\n```runatlas\nsession: {FIRST}\n```"
    (work / "docs/blog/posts/run.md").write_text(f"---\ndate: 2026-09-15\n---\n# A run\n\n{lead}\n\n<!-- more -->\n")
    build_site()
    index = Path("site/blog/index.html").read_text()
    assert f'<a href="../atlas/sessions/{FIRST}/">it</a>' in index and "Scout" in index


def test_a_dirty_build_keeps_the_notes_and_drops_a_forgotten_session(guide, work):
    family(SECOND).write("transcripts")
    for name in (f"sessions/{FIRST}", "index"):
        (work / f"docs/atlas/{name}.md").parent.mkdir(parents=True, exist_ok=True)
        (work / f"docs/atlas/{name}.md").write_text("Some notes.")
    build_site()
    run("forget", SECOND)
    spawn("mkdocs", "build", "--dirty")
    assert "Some notes." in Path(f"site/atlas/sessions/{FIRST}/index.html").read_text()
    assert not Path(f"site/atlas/sessions/{SECOND}").exists()
