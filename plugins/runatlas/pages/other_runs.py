"""Adds the other runs of a workflow to a run's page."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from runatlas.analysis.run_summary import RunSummary
from runatlas.analysis.summary import SessionSummary
from runatlas.pages.page import Links, Page, run_path
from runatlas.pages.render import render

_MOST_RUNS = 12
# Where the list goes in `run.html`. No transcript can hold it there, since its text is escaped.
OTHER_RUNS = "<!--other runs-->"


class _Entry(NamedTuple):
    session: SessionSummary
    run: RunSummary
    path: str


class OtherRuns:
    """All named runs, by their workflow's name."""

    def __init__(self, summaries: Sequence[SessionSummary], site_links: Links) -> None:
        self._links = site_links
        by_name: dict[str, list[_Entry]] = defaultdict(list)
        for session in summaries:
            for run in session.runs:
                by_name[run.name].append(_Entry(session, run, run_path(session.id, run.id)))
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
        return replace(page, html=page.html.replace(OTHER_RUNS, str(html)))
