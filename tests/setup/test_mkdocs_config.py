import pytest

from runatlas.errors import RunatlasError
from runatlas.setup.mkdocs_config import with_plugin

# What stands between « and » is what init adds.
EDITS = {
    "list": "# top\nplugins: # why\n  - search # keep\n«  - runatlas\n»\n# next\nnav: []\n",
    "list at the margin": "plugins:\n- search\n«- runatlas\n»nav: []\n",
    "options": "plugins:\n    - search:\n        lang: [en,\n          de]\n        # separator: x\n«    - runatlas\n»",
    "print-site stays last": "plugins:\n«  - runatlas\n»  - search\n  - print-site\n",
    "print-site stays last in a mapping": "plugins:\n«  runatlas: {}\n»  print-site: {}\n",
    "print-site stays last on one line": "plugins: [«runatlas, »search, print-site]\n",
    "no options": "plugins:\n  - search:\n«  - runatlas\n»nav: []\n",
    "block scalar": "plugins:\n  - a:\n      text: |\n        one\n\n«  - runatlas\n»nav: []\n",
    "alias last": "x: &s search\nplugins:\n  - *s\n«  - runatlas\n»nav: []\n",
    "anchor": "plugins: &p\n  - search\n«  - runatlas\n»",
    "no final newline": "plugins:\n  - search«\n  - runatlas\n»",
    "flow list": "plugins: [search«, runatlas»] # few\n",
    "flow list over lines": "plugins: [\n  search,« runatlas» # one\n]\n",
    "empty flow list": "plugins: [«runatlas»]\n",
    "mapping": "plugins:\n  search:\n    lang: en\n«  runatlas: {}\n»nav: []\n",
    "flow mapping": "plugins: {search: {}«, runatlas: {}»}\n",
    "empty key": "plugins: # none\n«  - search\n  - runatlas\n»nav: []\n",
    "no key": "theme:\n    name: material\n«\nplugins:\n    - search\n    - runatlas\n»",
    "document end": "---\n«plugins:\n  - search\n  - runatlas\n»site_name: a\n...\n",
    "empty file": "«plugins:\n  - search\n  - runatlas\n»",
    "tags": (
        "site_name: !ENV [NAME, 'Zoë 🙂']\nplugins:\n  - social:\n      enabled: !ENV [CI, false]\n«  - runatlas\n»"
        "markdown_extensions:\n  - pymdownx.emoji:\n      emoji_index: !!python/name:pymdownx.emoji.twemoji\n"
        "  - toc:\n      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}\n"
        "  - pymdownx.snippets:\n      base_path: !relative\n"
    ),
    "byte order mark": "\ufeffplugins:\n  - search\n«  - runatlas\n»",
    "a comment is not the plugin": "plugins:\n  - search\n«  - runatlas\n»  # - runatlas\n",
    "there with options": "plugins:\n  - runatlas:\n      privacy: full\n",
}


def before_and_after(marked):
    head, _, rest = marked.partition("«")
    added, _, tail = rest.partition("»")
    return head + tail, head + added + tail


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("case", EDITS)
def test_the_plugin_is_inserted_and_every_other_byte_stays(case, ending, tmp_path):
    marked = EDITS[case] if case == "empty file" else EDITS[case].replace("\n", ending)
    before, after = before_and_after(marked)
    assert with_plugin(before, tmp_path / "mkdocs.yml") == after
    assert with_plugin(after, tmp_path / "mkdocs.yml") == after


@pytest.mark.parametrize(
    ("parent", "marked"),
    [
        ("plugins:\n  tags: {}\n", "INHERIT: base.yml\n«\nplugins:\n  runatlas: {}\n»"),
        ("plugins: [runatlas]\n", "INHERIT: base.yml\n"),
        ("plugins: [runatlas]\n", "INHERIT: base.yml\nplugins: [tags«, runatlas»]\n"),
        ("plugins: {runatlas: {}}\n", "INHERIT: base.yml\nplugins: {tags: {}}\n"),
        ("site_name: a\n", "INHERIT: base.yml\n«\nplugins:\n  - search\n  - runatlas\n»"),
    ],
)
def test_inherited_plugins_stay_on(parent, marked, tmp_path):
    (tmp_path / "base.yml").write_text(parent)
    before, after = before_and_after(marked)
    assert with_plugin(before, tmp_path / "mkdocs.yml") == after


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: [\n", r"mkdocs.yml:3: not valid YAML"),
        ("- a\n", "expected settings"),
        ("plugins: !ENV [PLUGINS]\n", "cannot add to `plugins`"),
        ("x: &p [search]\nplugins: *p\n", "cannot add to `plugins`"),
        ("plugins: search\n", "cannot add to `plugins`"),
        ("INHERIT: base.yml\n", "add `- runatlas` there"),
        ("INHERIT: gone.yml\n", "gone.yml, which does not exist"),
    ],
)
def test_what_cannot_be_edited_safely_is_refused(text, message, tmp_path):
    (tmp_path / "base.yml").write_text("plugins: [tags]\n")
    with pytest.raises(RunatlasError, match=message):
        with_plugin(text, tmp_path / "mkdocs.yml")
