"""What a builder hands to the site: pages, the files beside them, and links between them."""

from runatlas.model import Record

# Where a hand-written page of the same address goes.
NOTES = "<!--notes-->"


class Page(Record, frozen=True):
    path: str
    """Below the prefix, with a trailing slash; the overview's is empty."""
    title: str
    html: str
    """The whole body, heading included. It never goes through Markdown."""
    summary: str = ""
    """A plain sentence for link previews."""
    keywords: str | None = None
    """What the site search finds it by, besides its title. None keeps it out of the search."""


class Download(Record, frozen=True):
    path: str
    """Below the prefix."""
    data: bytes


class Links(Record, frozen=True):
    """Makes relative links, so that a site works under any sub-path."""

    root: str = ""
    """From the current page to the prefix."""
    directory_urls: bool = True
    sections: tuple[str, ...] = ()
    """The optional sections that this site has: `scenes`, `project`."""

    def at(self, page_path: str) -> "Links":
        """The links of the page at `page_path`."""
        return Links("../" * page_path.count("/"), self.directory_urls, self.sections)

    def page(self, path: str) -> str:
        return (self.root + path + ("" if self.directory_urls else "index.html")) or "./"

    def file(self, path: str) -> str:
        return self.root + path

    def session(self, session_id: str, agent_id: str | None = None) -> str:
        return self.page(f"sessions/{session_id}/") + (f"#agent-{agent_id}" if agent_id else "")
