"""Links between sessions: what is evidence of one, and that neither the order of ingest nor a trace file changes it."""

import itertools
import json
import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from tests.running import build_site, make_site, query, run
from tests.transcripts import FIRST, SECOND, START, THIRD, Session

SLUG = "quiet-knitting-gizmo"
PLAN = "# Add a cart"


def session(id_, hour, slug=SLUG):
    made = Session(id_, start=START + timedelta(hours=hour))
    made.main.common["slug"] = slug
    return made


def pointer(named, folder="/home/ann/.claude/projects/-work-shop/"):
    return f"If you need specific details, read the full transcript at: {folder}{named}.jsonl"


def planning(id_, hour, **options):
    return session(id_, hour, **options).main.prompt(0, "Plan a cart.").reply(1).session


def carrying_out(id_, hour, after="", plan=PLAN, **options):
    main = session(id_, hour, **options).main
    return main.prompt(0, f"Implement the following plan:\n\n{plan}\n\n{after}", planContent=plan).reply(1).session


def links(store="atlas.db"):
    sql = "SELECT substr(from_session_id, 1, 1), substr(to_session_id, 1, 1), kind, source FROM session_links"
    return sorted(query(store, sql))


def ingest(*sessions):
    for one in sessions:
        one.write("projects")
    run("ingest", "--source", "projects", "--store", "atlas.db")
    return links()


@pytest.mark.parametrize(
    "folder", ["/home/ann b/.claude/projects/-work-shop/", "C:\\Users\\ann\\.claude\\projects\\p\\"]
)
def test_a_named_transcript_outranks_the_slug(work, folder):
    found = ingest(planning(FIRST, 0), planning(SECOND, 1), carrying_out(THIRD, 2, pointer(FIRST, folder)))
    assert found == [("1", "3", "hand_off", "named_transcript")]


def test_an_absent_named_session_gives_no_edge_and_no_guess(work):
    assert ingest(planning(SECOND, 1), carrying_out(THIRD, 2, pointer(FIRST))) == []
    assert ingest(planning(FIRST, 0)) == [("1", "3", "hand_off", "named_transcript")]


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_the_last_to_begin_with_the_slug_handed_it_on(work, order):
    sessions = [planning(FIRST, 0), carrying_out(SECOND, 1), carrying_out(THIRD, 2)]
    for place in order:
        ingest(sessions[place])
    assert links() == [("1", "2", "hand_off", "same_slug"), ("2", "3", "hand_off", "same_slug")]


def test_a_session_that_grows_keeps_its_links(work):
    first = planning(FIRST, 0)
    ingest(first, carrying_out(SECOND, 1))
    assert ingest(first.main.prompt(9000).reply(9001).session) == [("1", "2", "hand_off", "same_slug")]


def test_a_forgotten_session_is_linked_to_nothing(work):
    ingest(planning(FIRST, 0), carrying_out(SECOND, 1, pointer(FIRST)))
    run("forget", FIRST, "--source", "projects", "--store", "atlas.db")
    assert links() == []


def test_a_plan_after_an_interrupt_opens_the_session(work):
    main = session(SECOND, 1).main.prompt(0, "[Request interrupted by user for tool use]")
    main.prompt(1, f"Implement the following plan:\n{PLAN}", planContent=PLAN).reply(2)
    assert ingest(planning(FIRST, 0), main.session) == [("1", "2", "hand_off", "same_slug")]


def test_an_opening_summary_names_the_session_before(work):
    main = session(SECOND, 1, slug=None).main.prompt(0, f"Summary. {pointer(FIRST)}", isCompactSummary=True).reply(1)
    assert ingest(planning(FIRST, 0), main.session) == [("1", "2", "hand_off", "named_transcript")]


NO_EVIDENCE = {
    "the slug alone": lambda: planning(SECOND, 1),
    "another slug": lambda: carrying_out(SECOND, 1, slug="other"),
    "a plan that began first": lambda: carrying_out(SECOND, -1),
    "a path that a person typed": lambda: session(SECOND, 1).main.prompt(0, pointer(FIRST)).reply(1).session,
    "a path inside the plan": lambda: carrying_out(SECOND, 1, plan=pointer(FIRST), slug="other"),
    "its own transcript": lambda: carrying_out(SECOND, 1, pointer(SECOND), slug="other"),
    "a later plan": lambda: planning(SECOND, 1).main.prompt(5, pointer(FIRST), planContent=PLAN).reply(6).session,
}


@pytest.mark.parametrize("case", NO_EVIDENCE)
def test_what_is_no_evidence(work, case):
    assert ingest(planning(FIRST, 0), NO_EVIDENCE[case]()) == []


def test_a_fork_does_not_inherit_the_hand_off(work):
    origin = carrying_out(SECOND, 1, pointer(FIRST))
    fork = session(THIRD, 2).main.copy(origin.main, sessionId=THIRD).prompt(0).reply(1).session
    assert ingest(planning(FIRST, 0), origin, fork) == [
        ("1", "2", "hand_off", "named_transcript"),
        ("2", "3", "fork", "shared_history"),
    ]


@pytest.mark.parametrize("level", ["structure", "transcript"])
def test_trace_files_carry_the_links_and_no_slug(work, level):
    found = ingest(planning(FIRST, 0), carrying_out(SECOND, 1), carrying_out(THIRD, 2))
    run("export", FIRST, SECOND, THIRD, "--privacy", level, "--source", "projects", "--store", "atlas.db")
    files = sorted(Path("traces").glob("*.json"))
    assert [json.loads(file.read_bytes())["trace"].get("handed_from") for file in files] == [None, FIRST, SECOND]
    assert not any(SLUG in file.read_text() for file in files)
    run("ingest", "--source", "traces", "--store", "clone.db")
    assert links("clone.db") == found

    # Without the middle one, the first did not hand on to the third.
    shutil.copytree("traces", "some", ignore=shutil.ignore_patterns(f"{SECOND}*"))
    run("ingest", "--source", "some", "--store", "some.db")
    assert links("some.db") == []


def test_a_page_says_what_it_continues_and_what_continues_it(work):
    make_site(work, "sources: [projects]")
    for one in (planning(FIRST, 0), carrying_out(SECOND, 1), carrying_out(THIRD, 2, pointer(SECOND))):
        one.write("projects")
    build_site()
    page = Path(f"site/atlas/sessions/{SECOND}/index.html").read_text()
    continues, continued_in = page.partition("<span>Continues ")[2].partition("<ra-copy")[0].split("Continued in")
    assert FIRST in continues and "inferred" in continues
    assert THIRD in continued_in and "observed" in continued_in


def test_the_hand_offs_of_a_real_team(team):
    sql = "SELECT substr(from_session_id, 1, 8), substr(to_session_id, 1, 8), source FROM session_links"
    assert sorted(query(team.store, sql)) == [
        ("13da966e", "bba6327a", "same_slug"),
        ("60b38d1e", "47a78253", "same_slug"),
        ("645ea3df", "60b38d1e", "named_transcript"),
        ("b6b20c21", "e0cf01c8", "named_transcript"),
        ("bba6327a", "e37675fd", "same_slug"),
        ("df93cd9c", "13da966e", "same_slug"),
    ]
