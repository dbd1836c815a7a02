"""Times the pages of a built site that grow with its sessions, in Chromium: `python benchmarks/browser.py SITE_DIR`."""

import json
import os
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import sync_playwright


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def timed(name: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    print(f"{name:52}{time.perf_counter() - started:6.2f} s")


@contextmanager
def served(site: Path) -> Iterator[str]:
    """Serves a site on loopback, and gives the address of its atlas."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=str(site))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/atlas/"
        server.shutdown()


def main(site: Path) -> None:
    locations = [doc["location"] for doc in json.loads((site / "search/search_index.json").read_bytes())["docs"]]
    sessions = [location.split("/")[2] for location in locations if location.startswith("atlas/sessions/")]
    oldest = next(filter(None, sessions))
    largest = max(site.glob("atlas/dag/**/index.html"), key=lambda path: path.stat().st_size)
    print(f"{len(sessions):,} sessions")
    with served(site) as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=os.environ.get("CHROMIUM") or shutil.which("chromium"))
        browser.new_page().close()
        for name, path in (("overview", "dag/"), ("largest page", largest.relative_to(site / "atlas").as_posix())):
            with browser.new_page() as page, timed(f"Open the DAG's {name}"):
                page.goto(url + path)
                page.wait_for_selector("ra-picture:defined", state="attached")
        with browser.new_page() as page, timed("Open the index, and find the oldest session"):
            page.goto(url + "sessions/")
            page.fill("ra-table input", oldest)
            page.wait_for_selector(f'ra-table a[href*="{oldest}"]')
        with browser.new_page() as page:
            with timed("Open the overview, and search for it"):
                page.goto(url)
                page.click(".md-search__input")
                page.keyboard.type(oldest[:8])
                page.wait_for_selector(f'.md-search-result a[href*="{oldest}"]')
            with timed("Search again"):
                page.fill(".md-search__input", "")
                page.keyboard.type(sessions[-1][:8])
                page.wait_for_selector(f'.md-search-result a[href*="{sessions[-1]}"]')


if __name__ == "__main__":
    main(Path(sys.argv[1]))
