"""What a builder hands to the site: pages, the files beside them, and links between them."""

import io
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from runatlas.model import MAIN, Record

if TYPE_CHECKING:
    from runatlas.analysis.diagnoses import Place

T = TypeVar("T")

# Where a hand-written page of the same address goes.
NOTES = "<!--notes-->"

SECTIONS = {
    "sessions": "Sessions",
    "weeks": "Weeks",
    "threads": "Threads",
    "dag": "DAG",
    "files": "Files",
    "cost": "Cost",
    "hosts": "Hosts",
    "scenes": "Scenes",
    "project": "Project",
}
_OPTIONAL = ("scenes", "project")


class Page(Record, frozen=True):
    """One page of the atlas, without the theme around it."""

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
    """A file that is published as it is."""

    path: str
    """Below the prefix."""
    data: bytes

    @classmethod
    def of_pieces(cls, path: str, pieces: Iterable[bytes]) -> "Download":
        """Unlike `join`, it never holds all the pieces beside the whole."""
        whole = io.BytesIO()
        whole.writelines(pieces)
        return cls(path, whole.getvalue())


class Links(Record, frozen=True):
    """Makes relative links, so that a site works under any sub-path."""

    root: str = ""
    """From the current page to the prefix."""
    directory_urls: bool = True
    sections: tuple[str, ...] = ()
    """The optional sections that this site has: `scenes`, `project`."""
    svg_link_attribute: str = "href"
    """How a link inside an inline picture is spelt: `href`, or the older `xlink:href`."""

    def at(self, page_path: str) -> "Links":
        """The links of the page at `page_path`."""
        return replace(self, root="../" * page_path.count("/"))

    def tabs(self) -> list[tuple[str, str, str]]:
        """The name, heading and address of each section that this site has."""
        tabs = [("", "Overview", self.page(""))]
        tabs += [(name, heading, self.page(f"{name}/")) for name, heading in SECTIONS.items()]
        return [tab for tab in tabs if tab[0] not in _OPTIONAL or tab[0] in self.sections]

    def page(self, path: str) -> str:
        """The address of the page at `path`, which is below the prefix."""
        return (self.root + path + ("" if self.directory_urls else "index.html")) or "./"

    def file(self, path: str) -> str:
        """The address of the file at `path`, which is below the prefix."""
        return self.root + path

    def session(self, session_id: str, agent_id: str | None = None) -> str:
        """The address of a session's page, or of one agent on it."""
        return self.page(session_path(session_id)) + (f"#agent-{agent_id}" if agent_id else "")

    def step(self, session_id: str, *, turn: int | None = None, call: str | None = None, agent_id: str = MAIN) -> str:
        """The address of a call, by its step id, or else of an agent's turn. The session's page sends the reader on."""
        if call:
            return f"{self.session(session_id)}#{call_anchor(call)}"
        return f"{self.session(session_id)}#{turn_anchor(turn or 1, agent_id)}"

    def place(self, session_id: str, place: "Place | None") -> str:
        """The address of the step that a finding points at, or of its session if it points at none."""
        if place is None:
            return self.session(session_id)
        return self.step(session_id, **place.address)


def numbered_pages(first_path: str, items: Sequence[T], size: int) -> dict[str, Sequence[T]]:
    """By path, the items on each page of a long list. Later pages lie below the first, which is there even if empty."""
    pages = {first_path: items[:size]}
    for number, start in enumerate(range(size, len(items), size), 2):
        pages[f"{first_path}page-{number}/"] = items[start : start + size]
    return pages


def session_path(session_id: str) -> str:
    """Where a session's page lies, below the prefix."""
    return f"sessions/{session_id}/"


def run_path(session_id: str, run_id: str) -> str:
    """Where a workflow run's page lies, below the prefix."""
    return f"{session_path(session_id)}runs/{run_id}/"


def week_path(name: str) -> str:
    """Where a week's page lies, below the prefix."""
    return f"weeks/{name}/"


def turn_anchor(number: int, agent_id: str = MAIN) -> str:
    """What follows `#` in a link to a turn."""
    if agent_id == MAIN:
        return f"turn-{number}"
    return f"turn-{number}-{agent_id}"


def call_anchor(step_id: str) -> str:
    """What follows `#` in a link to a call."""
    return f"call-{step_id}"
