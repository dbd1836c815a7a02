"""Adds the other runs of a workflow to a run's page.

That page is cached with its session. The list is filled in afterwards, so that a new run redraws no older session.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, NamedTuple

from msgspec import msgpack
from msgspec.structs import replace

from runatlas.analysis.run_summary import RunSummary
from runatlas.analysis.summary import SessionSummary
from runatlas.pages.page import Links, Page
from runatlas.pages.render import render

_MOST_RUNS = 12
# Where the list goes in `run.html`. No transcript can hold it there, since its text is escaped.
_PLACE = "<!--other runs-->"


class _Entry(NamedTuple):
    session: SessionSummary
    run: RunSummary
    path: str


class WaitingPages:
    """Keeps the runs' pages until all runs are known: in a file, so that memory does not grow with them."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._sizes: list[int] = []

    def hold_back(self, pages: Iterable[Page]) -> Iterator[Page]:
        """Keeps the pages that have a place for the list, and passes the others on."""
        for page in pages:
            if "/runs/" in page.path and _PLACE in page.html:
                self._sizes.append(self._file.write(msgpack.encode(page)))
            else:
                yield page

    def finished(self, summaries: Sequence[SessionSummary], site_links: Links) -> Iterator[Page]:
        """The pages that were kept, each with its list."""
        other_runs = _OtherRuns(summaries, site_links)
        self._file.seek(0)
        for size in self._sizes:
            yield other_runs.fill(msgpack.decode(self._file.read(size), type=Page))


class _OtherRuns:
    """All named runs, by their workflow's name."""

    def __init__(self, summaries: Sequence[SessionSummary], site_links: Links) -> None:
        self._links = site_links
        by_name: dict[str, list[_Entry]] = defaultdict(list)
        for session in summaries:
            for run in session.runs:
                by_name[run.name].append(_Entry(session, run, f"sessions/{session.id}/runs/{run.id}/"))
        self._places: dict[str, tuple[list[_Entry], int]] = {}
        for entries in by_name.values():
            entries.sort(key=lambda entry: entry.run.start_epoch_ms or 0, reverse=True)
            self._places |= {entry.path: (entries, index) for index, entry in enumerate(entries)}

    def fill(self, page: Page) -> Page:
        """The page with the runs that are nearest to its own in time, if there are others."""
        entries, index = self._places.get(page.path, ([], 0))
        html = ""
        if len(entries) > 1:
            first = max(min(index - _MOST_RUNS // 2, len(entries) - _MOST_RUNS), 0)
            html = render(
                "other_runs.html",
                links=self._links.at(page.path),
                entries=entries[first : first + _MOST_RUNS],
                count=len(entries),
                own_path=page.path,
            )
        return replace(page, html=page.html.replace(_PLACE, str(html)))
