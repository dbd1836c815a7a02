"""A folder's page: what lies in it, and for each of its files the sessions, agents and steps that changed it."""

import posixpath
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup
from msgspec.structs import replace

from runatlas.analysis.folders import FileHistory, Folder, Tally, Visit, folders_above
from runatlas.analysis.wording import plural, shorten
from runatlas.model import Record
from runatlas.pages.files.addresses import file_anchor, folder_path, repo_name
from runatlas.pages.files.front import Line
from runatlas.pages.page import Links, Page
from runatlas.pages.render import macro, render

# With these, the first sheet stays under 1 MB: it has the two tables as well as its share of the entries.
_SHEET_BYTES = 400_000
_MOST_FOLDERS = 300
_MOST_FILES = 300
_MOST_ANCHORS = 1500
_NAME_CHARS = 100
_STEPS_IN_A_ROW = 200


class FolderPlan(Record, frozen=True):
    """All that a folder's pages are made from, and so what they are cached by."""

    repo: str | None
    tally: Tally
    above: list[str]
    """The folders that it lies in and that have pages."""
    folders: list[Tally]
    files: list[FileHistory]

    @property
    def path(self) -> str:
        """Of its first page."""
        return folder_path(self.repo, self.tally.path)


class Entry(NamedTuple):
    """A file's visits, or as many of them as fit on one sheet."""

    name: str
    anchor: str
    tally: Tally
    rows: list[Markup]
    is_continued: bool


def plan_folders(trees: Mapping[str | None, Folder]) -> Iterator[FolderPlan]:
    """A plan for each folder of each repo. A file has no page of its own, since the theme weighs more than it does."""
    for repo, root in trees.items():
        paths = {folder.tally.path for folder in root.walk()}
        for folder in root.walk():
            above = [path for path in folders_above(folder.tally.path) if path in paths]
            yield FolderPlan(repo, folder.tally, above, [child.tally for child in folder.folders], folder.files)


def folder_pages(plan: FolderPlan, site_links: Links) -> list[Page]:
    """The folder's page, and after it the further sheets that its entries fill."""
    first_links = site_links.at(plan.path)
    sheets = _sheets(plan.files, first_links)
    # All sheets are equally deep, so that a row's links hold wherever it falls.
    paths = [plan.path, *(f"{plan.path[:-1]}-{number}/" for number in range(2, len(sheets) + 1))]
    hrefs = [first_links.page(path) for path in paths]
    name = repo_name(plan.repo)
    title = posixpath.join(name, plan.tally.path, "")
    summary = f"{plural(plan.tally.files, 'file')} changed in {plural(plan.tally.sessions, 'session')}"
    if plan.tally.sample:
        summary += " (mock data)"
    pages = []
    for number, (path, entries) in enumerate(zip(paths, sheets, strict=True), 1):
        html = render(
            "files/folder.html",
            links=first_links,
            tally=plan.tally,
            crumbs=_crumbs(plan, first_links),
            contents=_contents(plan, sheets, hrefs, first_links) if number == 1 else None,
            entries=entries,
            goes_on=number < len(sheets) and sheets[number][0].is_continued,
            hrefs=hrefs,
            number=number,
        )
        pages.append(Page(path, title if number == 1 else f"{title}, sheet {number}", str(html), summary))
    return pages


class Contents(NamedTuple):
    """What the first sheet lists."""

    folders: list[Line]
    unlisted_folders: int
    files: list[Line]
    elsewhere: list[tuple[str, str, str]]
    """The name, anchor and address of each entry on a later sheet. Links lead to the first, and so to one of these."""
    unlisted_files: int


def _contents(plan: FolderPlan, sheets: list[list[Entry]], hrefs: list[str], links: Links) -> Contents:
    folders = [
        Line(_within(tally.path, plan.tally.path) + "/", links.page(folder_path(plan.repo, tally.path)), tally)
        for tally in plan.folders[:_MOST_FOLDERS]
    ]
    files = []
    elsewhere = []
    for href, entries in zip(["", *hrefs[1:]], sheets, strict=True):
        for entry in entries:
            if entry.is_continued:
                continue
            line = Line(shorten(entry.name, _NAME_CHARS), f"{href}#{entry.anchor}", entry.tally)
            files.append(line)
            if href:
                elsewhere.append((line.name, entry.anchor, line.href))
    return Contents(
        folders=folders,
        unlisted_folders=len(plan.folders) - len(folders),
        files=files[:_MOST_FILES],
        elsewhere=elsewhere[:_MOST_ANCHORS],
        unlisted_files=len(elsewhere[_MOST_ANCHORS:]),
    )


def _within(path: str, folder: str) -> str:
    return shorten(path.removeprefix(f"{folder}/"), _NAME_CHARS)


def _crumbs(plan: FolderPlan, links: Links) -> list[tuple[str, str | None]]:
    """Each name in the folder's path, with its address if it has a page."""
    crumbs = []
    for path in (*folders_above(plan.tally.path), plan.tally.path):
        href = links.page(folder_path(plan.repo, path)) if path in plan.above else None
        crumbs.append((posixpath.basename(path) or repo_name(plan.repo), href))
    return crumbs


def _sheets(files: list[FileHistory], links: Links) -> list[list[Entry]]:
    sheets: list[list[Entry]] = [[]]
    heading = macro("files/pieces.html", "entry_heading")
    room = _SHEET_BYTES
    for file in files:
        path = file.tally.path
        entry = Entry(posixpath.basename(path), file_anchor(path), file.tally, [], is_continued=False)
        room -= len(heading(entry).encode())
        for row in _rows(file, links):
            if room < 0:
                sheets.append([])
                room = _SHEET_BYTES
                entry = entry._replace(rows=[], is_continued=bool(entry.rows))
            if not entry.rows:
                sheets[-1].append(entry)
            entry.rows.append(row)
            room -= len(row.encode())
    return sheets


def _rows(file: FileHistory, links: Links) -> Iterator[Markup]:
    """A row for each visit, the latest first. One with very many steps takes several."""
    row = macro("files/pieces.html", "visit_row")
    for visit in sorted(file.visits, key=lambda visit: -(visit.epoch_ms or 0)):
        for start in range(0, len(visit.edits), _STEPS_IN_A_ROW):
            part = replace(visit, edits=visit.edits[start : start + _STEPS_IN_A_ROW])
            yield row(part, links, _steps_by_turn(part, links))


def _steps_by_turn(visit: Visit, links: Links) -> list[tuple[int, list[str]]]:
    """Each turn's number, with the addresses of its edits."""
    return [
        (turn, [links.step(visit.session_id, turn=turn, call=e.step_id, agent_id=e.agent_id) for e in edits])
        for turn, edits in groupby(visit.edits, key=lambda edit: edit.turn)
    ]
