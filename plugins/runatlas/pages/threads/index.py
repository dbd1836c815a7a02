"""The ways to a thread: their list, a session's page, and the addresses that it once had."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from runatlas.analysis.threads import Thread, former_ids, thread_path
from runatlas.analysis.wording import plural, pull_number
from runatlas.pages.page import Download, Links, Page, numbered_pages
from runatlas.pages.render import render

# Where a session's page names its threads. No transcript can hold it there, since its text is escaped.
THREADS = "<!--threads-->"
_ON_A_PAGE = 500
_MOST_NAMED = 5


def thread_index_pages(threads: Sequence[Thread], site_links: Links) -> Iterator[Page]:
    """`threads/`, the latest first, and further pages if they are many."""
    pages = numbered_pages("threads/", threads, _ON_A_PAGE)
    for number, (path, listed) in enumerate(pages.items(), 1):
        links = site_links.at(path)
        html = render(
            "threads/index.html",
            links=links,
            threads=listed,
            has_repos=len({thread.repo for thread in listed} - {None}) > 1,
            pull_number=pull_number,
            hrefs=[links.page(other) for other in pages],
            number=number,
        )
        yield Page(path, "Threads", str(html), plural(len(threads), "thread"))


def name_threads(page: Page, by_session: Mapping[str, Sequence[Thread]], site_links: Links) -> Page:
    """A session's page, with the threads that it is in."""
    threads = by_session.get(page.path.removeprefix("sessions/").rstrip("/"))
    html = ""
    if threads:
        html = render("threads/of_session.html", links=site_links.at(page.path), threads=threads[:_MOST_NAMED])
    return replace(page, html=page.html.replace(THREADS, html))


def moved_threads(threads: Sequence[Thread], site_links: Links) -> Iterator[Download]:
    """For each former id, a page that sends the reader on."""
    for former, thread in former_ids(threads).items():
        path = thread_path(former)
        target = site_links.at(path).page(thread.path)
        yield Download(f"{path}index.html", render("redirect.html", target=target).encode())
