"""One fact has one value: on the site, in `show`, `list` and `inspect`, and in the CSV."""

import csv
import html
import json
import re
import shutil
from collections import defaultdict
from pathlib import Path

import pytest

from runatlas.analysis.wording import dollars, duration
from runatlas.readers.discovery import find_sessions
from tests.corpora import CORPORA
from tests.pages.sessions import team
from tests.running import run
from tests.transcripts import Session, tokens, workflow

pytestmark = pytest.mark.usefixtures("work")

FORKS = ("cases/forked-session", "cases/replayed-history", "cases/reused-message-id")


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())


def headline(page):
    """What a page says in its figures, findings and timeline, and of its chain."""
    # A session's page draws no timeline for one agent.
    if page.count('<a class="ra-row ') == 1:
        page = page.replace('<a class="ra-row ', "<a ")
    blocks = (
        r'<dl class="ra-figures">.*?</dl>',
        r'<ul class="ra-findings".*?</ul>',
        r'<a class="ra-row .*?</a>',
        r'<div class="ra-comparison">.*?</div>',
        r'<h2 id="time">.*?</table>',
    )
    return [words(found) for block in blocks for found in re.findall(block, page, re.DOTALL)]


def inspect(path):
    figures = json.loads(run("inspect", path, "-o", "inspected.html", "--json", "-").stdout)
    return figures, Path("inspected.html").read_text("utf-8")


def write_unmarked_fork():
    """Nothing in the fork's own file says that its first turn is a copy."""
    origin = Session("aaaaaaaa-2222-4222-8222-222222222222")
    origin.main.prompt(0).reply(1, usage=tokens(90_000)).prompt(60).reply(61, usage=tokens(1_000))
    file = origin.write("projects") / f"{origin.id}.jsonl"
    fork_id = origin.id.replace("a", "b")
    file.with_stem(fork_id).write_text(file.read_text().replace(origin.id, fork_id))
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:-2]))


def path_of(session):
    """Its main transcript. Without one, its folder, or a folder with just its agents' files."""
    first = Path(session.files[0].path)
    if not first.name.startswith(("agent-", "journal", "wf_")):
        return first
    for folder in first.parents:
        if folder.name == session.session_id:
            return folder
    Path(session.session_id).mkdir()
    for file in session.files:
        shutil.copy(file.path, session.session_id)
    return session.session_id


@pytest.mark.parametrize("corpus", ["made up", *CORPORA, *FORKS])
def test_every_session_and_run_has_the_same_figures_everywhere(corpus, request, work):
    if corpus == "made up":
        workflow().write("projects")
        team().write("projects")
        write_unmarked_fork()
        warmed = Session("cccccccc-2222-4222-8222-222222222222")
        warmed.agent("a1").prompt(0, "Warmup").reply(1, usage=tokens(5_000))
        warmed.write("projects")
        source = work / "projects"
    else:
        source = request.getfixturevalue("shared") / corpus
    options = ("--source", source, "--store", "atlas.db")
    run("build", *options)
    (cost_csv,) = work.rglob("cost.csv")
    pages = cost_csv.parents[1] / "sessions"
    csv_usd = defaultdict(float)
    for line in csv.DictReader(cost_csv.read_text("utf-8").splitlines()):
        csv_usd[line["session_id"]] += float(line["cost_usd"] or 0)
    places = defaultdict(list)
    for session in find_sessions(source):
        places[session.session_id].append(session)
    rows = json.loads(run("list", "--json", *options).stdout)
    assert rows
    unlisted_usd = sum(usd for session_id, usd in csv_usd.items() if session_id not in {row["id"] for row in rows})
    for page in (cost_csv.with_name("index.html"), pages.with_name("index.html")):
        note = re.search(r"includes warm-ups without a session \((.*?)\)", page.read_text("utf-8"))
        assert bool(note) == bool(unlisted_usd)
        assert not note or note[1].endswith(dollars(unlisted_usd))

    different = []
    for row in rows:
        shown = json.loads(run("show", row["id"], "--json", *options).stdout)
        page = headline((pages / row["id"] / "index.html").read_text("utf-8"))
        assert (shown | {"agents": len(shown["agents"])}).items() >= row.items()
        assert csv_usd[row["id"]] == pytest.approx(row["cost_usd"] or 0, abs=1e-4)
        assert row["cost"] in page[0]
        assert f"Elapsed {duration(row['elapsed_ms'])}" in page[0]

        (session,) = places[row["id"]]
        if session.files[0].path.endswith(".db"):
            continue  # It holds other sessions too, so no path names just this one.
        figures, inspected = inspect(path_of(session))
        worked = [section["agent_id"] for section in shown["critical_path"] if section["kind"] == "work"]
        expected = (page, list(dict.fromkeys(worked)), row["never_reported_back"])
        if (headline(inspected), figures["meta"]["critical_path"], figures["meta"]["no_result"]) != expected:
            different.append((row["id"], set(page) ^ set(headline(inspected))))

        for folder in {Path(file.path).parent for file in session.files if "/workflows/wf_" in file.path}:
            if folder.name.startswith("wf_"):
                run_page = (pages / row["id"] / "runs" / folder.name / "index.html").read_text("utf-8")
                assert headline(inspect(folder)[1]) == headline(run_page)
    assert different == []
