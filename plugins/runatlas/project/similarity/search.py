"""Precedent search with whichever method is at hand."""

import os
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path

from runatlas.errors import RunatlasError
from runatlas.project.graph import Graph
from runatlas.project.record import Precedent, type_of
from runatlas.project.similarity.lexical import Lexical
from runatlas.project.similarity.measure import Measure, Pool, scaled

PRECEDENTS = 3
_EXTRA = ("onnxruntime", "tokenizers", "huggingface_hub", "numpy")


def choose_measure(warn: Callable[[str], None]) -> Measure:
    """The model where the extra is installed, unless `RUNATLAS_SIMILARITY` says `lexical`, `semantic` or a folder."""
    wanted = os.environ.get("RUNATLAS_SIMILARITY", "").strip()
    installed = all(map(find_spec, _EXTRA))
    if wanted.lower() == "lexical" or not (wanted or installed):
        return Lexical()
    folder = Path(wanted).expanduser() if wanted.lower() not in ("", "semantic") else None
    if folder and not folder.is_dir():
        raise RunatlasError(f'RUNATLAS_SIMILARITY is "{wanted}"; use lexical, semantic or the folder of the model.')
    if not installed:
        raise RunatlasError("RUNATLAS_SIMILARITY asks for the model; install runatlas with the extra [semantic].")
    from runatlas.project.similarity.semantic import Semantic

    try:
        return Semantic(folder)
    except RunatlasError as error:
        if wanted:
            raise
        warn(f"{str(error).rstrip('.')}. Comparing by words instead; RUNATLAS_SIMILARITY=lexical skips the attempt.")
        return Lexical()


class Search:
    """Looks for precedents in one view of the graph, leaving out the object named in `besides`."""

    def __init__(self, graph: Graph, measure: Measure, besides: str = "") -> None:
        self._graph, self._measure, self._besides = graph, measure, besides
        self._capabilities: dict[str, list[Precedent]] = {}

    def nearest(self, text: str, limit: int, live_type: str | None = None) -> list[Precedent]:
        """The objects nearest to a text, with scores scaled to the measure's threshold."""
        measure = self._measure
        hits = measure.nearest(self._graph.index.db, text, self._pool(live_type), limit)
        return [Precedent(name, scaled(raw, measure.threshold), measure.name) for name, raw in hits]

    def nearest_capabilities(self, text: str) -> list[Precedent]:
        """The capabilities nearest to a text. The answer is remembered."""
        if text not in self._capabilities:
            self._capabilities[text] = self.nearest(text, PRECEDENTS, self._graph.method.names.capability)
        return self._capabilities[text]

    def likeness(self, text: str, phrases: Sequence[str]) -> float:
        """How like `text` the nearest phrase is, scaled to the measure's threshold."""
        return scaled(self._measure.likeness(self._graph.index.db, text, phrases), self._measure.threshold)

    def precedents(self, text: str) -> tuple[Precedent, ...]:
        """Always three, if there are three: a low score is often still the true match. A capability's kind go first."""
        is_capability = type_of(self._besides) == self._graph.method.names.capability
        found = {hit.object: hit for hit in self.nearest_capabilities(text)} if is_capability else {}
        if len(found) < PRECEDENTS:
            found |= {hit.object: hit for hit in self.nearest(text, PRECEDENTS) if hit.object not in found}
        if len(found) < PRECEDENTS:
            condition, values = self._pool(None).sql()
            query = f"SELECT object FROM documents WHERE {condition} ORDER BY since_ms DESC, object LIMIT {PRECEDENTS}"
            for (name,) in self._graph.index.db.execute(query, values):
                found.setdefault(name, Precedent(name, 0.0, self._measure.name))
        return tuple(sorted(list(found.values())[:PRECEDENTS], key=lambda hit: -hit.score))

    def _pool(self, live_type: str | None) -> Pool:
        return Pool(self._graph.known_ms, self._besides, live_type)
