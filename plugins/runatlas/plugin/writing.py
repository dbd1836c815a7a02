"""Writes the atlas into the built site."""

import html
import json
import os
import shutil
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig

from runatlas.model import LEVELS
from runatlas.pages.page import NOTES, Download, Page
from runatlas.pages.render import render
from runatlas.pipeline.site import SearchEntry, Site
from runatlas.plugin.previews import shared_preview, without_preview
from runatlas.plugin.shells import SHELL, TITLE, Shells
from runatlas.plugin.sitemap import extend_sitemap

_HIDDEN_BELOW = {
    "labels": "titles, names and branches",
    "full": "prompts, replies, messages, todos and a line for each tool call",
    "transcript": "tool input, tool output and diffs",
}


class Writer:
    """Writes one build's pages and files, after MkDocs has written the shells."""

    def __init__(self, site: Site, shells: Shells, config: MkDocsConfig, banner: str) -> None:
        """`banner` is HTML for the top of every page."""
        self._site = site
        self._shells = shells
        self._site_dir = Path(config.site_dir)
        self._site_name, self._site_url = config.site_name, config.site_url
        self._prefix = site.settings.prefix
        self._root = os.path.join(config.site_dir, self._prefix)
        self._folders: set[str] = set()
        self._entries: list[SearchEntry] = []
        self._banner = _banner(site) + banner
        self.bytes_written = 0

    def write_all(self) -> None:
        """Writes each page into its shell and each file as it is, and removes the empty shells."""
        frames = {depth: self._frame(path, like="") for depth, path in self._shells.shell_paths.items()}
        poured = []
        shutil.rmtree(self._root + SHELL)
        for output in self._site.outputs():
            if isinstance(output, SearchEntry):
                self._entries.append(output)
            elif isinstance(output, Download):
                self._write(output.path, output.data)
            else:
                self._write(f"{output.path}index.html", self._dressed(output, frames).encode())
                if output.path not in self._shells.real_paths:
                    poured.append(self._prefix + self._site.links.page(output.path))
        extend_sitemap(self._site_dir, self._site_url, poured)

    def extend_search(self) -> None:
        """One short entry for each session, since whole pages would make the index too large to load."""
        index_file = self._site_dir / "search" / "search_index.json"
        if not index_file.is_file():
            return
        index = json.loads(index_file.read_bytes())
        index["docs"] = [doc for doc in index["docs"] if SHELL not in doc["location"]]
        by_location = {doc["location"]: doc for doc in index["docs"]}
        for entry in self._entries:
            location = self._prefix + self._site.links.page(entry.path)
            # The themes put search results into the page as HTML.
            doc = {
                "location": location,
                "title": html.escape(entry.title, False),
                "text": html.escape(entry.text, False),
            }
            if notes := by_location.get(location):
                notes.update(title=doc["title"], text=f"{notes['text']} {doc['text']}")
            else:
                index["docs"].append(doc)
        index.pop("index", None)  # a prebuilt one would not know these entries
        index_file.write_text(json.dumps(index, separators=(",", ":")), "utf-8")

    def _frame(self, path: str, like: str) -> tuple[str, str]:
        """What stands before and after the body of a real page, with the preview image of the page at `like`."""
        before, after = self._shells.read(self._site_dir, path)
        preview = shared_preview(self._shells.read(self._site_dir, like)[0])
        return without_preview(before).replace("</head>", f"{preview}</head>", 1), after

    def _dressed(self, page: Page, frames: dict[int, tuple[str, str]]) -> str:
        if page.path in self._shells.real_paths:
            before, after = self._frame(page.path, like=page.path)
        else:
            depth = page.path.count("/")
            before, after = (
                half.replace(self._shells.shell_paths[depth], page.path).replace(TITLE, html.escape(page.title))
                for half in frames[depth]
            )
        site_url = self._site.settings.site_url
        url = site_url and f"{site_url.rstrip('/')}/{self._prefix}{page.path}"
        head = render("head.html", page=page, url=url, site_name=self._site_name)
        before = before.replace("</head>", f"{head}</head>", 1)
        body, notes = str(page.html), self._shells.notes.get(page.path, "")
        if notes:
            notes = f'<div class="ra-notes">{notes}</div>'
        body = body.replace(NOTES, notes, 1) if NOTES in body else notes + body
        return before + self._banner + body + after

    def _write(self, path: str, data: bytes) -> None:
        folder = os.path.dirname(self._root + path)
        if folder not in self._folders:
            os.makedirs(folder, exist_ok=True)
            self._folders.add(folder)
        with open(self._root + path, "wb") as file:
            self.bytes_written += file.write(data)


def _banner(site: Site) -> str:
    level, published = site.sessions.view.level, site.settings.options.privacy
    hidden = [_HIDDEN_BELOW[above] for above in LEVELS[LEVELS.index(published) + 1 : LEVELS.index(level) + 1]]
    if not hidden:
        return ""
    return str(render("serve_banner.html", level=level, published=published, hidden="; ".join(hidden)))
