"""How well the team preset tells a duplicate API from a new one, by each similarity method.

Run: python benchmarks/project_precedents.py
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from runatlas.project.graph import Graph
from runatlas.project.index import open_index
from runatlas.project.method.load import PRESETS, parse_method
from runatlas.project.policy.judge import judge
from runatlas.project.record import Move
from runatlas.project.similarity.lexical import Lexical
from runatlas.project.similarity.measure import Measure, Pool
from runatlas.project.similarity.words import summary


class Line(NamedTuple):
    kind: str
    name: str
    description: str

    def move(self) -> Move:
        why = {"decision_trace": "The next release needs it."}
        return Move("ProposeAPI", f"API:{self.name}", "developer", {"description": self.description}, why)


class Accuracy(NamedTuple):
    proposals: int
    duplicates: int
    flagged_duplicates: int
    flagged_new: int
    cited: int
    top_three: int

    @property
    def right(self) -> int:
        return self.flagged_duplicates + self.proposals - self.duplicates - self.flagged_new


def read_halves() -> dict[str, list[Line]]:
    halves: dict[str, list[Line]] = {}
    for text in Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines():
        if text.startswith("["):
            lines = halves[text.strip("[]")] = []
        elif text and not text.startswith("#"):
            lines.append(Line(*text.split(" | ")))
    return halves


@contextmanager
def inventory(lines: list[Line]) -> Iterator[Graph]:
    method = parse_method({file.name: file.read_bytes() for file in (PRESETS / "team").iterdir()})
    with open_index(method.names) as index:
        graph = Graph(index, method, at_ms=1)
        for line in lines:
            if line.kind == "api":
                index.add([judge(line.move(), graph, None).record])
        yield graph


def best_threshold(lines: list[Line], measure: Measure) -> float:
    """The middle of the thresholds that get the most verdicts right."""
    with inventory(lines) as graph:
        scored = []
        for line in lines:
            if line.kind != "api":
                text = summary(line.name, {"description": line.description}, "", reasoned=False)
                nearest = measure.nearest(graph.index.db, text, Pool(graph.known_ms), 1)
                scored.append((nearest[0][1] if nearest else 0, line.kind != "new"))
    right = {step / 100: sum((raw >= step / 100) == same for raw, same in scored) for step in range(1, 100)}
    best = [threshold for threshold, count in right.items() if count == max(right.values())]
    return best[len(best) // 2]


def accuracy(lines: list[Line], measure: Measure) -> Accuracy:
    """Each proposal goes through the real gate, against the inventory alone."""
    with inventory(lines) as graph:
        records = [(line, judge(line.move(), graph, measure).record) for line in lines if line.kind != "api"]
    duplicates = [(f"API:{line.kind}", record) for line, record in records if line.kind != "new"]
    return Accuracy(
        proposals=len(records),
        duplicates=len(duplicates),
        flagged_duplicates=sum(bool(record.flags) for _, record in duplicates),
        flagged_new=sum(bool(record.flags) for line, record in records if line.kind == "new"),
        cited=sum(flag.match.object == match for match, record in duplicates for flag in record.flags),
        top_three=sum(any(p.object == match and p.score for p in record.precedents) for match, record in duplicates),
    )


def main() -> None:
    from runatlas.project.similarity.semantic import Semantic

    halves = read_halves()
    for measure in (Lexical(), Semantic()):
        best = best_threshold(halves["tuning"], measure)
        print(f"{measure.name}: best raw threshold on the tuning half {best:.2f}, shipped {measure.threshold:.2f}")
        for half, lines in halves.items():
            found = accuracy(lines, measure)
            print(
                f"  {half:8}  verdicts {found.right}/{found.proposals} ({found.right / found.proposals:.0%})"
                f"  top three {found.top_three}/{found.duplicates} ({found.top_three / found.duplicates:.0%})"
                f"  duplicates flagged {found.flagged_duplicates} (true match cited {found.cited})"
                f"  new flagged {found.flagged_new}"
            )


if __name__ == "__main__":
    main()
