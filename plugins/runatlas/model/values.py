"""Turns raw field values into bounded ones that SQLite, JSON and XML can all hold."""

import re
from contextlib import suppress
from datetime import UTC, datetime

import msgspec

LABEL_CHARS = 300
TEXT_CHARS = 4000
PATH_CHARS = 4096
CUT_MARK = "…"
MAX_COUNT = 10**12
_LATEST_MS = 32503680000000  # the year 3000

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u202a-\u202e\u2066-\u2069]")
_COLOUR = re.compile(r"\x1b\[[\d;]{0,40}m")
_TERMINAL_CODE = re.compile(r"\x1b\[[\d;:?]{0,40}[A-Za-z]|\x1b\(B")
_LAST_SPACE = re.compile(r".*\s", re.DOTALL)


def bounded(text: object, limit: int = TEXT_CHARS) -> str | None:
    """Printable text of at most about `limit` characters. It is cut at white space, so that no secret is halved."""
    if not isinstance(text, str):
        return None
    if len(text) > limit:
        head = _LAST_SPACE.match(text, 0, limit)
        text = (head[0] if head else text[:limit]) + CUT_MARK
    if not text.isprintable():
        text = _UNPRINTABLE.sub("\ufffd", _COLOUR.sub("", text.replace("\r\n", "\n")))
    return text.strip() or None


def printable(text: str) -> str:
    """The text with its white space, but without a terminal's codes and other control characters."""
    if not _UNPRINTABLE.search(text):
        return text
    lines = text.replace("\r\n", "\n").replace("\r", "\n")
    return _UNPRINTABLE.sub("\ufffd", _TERMINAL_CODE.sub("", lines))


def one_line(text: object, limit: int = LABEL_CHARS) -> str | None:
    if type(text) is str and len(text) <= limit and text.isprintable():
        return text.strip() or None
    kept = bounded(text, limit)
    return kept if kept is None or kept.isprintable() else " ".join(kept.split())


def count(value: object) -> int:
    """A token count, even if written as text or with a point, or 0 for anything that cannot be one."""
    if isinstance(value, str | float):
        with suppress(ValueError):
            value = msgspec.convert(value, int, strict=False)
    return value if type(value) is int and 0 <= value <= MAX_COUNT else 0


def epoch_ms(value: object) -> int | None:
    """An ISO time (UTC unless it says otherwise) or epoch milliseconds."""
    if isinstance(value, str):
        try:
            moment = datetime.fromisoformat(value)
            t_ms = round((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * 1000)
        except (ValueError, OverflowError):
            return None
        return t_ms if 1 < t_ms < _LATEST_MS else None
    return int(value) if isinstance(value, int | float) and 1 < value < _LATEST_MS else None


def folder_name(path: str | None) -> str | None:
    """The repo's name from a working directory on any system. A home folder is a user's name, not a repo's."""
    parts = [part for part in re.split(r"[\\/]", re.split(r"[\\/]\.claude[\\/]worktrees[\\/]", path or "")[0]) if part]
    if not parts or parts == ["root"] or (len(parts) > 1 and parts[-2].lower() in ("home", "users")):
        return None
    return one_line(parts[-1])
