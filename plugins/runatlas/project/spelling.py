"""Finds a name whatever its letter case, and suggests one when it is misspelt."""

import difflib
import re
from collections.abc import Iterable


def keyword(text: str) -> str:
    """`In Progress`, `in-progress` and `in_progress` are one word."""
    return re.sub(r"[\s_-]+", "_", text.strip().lower())


def find(name: str, known: Iterable[str]) -> str | None:
    """The known name that is the same keyword as `name`, or None."""
    wanted = keyword(name)
    return next((candidate for candidate in known if keyword(candidate) == wanted), None)


def choices(name: str, known: Iterable[str]) -> str:
    """The end of a sentence about a name that is not among `known`."""
    by_keyword = {keyword(candidate): candidate for candidate in known}
    near = difflib.get_close_matches(keyword(name), by_keyword, n=1, cutoff=0.75)
    if near:
        return f"did you mean {by_keyword[near[0]]}?"
    if not by_keyword:
        return "there is none to choose from."
    return f"use {either(by_keyword.values())}."


def either(names: Iterable[str]) -> str:
    """`a, b or c`."""
    *others, last = names
    if not others:
        return last
    return f"{', '.join(others)} or {last}"
