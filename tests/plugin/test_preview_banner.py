import urllib.request

from runatlas.cli.options import load_settings
from runatlas.cli.site import _as_preview
from tests.plugin.test_serve import serving
from tests.transcripts import FIRST, family


def test_a_preview_at_a_level_from_the_command_line_says_what_would_be_published(work, home):
    family().write("transcripts")
    with serving("runatlas", home / "log", "--privacy", "transcript", "--source", "transcripts") as url:
        html = urllib.request.urlopen(f"{url}atlas/sessions/{FIRST}/").read().decode()
    assert "Local preview at <code>transcript</code>" in html
    assert "A published build is at <code>labels</code>" in html


def test_served_to_others_the_command_line_sets_the_published_level(work):
    assert _as_preview(load_settings(privacy="full"), "0.0.0.0:8000").options.privacy == "full"
