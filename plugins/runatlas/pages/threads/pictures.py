"""The pictures of threads: the DAG's first, and that of each thread."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from runatlas.analysis.summary import SessionSummary
from runatlas.analysis.threads import Thread
from runatlas.draw.picture import Picture
from runatlas.draw.work import Lane, draw_work
from runatlas.pages.page import Links
from runatlas.pages.render import render
from runatlas.pages.threads.lanes import lane_of

# Where they go in `dag.html`.
LATEST_WORK = "<!--latest work-->"
_DAG = "dag/"
_LATEST_THREADS = 15
# With the card of the earlier ones and that of the last commits, this many fill a laptop's screen.
_LATEST_SESSIONS = 3


class WorkPictures(NamedTuple):
    """The same threads for a wide screen and for a phone."""

    wide: Picture
    upright: Picture


class LatestPlan(NamedTuple):
    """All that the DAG's first picture is made from."""

    lanes: list[Lane]
    is_mock: bool
    threads: int
    alone: int
    """How many sessions are in no thread."""


def work_pictures(lanes: Sequence[Lane], title: str, is_mock: bool, links: Links) -> WorkPictures:
    """Draws the lanes both ways."""
    label = "costs estimated · links observed unless marked · UTC"
    if is_mock:
        label = "has MOCK DATA · costs estimated · UTC"
    attribute = links.svg_link_attribute
    return WorkPictures(
        draw_work(lanes, title=title, label=label, link_attribute=attribute),
        draw_work(lanes, title=title, label=label, link_attribute=attribute, upright=True),
    )


def plan_latest(threads: Sequence[Thread], known: Mapping[str, SessionSummary], site_links: Links) -> LatestPlan:
    """Chooses what the DAG opens on."""
    latest = threads[:_LATEST_THREADS]
    links = site_links.at(_DAG)
    return LatestPlan(
        lanes=[lane_of(thread, origins_of(thread, known), _LATEST_SESSIONS, links) for thread in latest],
        is_mock=any(thread.sample for thread in latest),
        threads=len(threads),
        alone=len(known) - len(_session_ids(threads)),
    )


def latest_work(plan: LatestPlan, site_links: Links) -> str:
    """The HTML with which the DAG opens. It is empty if there is no thread."""
    if not plan.lanes:
        return ""
    links = site_links.at(_DAG)
    pictures = work_pictures(plan.lanes, "The latest threads", plan.is_mock, links)
    return str(render("threads/latest.html", links=links, pictures=pictures, count=plan.threads, alone=plan.alone))


def origins_of(thread: Thread, known: Mapping[str, SessionSummary]) -> dict[str, SessionSummary]:
    """The sessions outside a thread that one of its own continues."""
    own = _session_ids([thread])
    earlier = (link.from_id for member in thread.members for link in member.session.links)
    return {session_id: known[session_id] for session_id in earlier if session_id in known and session_id not in own}


def _session_ids(threads: Iterable[Thread]) -> set[str]:
    return {member.session.id for thread in threads for member in thread.members}
