"""Builds the pages that show how sessions add up to work, or takes them from the cache: the DAG, threads and files."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from runatlas.analysis.folders import repo_trees
from runatlas.analysis.summary import SessionSummary
from runatlas.analysis.threads import Thread
from runatlas.pages.dag.levels import dag_page, plan_dag
from runatlas.pages.files.folder import folder_pages, plan_folders
from runatlas.pages.files.front import files_page
from runatlas.pages.page import Download, Page
from runatlas.pages.threads.index import moved_threads, thread_index_pages
from runatlas.pages.threads.pictures import LATEST_WORK, latest_work, origins_of, plan_latest
from runatlas.pages.threads.thread import ThreadOutputs, ThreadPlan, thread_outputs
from runatlas.pipeline.plans import Drawer
from runatlas.pipeline.session_pages import cited
from runatlas.pipeline.sessions import Sessions


class WorkPages:
    """The pages of one build."""

    def __init__(self, sessions: Sessions, drawer: Drawer) -> None:
        self._drawer = drawer
        self._level = sessions.view.level
        self._published = sessions.view.published
        self._repo_url = sessions.settings.repo_url
        self._of_this_repo = {session.id for session in sessions.stored if session.is_this_repos}

    def outputs(
        self, summaries: Sequence[SessionSummary], threads: Sequence[Thread], records: Mapping[str, tuple[str, str]]
    ) -> Iterator[Page | Download]:
        """`records` maps a receipt or call id to the title of its project-graph record, and the link to it."""
        drawer, links = self._drawer, self._drawer.links
        known = {summary.id: summary for summary in summaries if summary.agents}
        for page in drawer.section("dag/", plan_dag(summaries, links), dag_page, Page):
            if LATEST_WORK in page.html:
                work = drawer.one("latest work", plan_latest(threads, known, links), latest_work, str)
                yield replace(page, html=page.html.replace(LATEST_WORK, work))
            else:
                yield page

        yield from thread_index_pages(threads, links)
        yield from moved_threads(threads, links)
        plans = [self._plan(thread, known, records) for thread in threads]
        for drawn in drawer.section("threads/", plans, thread_outputs, ThreadOutputs):
            yield from drawn.pages
            yield drawn.picture

        trees = repo_trees(summaries)
        yield files_page(trees, summaries, links, threads)
        for pages in drawer.section("files/", plan_folders(trees), folder_pages, list[Page]):
            yield from pages

    def _plan(
        self, thread: Thread, known: Mapping[str, SessionSummary], records: Mapping[str, tuple[str, str]]
    ) -> ThreadPlan:
        references = [made for member in thread.members for made in member.share.references]
        is_this_repos = any(member.session.id in self._of_this_repo for member in thread.members)
        repo_url = self._repo_url if is_this_repos else None
        decisions = cited(references, records)
        return ThreadPlan(thread, origins_of(thread, known), decisions, repo_url, self._level, self._published)
