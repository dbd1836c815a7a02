"""Similarity by shared words: SQLite FTS5 and BM25. It needs no download."""

import math
import sqlite3
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

from runatlas.project.similarity.measure import Pool
from runatlas.project.similarity.words import search_words

_CANDIDATES = 40
_SATURATION = 1.2  # BM25's k1
# Unseen documents that are counted in, so that a word is not held common for being in one document of two.
_PRIOR_DOCUMENTS = 20


class Lexical:
    """The `Measure` that compares words."""

    name = "bm25"
    threshold = 0.4

    def nearest(self, db: sqlite3.Connection, text: str, pool: Pool, limit: int) -> list[tuple[str, float]]:
        """FTS5 ranks the candidates. Its score has no ceiling, so they are scored by the cosine of BM25 weights."""
        words = dict.fromkeys(search_words(text))
        if not words:
            return []
        condition, values = pool.sql()
        candidates = db.execute(
            f"""SELECT object, documents.text FROM words CROSS JOIN documents ON documents.id = words.rowid
                WHERE words MATCH ? AND {condition} ORDER BY bm25(words), object LIMIT ?""",
            (" OR ".join(f'"{word}"' for word in words), *values, max(limit, _CANDIDATES)),
        ).fetchall()
        total = db.execute("SELECT count(*) FROM documents").fetchone()[0] + _PRIOR_DOCUMENTS

        @cache
        def rarity(stem: str) -> float:
            (holding,) = db.execute("SELECT doc FROM word_counts WHERE term = ?", (stem,)).fetchone() or (1,)
            return math.log(1 + (total - holding + 0.5) / (holding + 0.5))

        scores = _cosines(db, text, [candidate for _, candidate in candidates], rarity)
        return sorted(zip((name for name, _ in candidates), scores, strict=True), key=lambda hit: -hit[1])[:limit]

    def likeness(self, db: sqlite3.Connection, text: str, phrases: Sequence[str]) -> float:
        """How like `text` the nearest phrase is, by their words."""
        return max(_cosines(db, text, phrases, lambda stem: 1.0))


def _cosines(db: sqlite3.Connection, text: str, others: Sequence[str], rarity: Callable[[str], float]) -> list[float]:
    vectors = []
    for stems in _stems(db, [text, *others]):
        weights = {stem: rarity(stem) * times / (times + _SATURATION) for stem, times in stems.items()}
        length = math.hypot(*weights.values())
        vectors.append({stem: weight / length for stem, weight in weights.items()})
    return [sum(weight * other.get(stem, 0) for stem, weight in vectors[0].items()) for other in vectors[1:]]


def _stems(db: sqlite3.Connection, texts: Sequence[str]) -> list[Counter[str]]:
    """FTS5 shows its stemmer only through a table."""
    db.execute("CREATE VIRTUAL TABLE IF NOT EXISTS temp.stemmed USING fts5 (text, tokenize = 'porter unicode61')")
    db.execute("CREATE VIRTUAL TABLE IF NOT EXISTS temp.stems USING fts5vocab (stemmed, 'instance')")
    db.execute("DELETE FROM stemmed")
    rows = enumerate(" ".join(search_words(text)) for text in texts)
    db.executemany("INSERT INTO stemmed (rowid, text) VALUES (?, ?)", rows)
    counts: list[Counter[str]] = [Counter() for _ in texts]
    for place, stem in db.execute("SELECT doc, term FROM stems"):
        counts[place][stem] += 1
    return counts
