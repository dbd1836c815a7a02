"""How much longer `project invoke` and `project why` take with 10,000 records than with 100.

Run: python benchmarks/project_scale.py
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import count, islice
from pathlib import Path

from project_precedents import read_halves

from runatlas.project import answers
from runatlas.project.onboarding import Answers, set_up
from runatlas.project.project import Project
from runatlas.project.record import Move

SIZES = (100, 10_000)
ROUNDS = 9
QUERY = "Let a patient cancel an order and send the money back"
_NUMBERS = count()


def moves() -> Iterator[Move]:
    """Half are APIs or decisions, which every search must weigh; the rest are tasks and links."""
    chance = random.Random(1)
    words = [word for lines in read_halves().values() for line in lines for word in line.description.split()]

    def sentence() -> str:
        return " ".join(chance.choices(words, k=12))

    for number in count():
        api, task = f"API:api_{number}", f"Task:task-{number}"
        for action, name, params in (
            ("ProposeAPI", api, {"description": sentence(), "module": f"module_{number % 20}"}),
            ("decide", f"Decision {number}", {}),
            ("CreateTask", task, {}),
            ("link", task, {"type": "depends_on", "to": api}),
        ):
            yield Move(action, name, "manager", params, {"decision_trace": sentence()})


def run(folder: Path, *arguments: str) -> None:
    command = [sys.executable, "-m", "runatlas", "project", *arguments, "--project-dir", str(folder), "--json"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=folder.parent)


def invoke_command(project: Project) -> None:
    proposal = ["ProposeAPI", f"API:new_{next(_NUMBERS)}", "--param", f"description={QUERY}"]
    run(project.folder, "invoke", *proposal, "--role", "developer", "--why", "It is needed.")


def why_command(project: Project) -> None:
    run(project.folder, "why", QUERY)


def invoke_in_server(project: Project) -> None:
    why = {"decision_trace": "It is needed."}
    assert project.submit(Move("ProposeAPI", f"new_{next(_NUMBERS)}", "developer", {"description": QUERY}, why)).record


def why_in_server(project: Project) -> None:
    with project.graph() as graph:
        assert answers.why(QUERY, graph, project.measure)


def seconds(work: Callable[[Project], None], project: Project) -> float:
    start = time.perf_counter()
    work(project)
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
        os.environ["XDG_CACHE_HOME"] = f"{scratch}/cache"
        folders = [Path(scratch, str(size)) for size in SIZES]
        for size, folder in zip(SIZES, folders, strict=True):
            set_up(Project(folder), "team", Answers())
            verdicts = Project(folder).submit_all(lambda graph, size=size: islice(moves(), size), None)
            assert sum(bool(verdict.record) for verdict in verdicts) == size
        for method in ("lexical", "semantic"):
            os.environ |= {"RUNATLAS_SIMILARITY": method, "XDG_CACHE_HOME": f"{scratch}/{method}"}
            projects = [Project(folder, folder.parent / "docs") for folder in folders]
            first = [seconds(why_command, project) for project in projects]
            print(f"{method}: first command, which builds the index: {first[0]:.1f} s and {first[1]:.1f} s")
            for work in (invoke_command, why_command, invoke_in_server, why_in_server):
                # The sizes take turns, so that a busy machine slows both alike.
                rounds = [[seconds(work, project) for project in projects] for _ in range(ROUNDS)]
                small, large = (statistics.median(times) * 1000 for times in zip(*rounds, strict=True))
                print(f"  {work.__name__:17} {small:6.0f} ms {large:6.0f} ms  {large / small:.2f}x")


if __name__ == "__main__":
    main()
