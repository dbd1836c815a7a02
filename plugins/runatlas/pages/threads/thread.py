"""A thread's page, its further pages of sessions, and its picture as a file."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from runatlas.analysis.status import Label, label_of, recorded
from runatlas.analysis.summary import FindingSummary, SessionSummary, active_provenance
from runatlas.analysis.threads import Member, Thread
from runatlas.analysis.titles import short_id
from runatlas.analysis.wording import duration, plural, pull_number
from runatlas.model import Level, Provenance, Record, at_least
from runatlas.pages.files.addresses import file_href
from runatlas.pages.made import Listing, Row, landed_listing, listing
from runatlas.pages.page import Download, Links, Page, numbered_pages
from runatlas.pages.render import render
from runatlas.pages.session import CONTINUES
from runatlas.pages.threads.lanes import lane_of, period, step_href, title_within
from runatlas.pages.threads.pictures import WorkPictures, work_pictures

_DRAWN_SESSIONS = 24
_SESSIONS_ON_A_PAGE = 200


class ThreadPlan(Record, frozen=True):
    """All that a thread's pages are made from."""

    thread: Thread
    origins: dict[str, SessionSummary]
    decisions: tuple[tuple[str, str], ...]
    """The title and the link of each project-graph record that it made."""
    repo_url: str | None
    shown: Level
    published: Level
    """The level of the published site, which a preview may exceed."""

    @property
    def path(self) -> str:
        """Where the thread's page lies, below the prefix."""
        return self.thread.path


class ThreadOutputs(Record, frozen=True):
    """What is published of one thread."""

    pages: tuple[Page, ...]
    picture: Download


class _SessionRow(NamedTuple):
    member: Member
    title: str
    continues: list[tuple[str, Label]]
    findings: list[tuple[FindingSummary, str]]
    """Each with the address of its step."""


def thread_outputs(plan: ThreadPlan, site_links: Links) -> ThreadOutputs:
    """Draws a thread."""
    thread = plan.thread
    links = site_links.at(thread.path)
    pictures = _pictures(plan, links)
    plain = pictures
    if links.svg_link_attribute != "href":
        plain = _pictures(plan, replace(links, svg_link_attribute="href"))
    picture = Download(f"{thread.path}graph.svg", plain.wide.standalone())
    return ThreadOutputs(tuple(_pages(plan, pictures, site_links)), picture)


def thread_words(thread: Thread) -> str:
    """A thread in one line, for link previews and for pasting beside its link."""
    facts = [plural(len(thread.members), "session")]
    if thread.commits:
        facts.append(plural(len(thread.commits), "commit"))
    if thread.active_ms is not None:
        facts.append(f"{duration(thread.active_ms)} active")
    if thread.spend.has_price:
        facts.append(f"{thread.spend.cost} estimated")
    return ", ".join(facts) + (" (mock data)" if thread.sample else "")


def _pictures(plan: ThreadPlan, links: Links) -> WorkPictures:
    lane = lane_of(plan.thread, plan.origins, _DRAWN_SESSIONS, links)
    return work_pictures([lane], "Thread of work", plan.thread.sample, links)


def _pages(plan: ThreadPlan, pictures: WorkPictures, site_links: Links) -> Iterator[Page]:
    thread = plan.thread
    pages = numbered_pages(thread.path, thread.members, _SESSIONS_ON_A_PAGE)
    summary = thread_words(thread)
    for number, (path, members) in enumerate(pages.items(), 1):
        links = site_links.at(path)
        values = {
            "links": links,
            "thread": thread,
            "rows": [_session_row(member, thread, links) for member in members],
            "hrefs": [links.page(other) for other in pages],
            "number": number,
        }
        if number > 1:
            yield Page(path, f"{thread.title}, page {number}", str(render("threads/more.html", **values)), summary)
            continue
        html = render("threads/thread.html", **values, **_headline(plan, links), pictures=pictures, summary=summary)
        pulls = [f"#{pull_number(pull.reference.value)}" for pull in thread.pull_requests]
        yield Page(path, thread.title, str(html), summary, " ".join(("Thread", period(thread), *pulls)))


def _headline(plan: ThreadPlan, links: Links) -> dict[str, object]:
    thread = plan.thread
    return {
        "published_title": _published_title(plan),
        "period": period(thread),
        "pulls": [(pull_number(pull.reference.value), pull.reference.value) for pull in thread.pull_requests[-10:]],
        "recorded": recorded(thread.sample),
        "active": _active_provenance(thread),
        "agents": sum(len(member.session.agents) for member in thread.members),
        "without_repo": len(thread.placed_by_branch),
        "has_split": any(member.is_split for member in thread.members),
        "made": _made(plan, links),
        "decisions": plan.decisions,
    }


def _active_provenance(thread: Thread) -> Provenance:
    if thread.active_ms is None:
        return "unknown"
    if thread.sample:
        return "mock"
    return active_provenance([member.session for member in thread.members])


def _published_title(plan: ThreadPlan) -> str:
    """For pasting beside a link. In a preview, a chain's title may be from a prompt that is not published."""
    thread = plan.thread
    if at_least(plan.published, plan.shown) or (thread.branch and at_least(plan.published, "labels")):
        return thread.title
    return f"Thread {thread.id}"


def _made(plan: ThreadPlan, links: Links) -> list[Listing]:
    thread = plan.thread
    products = [*thread.pull_requests, *thread.commits]
    landed = [(made.reference, step_href(made.session_id, made.reference, links)) for made in products]
    repos = {member.session.id: member.session.repo for member in thread.members}
    rows = []
    for file, session_ids in thread.files:
        if file.path is None:
            continue
        href = links.session(session_ids[0])
        if not file.outside:
            href = file_href(links, repos[session_ids[0]], file.path)
        rows.append(Row(file.path, href, file.lines))
    found = (landed_listing(landed, plan.repo_url), listing(f"{plural(len(rows), 'file')} changed", rows))
    return [one for one in found if one.rows]


def _session_row(member: Member, thread: Thread, links: Links) -> _SessionRow:
    session = member.session
    continues = [
        (f"{CONTINUES[link.kind]} {short_id(link.from_id)}", label_of(link.source, session.sample))
        for link in session.links
    ]
    findings = [(finding, links.place(session.id, finding.place)) for finding in session.findings if finding.is_trouble]
    return _SessionRow(member, title_within(thread, session), continues, findings)
