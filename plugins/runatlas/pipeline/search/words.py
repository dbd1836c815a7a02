"""What counts as a match: letters and digits are compared, without case or accents, and all else parts words."""

import re
import unicodedata
from bisect import bisect_right
from itertools import accumulate

from runatlas.errors import RunatlasError
from runatlas.store.search_index import TRIGRAM, Query

MOST_QUERY_CHARS = 1_000
_MOST_TERMS = 100
_SNIPPET_CHARS = 200
_LEAD_CHARS = 60
_ACCENTS = re.compile("[\u0300-\u036f]")
_NOT_A_WORD = re.compile(r"[\W_]+")
_PHRASE_OR_WORD = re.compile(r'["“”„]([^"“”„]*)["“”„]|(\S+)')
# A commit is often on record by its short hash only.
_FULL_HASH = re.compile(r"\A([0-9a-f]{7})[0-9a-f]{33}\Z", re.IGNORECASE)
_PIECE = re.compile(rf"\S{{1,{_LEAD_CHARS}}} ?")
# Thai, Lao, Myanmar and Khmer; Chinese, Japanese and Korean. A word in these has no space on both sides.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\ud7ff\U00020000-\U0003ffff]")


def fold(text: str) -> str:
    """The words of a text as they are compared, with one space between them."""
    return _plain(text).strip()


def read_query(text: str) -> Query:
    """Takes what a person typed as words, and as phrases where it is in double quotes. Nothing is an operator."""
    if len(text) > MOST_QUERY_CHARS:
        raise RunatlasError(f"the text to find has {len(text):,} characters; the limit is {MOST_QUERY_CHARS:,}.")
    text = text.encode(errors="replace").decode()  # A terminal may hand over bytes that are not UTF-8.
    if not text.strip():
        raise RunatlasError("the text to find is empty; give a word, or a phrase in quotes.")
    folded = [fold(phrase or _FULL_HASH.sub(r"\1", word)) for phrase, word in _PHRASE_OR_WORD.findall(text)]
    terms = tuple(dict.fromkeys(_term(words) for words in folded if words))
    if len(terms) > _MOST_TERMS:
        raise RunatlasError(f"the text to find has over {_MOST_TERMS} words; give fewer, or put them in quotes.")
    if not terms:
        return Query((), "", symbols=text.strip().strip('"') or text.strip())
    return Query(terms, fold(text))


def snippet(text: str, query: Query) -> str:
    """One line of a text, from a little before the best match in it."""
    line = " ".join(text.split())
    if len(line) <= _SNIPPET_CHARS:
        return line
    at = _place_of_match(line, query)
    start = max(at - _LEAD_CHARS, 0)
    if start:
        start = line.find(" ", start, at) + 1 or start
    end = start + _SNIPPET_CHARS
    before = "…" if start else ""
    after = "…" if end < len(line) else ""
    return before + line[start:end].strip() + after


def is_match(word: str, query: Query) -> bool:
    """Whether one word of a snippet is among the reasons why it was found."""
    if query.symbols:
        return query.symbols in word
    folded = f" {fold(word)} "
    return any(_term(part) in folded for part in query.whole.split())


def _plain(text: str) -> str:
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return _NOT_A_WORD.sub(" ", unicodedata.normalize("NFC", bare))


def _term(words: str) -> str:
    """One or two letters are inside nearly every text, so they must be a whole word."""
    if len(words) < TRIGRAM and not _UNSPACED.search(words):
        return f" {words} "
    return words


def _place_of_match(line: str, query: Query) -> int:
    """Folding changes a text's length, so it is folded in short pieces whose places are known."""
    if query.symbols:
        return max(line.find(query.symbols), 0)
    pieces = list(_PIECE.finditer(line))
    folded = [" "]
    last = " "
    for piece in pieces:
        words = _plain(piece[0])
        if last.endswith(" "):
            words = words.lstrip()
        folded.append(words)
        last = words or last
    whole = "".join(folded) + " "
    ends = list(accumulate(map(len, folded)))
    rarest_first = sorted(query.terms, key=len, reverse=True)
    for wanted in (f" {query.whole} ", *rarest_first):
        at = whole.find(wanted)
        if at >= 0:
            first_letter = at + wanted.startswith(" ")
            return pieces[bisect_right(ends, first_letter) - 1].start()
    return 0
