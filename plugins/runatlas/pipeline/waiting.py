"""Holds back the pages that say something of other sessions, such as a session's thread.

Those pages are cached with their session. The rest is filled in afterwards, so that a new session redraws no older one.
"""

from collections.abc import Iterable, Iterator
from typing import IO

from msgspec import msgpack

from runatlas.pages.other_runs import OTHER_RUNS
from runatlas.pages.page import Page
from runatlas.pages.threads.index import THREADS


class WaitingPages:
    """Keeps pages until all sessions are known: in a file, so that memory does not grow with them."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._sizes: list[int] = []

    def hold_back(self, pages: Iterable[Page]) -> Iterator[Page]:
        """Keeps the pages that have a place to fill, and passes the others on."""
        for page in pages:
            if THREADS in page.html or OTHER_RUNS in page.html:
                self._sizes.append(self._file.write(msgpack.encode(page)))
            else:
                yield page

    def release(self) -> Iterator[Page]:
        """The pages that were kept."""
        self._file.seek(0)
        for size in self._sizes:
            yield msgpack.decode(self._file.read(size), type=Page)
