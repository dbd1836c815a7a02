"""Draws a page from its plan, or takes it from the cache. Planning is cheap and drawing is not."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar

import msgspec

from runatlas.code_digest import cache_key
from runatlas.model import Level
from runatlas.pages.page import Links
from runatlas.store.cache import Cache


class Plan(Protocol):
    """All that a page is made from. It must encode as MessagePack."""

    @property
    def path(self) -> str:
        """Where the page lies, below the prefix."""


P = TypeVar("P", bound=Plan)
T = TypeVar("T")


class Drawer:
    """Draws the plans of one build."""

    def __init__(self, cache: Cache, level: Level, links: Links) -> None:
        self.links = links
        self._cache = cache
        self._level = level

    def section(self, folder: str, plans: Iterable[P], draw: Callable[[P, Links], T], kind: type[T]) -> Iterator[T]:
        """What `draw` makes of each plan. Whatever else the cache has in `folder` goes."""
        stale = {slot for slot in self._cache.slots() if slot.startswith(f"{self._level}/{folder}")}
        for plan in plans:
            stale.discard(f"{self._level}/{plan.path}")
            yield self.one(plan.path, plan, draw, kind)
        self._cache.discard(stale)

    def one(self, name: str, plan: object, draw: Callable[..., T], kind: type[T]) -> T:
        """What `draw` makes of the plan and the links. It is kept under `name`."""
        slot, key = f"{self._level}/{name}", cache_key(plan, self.links)
        drawn = self._cache.get(slot, key, kind)
        if drawn is None:
            drawn = draw(plan, self.links)
            self._cache.put(slot, key, msgspec.msgpack.encode(drawn))
        return drawn
