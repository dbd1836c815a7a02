"""The rows of "What came of it" on a session's page."""

from collections.abc import Callable
from typing import NamedTuple

from runatlas.analysis.made import ChangedFile, made_by
from runatlas.analysis.wording import plural
from runatlas.model import Trace
from runatlas.pages.files.addresses import file_href
from runatlas.pages.page import Links

_MOST_ROWS = 200


class Row(NamedTuple):
    """A pull request, a commit or a file."""

    words: str
    step_href: str | None
    """The call that made it; for a file, its first edit."""
    figure: str
    outside_href: str | None = None
    """Where the figure leads, on the repo's host."""
    history_href: str | None = None
    """Where a file's figure leads: to all who changed it."""


class Listing(NamedTuple):
    """Rows of one kind."""

    heading: str
    rows: list[Row]
    unlisted: int


def listings_of(
    trace: Trace, repo_url: str | None, call_href: Callable[[str | None], str | None], links: Links
) -> list[Listing]:
    """Pull requests and commits, then files. A kind that the session has none of is left out."""
    made = made_by(trace)
    for pull in made.pulls:
        if "/pull/" in pull.value:
            repo_url = pull.value.rpartition("/pull/")[0]
            break
    landed = [
        Row("Pull request", call_href(pull.step_id), f"#{pull.value.rpartition('/')[2]}", pull.value)
        for pull in made.pulls
    ]
    for commit in made.commits:
        url = repo_url and f"{repo_url.rstrip('/')}/commit/{commit.value}"
        landed.append(Row(commit.subject or "Commit", call_href(commit.step_id), commit.value[:7], url))
    files = [
        Row(file.path or "", call_href(file.first_step), file.lines, history_href=_history(file, trace, links))
        for file in made.files
    ]
    if unnamed := made.unnamed:
        words = f"{plural(unnamed.edits, 'edit')} of files not named at this privacy level"
        files.append(Row(words, call_href(unnamed.first_step), unnamed.lines))
    kinds = ((made.pulls, "pull request"), (made.commits, "commit"))
    landed_heading = " and ".join(plural(len(found), noun) for found, noun in kinds if found)
    files_heading = f"{plural(len(made.files), 'file')} changed" if made.files else "Edits"
    return [
        Listing(heading, rows[:_MOST_ROWS], max(len(rows) - _MOST_ROWS, 0))
        for heading, rows in ((landed_heading, landed), (files_heading, files))
        if rows
    ]


def _history(file: ChangedFile, trace: Trace, links: Links) -> str | None:
    if file.outside or not file.path:
        return None
    return file_href(links, trace.repo, file.path)
