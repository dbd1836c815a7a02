"""`files/`: the parts of each repo that agents change most, and its most changed files."""

import heapq
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from runatlas.analysis.folders import Folder, Tally, folders_above, is_named, most_edited
from runatlas.analysis.summary import SessionSummary
from runatlas.analysis.threads import Thread
from runatlas.analysis.wording import plural
from runatlas.pages.files.addresses import file_href, folder_path, repo_name
from runatlas.pages.page import Links, Page
from runatlas.pages.render import render

_MOST_PARTS = 16
_MOST_FILES = 12
_REPOS_IN_FULL = 6
_MOST_REPOS = 1000


class Line(NamedTuple):
    """A row of a table of files, folders or repos."""

    name: str
    href: str
    tally: Tally
    depth: int = 0


class RepoView(NamedTuple):
    """One repo's part of the page."""

    root: Line
    parts: list[Line]
    files: list[Line]
    is_known: bool


def files_page(
    trees: Mapping[str | None, Folder],
    summaries: Sequence[SessionSummary],
    site_links: Links,
    threads: Sequence[Thread] = (),
) -> Page:
    """The section's front page. `trees` is what `repo_trees` made of `summaries`, and `threads` are theirs."""
    links = site_links.at("files/")
    repos = list(trees.items())
    left_out = [edit for summary in summaries for edit in summary.edits if not is_named(edit)]
    outside = sum(edit.outside for edit in left_out)
    html = render(
        "files/index.html",
        links=links,
        repos=[_repo_view(repo, root, links) for repo, root in repos[:_REPOS_IN_FULL]],
        other_repos=[_root_line(repo, root, links) for repo, root in repos[_REPOS_IN_FULL:_MOST_REPOS]],
        unlisted_repos=len(repos[_MOST_REPOS:]),
        placed=_placed_by_branch(threads),
        outside=outside,
        hidden=len(left_out) - outside,
        sample=any(root.tally.sample for root in trees.values()),
    )
    files = sum(root.tally.files for root in trees.values())
    return Page("files/", "Files", str(html), f"The {plural(files, 'file')} that agents are seen to have changed")


def _placed_by_branch(threads: Sequence[Thread]) -> dict[str | None, int]:
    """By repo, how many of the sessions that are listed without one its threads hold.

    Their files stay apart: a file's address must last, and this guess changes once a second repo has the branch.
    """
    placed: dict[str | None, set[str]] = defaultdict(set)
    for thread in threads:
        for session in thread.placed_by_branch:
            if any(map(is_named, session.edits)):
                placed[thread.repo].add(session.id)
    return {repo: len(session_ids) for repo, session_ids in placed.items()}


def _repo_view(repo: str | None, root: Folder, links: Links) -> RepoView:
    tallies = (file.tally for folder in root.walk() for file in folder.files)
    files = [
        Line(tally.path, file_href(links, repo, tally.path), tally)
        for tally in heapq.nsmallest(_MOST_FILES, tallies, key=most_edited)
    ]
    return RepoView(_root_line(repo, root, links), _parts(repo, root, links), files, is_known=repo is not None)


def _root_line(repo: str | None, root: Folder, links: Links) -> Line:
    return Line(repo_name(repo), links.page(folder_path(repo, "")), root.tally)


def _parts(repo: str | None, root: Folder, links: Links) -> list[Line]:
    """The most edited folders, as a tree. A folder has more edits than any below it, so none lacks its parent."""
    _, *tallies = (folder.tally for folder in root.walk())
    shown = {tally.path for tally in heapq.nsmallest(_MOST_PARTS, tallies, key=most_edited)}
    lines = []
    for tally in tallies:
        if tally.path in shown:
            above = [f"{path}/" for path in folders_above(tally.path) if path in shown]
            name = tally.path.removeprefix(max(above, default=""))
            lines.append(Line(f"{name}/", links.page(folder_path(repo, tally.path)), tally, len(above)))
    return lines
