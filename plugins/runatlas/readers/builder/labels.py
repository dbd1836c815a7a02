"""Keeps prompts out of labels. Harnesses name things by the start of a prompt, and labels are published."""

import re
from collections.abc import Iterable

_WORD = re.compile(r"\w+")
_NOTE = re.compile(r" \([^()]*\)\Z")
# A shared passage is a quotation from this many words or, where words are long or unspaced, characters.
_QUOTE_WORDS = 4
_QUOTE_CHARS = 24
_COMPARED_CHARS = 8_000


def unless_quoted(label: str | None, prompts: Iterable[str]) -> str | None:
    """The label, or None if it opens a prompt, is a passage of one, or holds one."""
    if not label or not _words(label):
        return None
    # A harness may add a note such as "(retry 1)" to what it cut from a prompt.
    phrases = {_words(label), _words(_NOTE.sub("", label))} - {""}
    for prompt in prompts:
        text = _words(prompt[:_COMPARED_CHARS])
        if any(_quotes(phrase, text) for phrase in phrases):
            return None
    return label


def _quotes(phrase: str, text: str) -> bool:
    if text.startswith(phrase):
        return True
    return (phrase in text and _is_passage(phrase)) or (text in phrase and _is_passage(text))


def _is_passage(words: str) -> bool:
    return words.count(" ") + 1 >= _QUOTE_WORDS or len(words) >= _QUOTE_CHARS


def _words(text: str) -> str:
    return " ".join(_WORD.findall(text.casefold()))
