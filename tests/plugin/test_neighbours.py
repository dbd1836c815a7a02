"""The plugin beside other people's plugins, and what a site tells other programs about the atlas."""

import gzip
import html
import re
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import ImageFont

from tests.running import build_site, make_site, run
from tests.transcripts import FIRST, family

URL = "https://example.com/shop/"
MATERIAL = f"site_url: {URL}\ntheme: {{name: material, font: false}}\n"
SESSION = f"atlas/sessions/{FIRST}/"
TITLE = 'Tidy the "checkout" & cart'


@pytest.fixture(autouse=True)
def transcripts(work):
    family(title=TITLE, branch="cart").write("transcripts")


def site_with(plugin, more=""):
    make_site(Path(), "sources: [transcripts]", MATERIAL + more)
    if plugin:
        with open("mkdocs.yml", "a") as file:
            file.write(f"  - {plugin}\n")


def nav_of_home():
    link = r'<a href="([^"]*)" class="md-nav__link[^>]*>\s*<span class="md-ellipsis">\s*([^<]*?)\s*<'
    return [(title, href) for href, title in re.findall(link, Path("site/index.html").read_text())]


def preview_tags(page):
    tags = defaultdict(list)
    for name, content in re.findall(r'<meta property="([^"]*)" content="([^"]*)"', page.read_text()):
        tags[name].append(html.unescape(content))
    return tags


HOME, ATLAS, SPEND = ("Home", "."), ("Agent runs", "atlas/"), ("Spend", "atlas/cost/")


@pytest.mark.parametrize(
    ("summary", "nav", "entries"),
    [
        ("* [Home](index.md)\n* *\n", "", [HOME, ATLAS]),
        ("* [Home](index.md)\n", "", [HOME, ATLAS]),
        ("* [Home](index.md)\n* [Spend](atlas/cost/index.md)\n* *\n", "", [HOME, SPEND, ATLAS]),
        (None, "", [HOME, ATLAS]),
        (None, "nav: [index.md, atlas/cost/index.md, {Runs: atlas/}]\n", [HOME, ("Cost", "atlas/cost/"), ATLAS]),
    ],
)
def test_literate_nav_lists_the_atlas_and_only_those_of_its_pages_that_the_author_names(summary, nav, entries):
    site_with("literate-nav", nav)
    if summary:
        Path("docs/SUMMARY.md").write_text(summary)
    build_site()
    assert nav_of_home() == entries
    assert "runatlas-shell" not in Path("site/index.html").read_text().lower().replace(" ", "-")


def test_beside_social_each_page_has_each_tag_once_and_an_image_that_exists():
    site_with("social: {cards_layout_options: {font_family: Local}}")
    fonts = Path(".cache/plugin/social/fonts/Local")  # without it, the plugin would download a font
    fonts.mkdir(parents=True)
    (fonts / "Regular.ttf").write_bytes(ImageFont.load_default(10).font_bytes)
    build_site()
    for page in Path("site/atlas").rglob("index.html"):
        tags = preview_tags(page)
        assert [name for name, values in tags.items() if len(values) > 1] == [], page
        assert Path("site", tags["og:image"][0].removeprefix(URL)).is_file()
        assert tags["twitter:image"] == tags["og:image"]
        assert "RUNATLAS" not in str(tags)
    tags = preview_tags(Path("site", SESSION, "index.html"))
    assert (tags["og:title"], tags["og:url"]) == ([TITLE], [URL + SESSION])
    assert "twitter:title" not in tags  # it would be the overview's, and would win over `og:title`
    assert list(Path("site").rglob("runatlas-shell*")) == []


def test_print_site_builds_strictly_after_init_and_says_what_it_leaves_out():
    make_site(Path(), more=MATERIAL)
    Path("mkdocs.yml").write_text(f"site_name: Shop\n{MATERIAL}plugins:\n  - search\n  - print-site\n")
    run("init")
    config = Path("mkdocs.yml")
    config.write_text(config.read_text().replace("- runatlas", "- runatlas: {sources: [transcripts]}"))
    Path("docs/index.md").write_text(f"# Home\n\n```runatlas\nsession: {FIRST}\n```\n")
    build_site()
    printed = Path("site/print_page/index.html").read_text()
    assert "RUNATLAS" not in printed
    assert re.search(rf'Agent runs</h1>.*This page is only on the site.*href="{URL}atlas/"', printed, re.DOTALL)
    assert re.search(rf'This picture is only on the site.*?href="{URL}"', printed)
    for file in ("index.html", "atlas/index.html", "search/search_index.json"):
        assert "only on the site" not in Path("site", file).read_text()
    assert "<svg" in Path("site/index.html").read_text().partition("<article")[2].partition("</article>")[0]


@pytest.mark.parametrize("directory_urls", [True, False])
def test_the_sitemap_lists_each_page_once(directory_urls):
    site_with(None, f"use_directory_urls: {directory_urls}\n")
    Path("docs/atlas/sessions").mkdir(parents=True)
    Path(f"docs/atlas/sessions/{FIRST}.md").write_text("Notes make a session's page a real one.\n")
    family("2" + FIRST[1:]).write("transcripts")
    build_site()
    sitemap = Path("site/sitemap.xml").read_bytes()
    listed = [place.text for place in ElementTree.fromstring(sitemap).findall("{*}url/{*}loc")]
    pages = [URL + page.relative_to("site").as_posix() for page in Path("site").rglob("index.html")]
    if directory_urls:
        pages = [page.removesuffix("index.html") for page in pages]
    assert sorted(listed) == sorted(pages)
    assert gzip.decompress(Path("site/sitemap.xml.gz").read_bytes()) == sitemap


def test_a_pasted_link_unfurls_with_a_title_and_a_summary():
    site_with(None)
    build_site()
    site = Path("site")
    previews = {}
    for page in site.glob("atlas/**/index.html"):
        tags = preview_tags(page)
        path = f"{page.parent.relative_to(site).as_posix()}/"
        previews[path] = (*tags["og:title"], *tags["og:description"])
        assert len(previews[path]) == 2 and all(previews[path]), path
        assert (tags["og:url"], tags["og:site_name"]) == ([URL + path], ["Shop"])
    (thread,) = site.glob("atlas/threads/*/index.html")
    assert previews[SESSION] == (TITLE, "4 agents, 10 min 21 s, $2.51 estimated, 1 of 3 never reported back")
    assert previews[f"atlas/threads/{thread.parent.name}/"] == ("cart", "1 session, 19.0 s active, $2.51 estimated")
    assert previews["atlas/weeks/2026-W38/"] == ("Week 2026-W38", "1 session, $2.51 estimated")
