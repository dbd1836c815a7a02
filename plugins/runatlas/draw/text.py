"""Fits text into pictures without knowing the reader's fonts."""

import unicodedata
from functools import cache

_NARROW = frozenset("iljtfI.,:;!|'()[] /")
_WIDE = frozenset("mwMW@%…—")


@cache
def _ems(character: str) -> float:
    """A little over its width in Helvetica, Arial and their stand-ins."""
    if character.isascii():
        if character in _NARROW:
            return 0.33
        return 0.95 if character in _WIDE else 0.73 if character.isupper() else 0.58
    if unicodedata.combining(character):
        return 0
    if ord(character) > 0x1F000:
        return 1.35
    return 0.72 if character.isalpha() and unicodedata.east_asian_width(character) not in "WF" else 1.02


def text_width(text: str, size_px: float = 12) -> float:
    return sum(map(_ems, text)) * size_px


def fit(text: str, width_px: float, size_px: float = 12) -> str:
    """`text` on one line, shortened with an ellipsis if it is wider than `width_px`."""
    text = " ".join(text.split())
    if text_width(text, size_px) <= width_px:
        return text
    room = width_px / size_px - 1
    for index, character in enumerate(text):
        room -= _ems(character)
        if room < 0:
            return text[:index].rstrip() + "…"
    return text
