"""Builds the pages that show how sessions add up to work, or takes them from the cache: the DAG, threads and files."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from runatlas.analysis.folders import repo_trees
from runatlas.analysis.summary import SessionSummary
from runatlas.analysis.threads import Thread
from runatlas.pages.dag.levels import dag_page, plan_dag
from runatlas.pages.files.folder import folder_pages, plan_folders
from runatlas.pages.files.front import files_page
from runatlas.pages.page import Download, Links, Page
from runatlas.pages.threads.index import moved_threads, thread_index_pages
from runatlas.pages.threads.pictures import LATEST_WORK, latest_work, origins_of
from runatlas.pages.threads.thread import ThreadOutputs, ThreadPlan, thread_outputs
from runatlas.pipeline.session_pages import cache_key, cited
from runatlas.pipeline.sessions import Sessions
from runatlas.store.cache import Cache

T = TypeVar("T")


class WorkPages:
    """Planning a page is cheap and drawing it is not, so each is cached by its plan."""

    def __init__(self, sessions: Sessions, links: Links, cache: Cache) -> None:
        self._links = links
        self._cache = cache
        self._level = sessions.view.level
        self._published = sessions.view.published
        self._repo_url = sessions.settings.repo_url
        self._of_this_repo = {session.id for session in sessions.stored if session.is_this_repos}

    def outputs(
        self, summaries: Sequence[SessionSummary], threads: Sequence[Thread], records: Mapping[str, tuple[str, str]]
    ) -> Iterator[Page | Download]:
        """`records` maps a receipt or call id to the title of its project-graph record, and the link to it."""
        links = self._links
        known = {summary.id: summary for summary in summaries if summary.agents}
        for page in self._drawn("dag/", plan_dag(summaries, links), dag_page, Page):
            if LATEST_WORK in page.html:
                work = latest_work(threads, known, links.at(page.path))
                yield replace(page, html=page.html.replace(LATEST_WORK, work))
            else:
                yield page

        yield from thread_index_pages(threads, links)
        yield from moved_threads(threads, links)
        plans = [self._plan(thread, known, records) for thread in threads]
        for drawn in self._drawn("threads/", plans, thread_outputs, ThreadOutputs):
            yield from drawn.pages
            yield drawn.picture

        trees = repo_trees(summaries)
        yield files_page(trees, summaries, links)
        for pages in self._drawn("files/", plan_folders(trees), folder_pages, list[Page]):
            yield from pages

    def _plan(
        self, thread: Thread, known: Mapping[str, SessionSummary], records: Mapping[str, tuple[str, str]]
    ) -> ThreadPlan:
        references = [made for member in thread.members for made in member.share.references]
        is_this_repos = any(member.session.id in self._of_this_repo for member in thread.members)
        repo_url = self._repo_url if is_this_repos else None
        decisions = cited(references, records)
        return ThreadPlan(thread, origins_of(thread, known), decisions, repo_url, self._level, self._published)

    def _drawn(self, section: str, plans: Iterable[Any], draw: Callable[[Any, Links], T], kind: type[T]) -> Iterator[T]:
        """What `draw` makes of each plan, which has a `path`. Whatever else the cache has of the section goes."""
        stale = {slot for slot in self._cache.slots() if slot.startswith(f"{self._level}/{section}")}
        for plan in plans:
            slot, key = f"{self._level}/{plan.path}", cache_key(plan, self._links)
            stale.discard(slot)
            drawn = self._cache.get(slot, key, kind)
            if drawn is None:
                drawn = draw(plan, self._links)
                self._cache.put(slot, key, msgspec.msgpack.encode(drawn))
            yield drawn
        self._cache.discard(stale)
