"""Dates as people type them. One that can be read in two ways is refused."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from runatlas.times import EPOCH, iso_time

_DAY_MS = 86_400_000
_YEAR_LAST = re.compile(r"(\d{1,2})[./-] ?(\d{1,2})[./-] ?(\d{4})")
_FILLER = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b|(?<=sep)t\b|\bof\b|[-,./年月日]")
_SPELLINGS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d", "%Y %B %d")


def iso_date(text: str) -> str:
    """`text` as an ISO day, or as a UTC time if it has a time of day. Raises ValueError with the cause."""
    text = text.strip()
    with suppress(ValueError):
        return date.fromisoformat(text).isoformat()
    with suppress(ValueError, OverflowError):
        return iso_time(first_ms(text.upper()))
    words = " ".join(_FILLER.sub(" ", text.lower()).split())
    for spelling in _SPELLINGS:
        with suppress(ValueError):
            return datetime.strptime(words, spelling).date().isoformat()
    if not (parts := _YEAR_LAST.fullmatch(text)):
        raise ValueError(f'"{text}" is not a date; write it as 2026-12-31')
    first, second, year = map(int, parts.groups())
    readings = set()
    for month, day in ((first, second), (second, first)):
        with suppress(ValueError):
            readings.add(date(year, month, day).isoformat())
    if len(readings) == 2:
        raise ValueError(f'"{text}" could be {" or ".join(sorted(readings))}; write the one that you mean')
    if not readings:
        raise ValueError(f'"{text}" is not a date; write it as 2026-12-31')
    return readings.pop()


def first_ms(iso: str) -> int:
    moment = datetime.fromisoformat(iso)
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - EPOCH) // timedelta(milliseconds=1)


def last_ms(iso: str) -> int:
    """A day lasts to its end: a link that is valid until the 14th holds on the 14th."""
    return first_ms(iso) + (_DAY_MS - 1 if len(iso) <= len("2026-12-31") else 0)
