"""Real and recorded transcripts with a known truth. They lie beside the checkout, and these tests skip without them."""

import json
import subprocess
import sys

import pytest

import runatlas
from runatlas.analysis.prices import plain_model
from runatlas.analysis.session import SessionReport
from runatlas.privacy.gate import gate
from tests.corpora import CORPORA, WITH_TRUTH, WITHOUT_TRUTH
from tests.running import contents, make_site, query, run

pytestmark = pytest.mark.usefixtures("work")


def sources(shared):
    return [word for folder in CORPORA for word in ("--source", shared / folder)]


@pytest.mark.parametrize("folder", WITH_TRUTH)
def test_the_scorer_finds_no_difference(shared, folder):
    run("ingest", "--source", shared / folder, "--store", "s.db")
    if folder in WITHOUT_TRUTH:
        run("forget", WITHOUT_TRUTH[folder], "--store", "s.db")
    scorer = [sys.executable, shared / "tools/score.py", "s.db", shared / folder / "truth.json"]
    scored = subprocess.run(scorer, capture_output=True, text=True)
    assert scored.stdout.startswith("0 differences"), scored.stdout


@pytest.mark.parametrize(
    ("folder", "totals"),
    [
        ("claude-code-log", (59_926, 170_531, 24_553_291, 1_871_650)),
        ("claude-code-viewer", (1_040, 56_515, 4_075_332, 198_421)),
        ("irrlicht", (40_790, 24_699, 3_180_038, 685_779)),
        ("niumaterm", (2, 4, 0, 15_571)),
        ("spotter", (2_058, 104_114, 43_535_760, 1_314_421)),
        ("weave-claude-code", (20_713, 1_512, 715_265, 201_513)),
    ],
)
def test_real_sessions_have_the_totals_that_other_readers_agree_on(shared, folder, totals):
    run("ingest", "--source", shared / "corpus/claude-code" / folder, "--store", "s.db")
    writes = "cache_write_5m_tokens + cache_write_1h_tokens"
    sums = f"sum(input_tokens), sum(output_tokens), sum(cache_read_tokens), sum({writes})"
    assert query("s.db", f"SELECT {sums} FROM token_usage") == [totals]


def test_our_prices_agree_with_the_programs_own(shared):
    compared = 0
    for trace in runatlas.read(shared / "corpus/recorded"):
        costs = SessionReport(gate(trace, "structure"), False, {}).costs
        assert not (trace.reported and costs.total.unpriced_tokens)
        for reported in () if trace.forked_from else trace.reported:
            spend = costs.by_model[plain_model(reported.model)]
            assert spend.usd == pytest.approx(reported.cost_usd, rel=0.01), (trace.id, reported.model)
            compared += not spend.harness_usd
    assert compared >= 5


def test_the_run_with_missing_results_has_its_known_figures(shared):
    case = shared / "cases/missing-results"
    ((run_id, truth),) = json.loads((case / "truth.json").read_text())["runs"].items()
    found = json.loads(run("inspect", next(case.rglob(run_id)), "--json", "-").stdout)
    layers = [sum(node["layer"] == number for node in found["nodes"]) for number in (1, 2, 3)]
    assert {key: (found["meta"] | {"layers": layers})[key] for key in truth} == truth


def test_the_whole_corpus_at_full_passes_the_audit_and_holds_no_home_folder(shared, work):
    run("build", *sources(shared), "--privacy", "full", "--store", "s.db")
    run("audit", "site")
    everything = b"".join(path.read_bytes() for path in (work / "site/atlas").rglob("*.*") if path.is_file())
    assert [home for home in (b"/Users/dev", b"/home/dev", b"-Users-dev", b"Users\\\\dev") if home in everything] == []
    with_pages = query("s.db", "SELECT DISTINCT session_id FROM agents WHERE kind != 'system'")
    assert {path.parent.name for path in work.glob("site/atlas/sessions/*/index.html")} == {
        id_ for (id_,) in with_pages
    }


def test_every_session_is_the_same_after_an_export_and_a_second_export_changes_nothing(shared, work):
    # Without a host, these would be copies from elsewhere, whose trace files do not name the machine that read them.
    make_site(work, "host: bench, scope: all")
    exporting = ("export", "--all", *sources(shared), "--store", "s.db")
    run(*exporting)
    assert "updated" not in run(*exporting).stdout
    run("build", "-d", "here", *sources(shared), "--store", "s.db")
    run("build", "-d", "both", *sources(shared), "--source", "traces", "--store", "s.db")
    run("build", "-d", "there", "--source", "traces", "--store", "ci.db")
    here, both, there = (contents(work / name / "atlas") for name in ("here", "both", "there"))
    assert here.keys() == both.keys() == there.keys()
    assert [name for name in here if not here[name] == both[name] == there[name]] == []
