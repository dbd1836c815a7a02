"""Scrubs a text whose middle the archive cut out. No rule knows a secret that the cut has halved."""

import re
from collections.abc import Callable

from runatlas.model.values import CUT_MARK

_KEY_START = re.compile(r"---- ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY|Private-Lines: \d")
_KEY_END = re.compile(r"END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{0,5}|Private-MAC: \w+")
# The lines of a key whose start and end are both gone. A tool may have put a number or a `+` before each.
_KEY_LINES = re.compile(r"(?:\n[^\n]{0,16}?[A-Za-z0-9+/]{40,}+=*+[^\n]{0,8}+(?![^\n]))++(?:\n.{0,16}?[\w+/]*+=++)?")
# The name that would give a value away may be in the cut, so the rest of a short line goes with its first word.
_FIRST_WORD = re.compile(r"\s*+(?:[^\n]{1,200}+(?=\n)|\S*+(?:\s*+(?:(?<=[:=])|(?<=[:=]\s)|[:=]\s*+)\S++)?)")
_HIDDEN_ALREADY = re.compile(rf"{CUT_MARK}(?!\S)")


def scrub_around_cut(head: str, tail: str, scrub: Callable[[str], str]) -> tuple[str, int, str]:
    """Both sides scrubbed, with `…` for the word on each side of the cut, and how many characters that hid."""
    head, hidden_before = _scrub_head(head, scrub)
    tail, hidden_after = _scrub_tail(tail, scrub)
    return head, hidden_before + hidden_after, tail


def _scrub_head(head: str, scrub: Callable[[str], str]) -> tuple[str, int]:
    if head == CUT_MARK or (head.endswith(CUT_MARK) and head[-2].isspace()):
        return scrub(head[:-1]) + CUT_MARK, 0
    # The mark tells the rules that a quote or a key may go on.
    scrubbed = scrub(head.rstrip() + CUT_MARK)
    if not scrubbed.endswith(CUT_MARK):
        return f"{scrubbed} {CUT_MARK}", 0  # The last word was a secret, and its marker stays.
    last_word = scrubbed.rsplit(maxsplit=1)[-1]
    return scrubbed.removesuffix(last_word) + CUT_MARK, len(last_word) - 1 + len(head) - len(head.rstrip())


def _scrub_tail(tail: str, scrub: Callable[[str], str]) -> tuple[str, int]:
    end = _KEY_END.search(tail)
    if end and not _KEY_START.search(tail, 0, end.start()):
        return f"{CUT_MARK} [redacted:private-key]{scrub(tail[end.end() :])}", 0
    # Scrubbing comes first, since the first word may be the name of a secret.
    scrubbed = scrub(tail)
    if _HIDDEN_ALREADY.match(scrubbed):
        return scrubbed, 0
    hidden = 0
    for pattern in (_FIRST_WORD, _KEY_LINES):
        match = pattern.match(scrubbed, hidden)
        if match:
            hidden = match.end()
    rest = scrubbed[hidden:]
    gap = " " if rest[:1].strip() else ""
    return CUT_MARK + gap + rest, hidden
