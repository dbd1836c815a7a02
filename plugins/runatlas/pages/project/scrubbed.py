"""Scrubs records and the method before anything is derived from them, so no page, path or picture can miss it."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import msgspec

from runatlas.model.values import bounded
from runatlas.project.method.parts import GONE, TITLE
from runatlas.project.record import ADR, DECIDE, IMPORT, LINK, Link, MoveRecord, Precedent, bare_name, type_of

T = TypeVar("T")

# Fields whose form was checked when they were read, and words that are ours.
_CHECKED = {"id", "at", "after", "outcome", "valid_from", "valid_until", "kind", "version"}
_OWN_WORDS = {ADR, DECIDE, IMPORT, LINK, TITLE, GONE, "to"}
_OBJECT_NAMES = {(MoveRecord, "object"), (Precedent, "object"), (Link, "source"), (Link, "target")}


class Scrubbing:
    """Call it on a record or a method to get a copy in which every text is scrubbed."""

    def __init__(self, scrub: Callable[[str], str]) -> None:
        self._text = cache(lambda text: text if text in _OWN_WORDS else bounded(scrub(text), 1 << 21) or "")
        self._names: dict[str, str] = {}
        self._taken: set[str] = set()

    def __call__(self, value: T) -> T:
        scrubbed: T = self._any(value)
        return scrubbed

    def _any(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._text(value)
        if isinstance(value, tuple):
            return tuple(map(self._any, value))
        if isinstance(value, dict):
            return {self._text(key): self._entry(key, item) for key, item in value.items()}
        if isinstance(value, msgspec.Struct):
            fields = {
                name: (self._name if (type(value), name) in _OBJECT_NAMES else self._any)(getattr(value, name))
                for name in value.__struct_fields__
                if name not in _CHECKED
            }
            return msgspec.structs.replace(value, **fields)
        return value

    def _entry(self, key: str, value: Any) -> Any:
        """A value may be known for a secret only by its key, as in `password=…`."""
        if isinstance(value, str) and (alone := self._text(value)) == value:
            together = self._text(f"{key}={value}")
            return together.removeprefix(f"{key}=") if together.startswith(f"{key}=") else alone
        return self._any(value)

    def _name(self, name: str) -> str:
        """Two objects stay two, even if all that told them apart is hidden."""
        if name not in self._names:
            shown = plain = f"{self._text(type_of(name)).replace(':', ' ') or '?'}:{self._text(bare_name(name)) or '?'}"
            number = 1
            while shown in self._taken:
                shown = f"{plain} ({(number := number + 1)})"
            self._taken.add(shown)
            self._names[name] = shown
        return self._names[name]
