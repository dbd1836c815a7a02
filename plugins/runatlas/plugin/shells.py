"""The real MkDocs pages behind the atlas.

MkDocs takes 2 ms for a page, and keeps each in memory. So only the front pages are real. All others are poured into
a shell: a real, empty page for each depth of URL, which the theme and the other plugins have dressed as any other.
"""

import html
import json
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

from runatlas.errors import RunatlasError
from runatlas.pipeline.site import Site
from runatlas.plugin.notes import find_notes

SHELL = "runatlas-shell"
TITLE = "RUNATLAS-TITLE"
# It is a heading so that the theme adds none of its own.
_MARK = "<h1>RUNATLAS-BODY</h1>"
BODY = re.compile(r"<h1[^>]*>\s*RUNATLAS-BODY\s*</h1>")

# How many folders below the prefix a page may lie.
_DEPTHS = (2, 3, 4)


class Shells:
    """Adds the front pages and the shells to MkDocs' files, and reads them back once they are dressed."""

    def __init__(self, site: Site, files: Files, config: MkDocsConfig) -> None:
        self._site, self._prefix = site, site.settings.prefix
        self._paths: dict[str, str] = {}
        """The source of each real page, to its path below the prefix."""
        self._hand_written: set[str] = set()
        self._addresses: dict[str, tuple[str | None, str | None]] = {}
        self.notes: dict[str, str] = {}
        self.shell_paths = {depth: f"{SHELL}/" * depth for depth in _DEPTHS}
        self._titles = site.front_pages | dict.fromkeys(self.shell_paths.values(), TITLE)
        self._adopt_notes(files, config)
        for path, title in self._titles.items():
            if path not in self._paths.values():
                file = File.generated(config, f"{self._prefix}{path}index.md", content=_source(title))
                file.inclusion = InclusionLevel.NOT_IN_NAV
                self._paths[file.src_uri] = path
                files.append(file)
        self.real_paths = frozenset(self._paths.values())
        self.sources = {path: source for source, path in self._paths.items()}

    def holds(self, page: Page) -> bool:
        """Whether it is a page of the atlas, with or without hand-written notes."""
        return page.file.src_uri in self._paths

    def prepare(self, page: Page) -> None:
        """Gives a page of ours its title and layout, and keeps a shell out of the sitemap."""
        path = self._paths[page.file.src_uri]
        page.meta.setdefault("hide", ["navigation", "toc"])
        if page.file.src_uri not in self._hand_written:
            page.edit_url = None
        elif path not in self._titles and "title" not in page.meta:
            sessions = self._site.sessions
            page.meta["title"] = _as_plain_title(sessions.report(sessions.with_pages[path.split("/")[1]]).title)
        if path in self.shell_paths.values():
            # The sitemap is written between here and `mark`, and lists every page that has an address.
            self._addresses[path] = page.canonical_url, page.abs_url
            page.canonical_url = page.abs_url = None

    def mark(self, page: Page) -> None:
        """Replaces the content of a page of ours with the mark for its body, keeping what was written by hand."""
        if (path := self._paths.get(page.file.src_uri)) is None:
            return
        if page.file.src_uri in self._hand_written:
            self.notes[path] = page.content or ""
        if path in self._addresses:
            page.canonical_url, page.abs_url = self._addresses[path]
        page.content = _MARK

    def read(self, site_dir: Path, path: str) -> tuple[str, str]:
        """What the theme wrote before and after the place of the body."""
        file = site_dir / self._prefix / path / "index.html"
        parts = BODY.split(file.read_text("utf-8")) if file.is_file() else []
        if len(parts) != 2:
            raise RunatlasError(f"{file}: the theme or another plugin dropped this page's content.")
        return parts[0], parts[1]

    def _adopt_notes(self, files: Files, config: MkDocsConfig) -> None:
        """A hand-written page at the address of one of ours becomes the notes at its top."""
        pages = {file.src_uri: file for file in files.documentation_pages()}
        for source, path in find_notes(self._site, pages).items():
            file = pages[source]
            file.dest_uri = f"{self._prefix}{path}index.html"
            file.url = (self._prefix + path or "./") if config.use_directory_urls else file.dest_uri
            file.abs_dest_path = str(Path(config.site_dir, file.dest_uri))
            if path not in self._titles:
                file.inclusion = InclusionLevel.NOT_IN_NAV
            self._paths[source] = path
            self._hand_written.add(source)
            Path(file.abs_dest_path).unlink(missing_ok=True)  # or `--dirty` would pass it over


def _source(title: str) -> str:
    """A page's Markdown, which other plugins read: literate-nav and social for its title, print-site for its text."""
    settings: dict[str, object] = {"title": title}
    if title == TITLE:
        settings["social"] = {"cards": False}  # a shell's card would show the placeholder
    return f"---\n{json.dumps(settings)}\n---\n<h1>{html.escape(title)}</h1>\n"


def _as_plain_title(title: str) -> str:
    """Themes write a page's title unescaped, and the search plugin indexes it as HTML."""
    return re.sub(r"[<>&\"]", " ", title)
