import codecs
import json
import shutil
from contextlib import suppress
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

import runatlas
from runatlas.analysis.session import SessionReport
from runatlas.formats.trace_file import MAX_BYTES, encode_trace, trace_schema
from runatlas.pages.page import Links
from runatlas.pages.session import Surroundings, session_outputs
from runatlas.privacy.gate import gate
from tests.privacy.made_up_secrets import SECRETS
from tests.running import contents, output_tokens, run
from tests.transcripts import FIRST, SECOND, Session, family, workflow

pytestmark = pytest.mark.usefixtures("work")

FILE = Path(f"traces/{FIRST}.json")


def export(session, *options, store="s.db"):
    return run("export", "--all", "--source", session.write("projects"), "--store", store, *options)


def edit(change):
    document = json.loads(FILE.read_bytes())
    change(document)
    FILE.write_text(json.dumps(document))


def test_an_export_says_what_it_wrote_and_is_the_same_from_any_store():
    assert export(family()).stdout == f"wrote {FILE}\nExported 1 session at labels.\n"
    first = FILE.read_bytes()
    FILE.unlink()
    export(family(), store="other.db")
    assert FILE.read_bytes() == first
    jsonschema.validate(json.loads(first), trace_schema())


def test_a_session_that_grew_is_a_small_diff():
    session = family()
    export(session)
    before = set(FILE.read_text().replace(",\n", "\n").splitlines())
    session.main.prompt(700).reply(701)
    assert "updated" in export(session).stdout
    assert len(before - set(FILE.read_text().replace(",\n", "\n").splitlines())) == 1


def test_a_file_loses_no_agent_but_does_lose_text_above_the_level():
    assert "best effort" in export(family(), "--privacy", "full").stderr
    assert "Rework the API." in FILE.read_text()
    shutil.rmtree("projects")
    shorter = Session()
    shorter.main.prompt(0).reply(1)
    assert "its text above labels is gone" in export(shorter, store="other.db").stdout
    (trace,) = runatlas.read(FILE)
    assert {agent.id for agent in trace.agents} == {"main", "a1", "a2", "a3"}
    assert "Rework the API." not in FILE.read_text()


def test_a_fork_and_its_origin_count_the_same_from_trace_files():
    origin, fork = family(), Session(SECOND)
    fork.main.copy(origin.main, sessionId=SECOND).prompt(700).reply(701)
    export(origin)
    export(fork)
    run("ingest", "--source", "traces", "--store", "ci.db")
    assert output_tokens("ci.db") == output_tokens("s.db")
    assert output_tokens("ci.db")["2/main"] == 100


def test_a_file_is_gated_and_scrubbed_again():
    text, secret = SECRETS["anthropic api key"]
    export(family())
    edit(lambda file: file["trace"].update(title=f"Use {text}", level="full"))
    edit(lambda file: file["trace"]["agents"][0].update(prompt="A private prompt"))
    run("build")
    everything = b"".join(contents("site").values())
    assert b"Use [redacted:secret]" in everything
    assert secret.encode() not in everything and b"A private prompt" not in everything


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda file: file.update(version=99), "newer than this runatlas"),
        (lambda file: file.pop("format"), "lacks"),
        (lambda file: file["trace"].update(id="../../up"), "cannot name a folder"),
        (lambda file: file["trace"].update(id=SECOND), f"must be named {SECOND}.json"),
        (lambda file: file["trace"].update(runs=[{"id": "../up"}]), "cannot name a folder"),
        (lambda file: file["trace"]["agents"][1].update(id='"><b>', public_id='"><b>'), "not a public agent id"),
        (lambda file: file["trace"]["agents"].pop(), "not among its agents"),
        (lambda file: file["trace"]["usage"][0].update(output=-5), "out of range"),
        (lambda file: file["trace"]["usage"][0].update(output="many"), "usage[0].output"),
        (lambda file: file["trace"]["edges"].append(file["trace"]["edges"][0]), "two parents"),
    ],
)
def test_a_faulty_file_is_refused_by_name_with_the_cause(change, cause):
    export(family())
    edit(change)
    (line,) = run("build", status=1).output.splitlines()
    assert FILE.name in line and cause in line


def test_a_merge_conflict_and_a_huge_file_are_named_as_such():
    export(family())
    FILE.write_text("<<<<<<< HEAD\n" + FILE.read_text())
    assert "merge conflict" in run("list", status=1).output
    with FILE.open("wb") as file:
        file.truncate(MAX_BYTES + 2**20)
    assert "may hold 100 MiB" in run("list", status=1).output


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: json.dumps(json.loads(text), indent=4, sort_keys=True).encode(),
    ],
)
def test_a_file_saved_by_another_program_reads_the_same(save):
    export(family())
    before = list(runatlas.read("traces"))
    FILE.write_bytes(save(FILE.read_text()))
    assert list(runatlas.read("traces")) == before


def places_in(value):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        yield value, key
        yield from places_in(item)


ODD_VALUES = st.sampled_from([None, 0, -1, -(10**13), 10**13, 0.5, "", "main", "b3", "advisor", "system", [], True])


@given(st.sampled_from([family, workflow]), st.lists(st.tuples(st.integers(0, 10**6), ODD_VALUES), max_size=3))
def test_any_edit_is_refused_or_gives_a_page(make, edits):
    shutil.rmtree("projects", ignore_errors=True)
    (trace,) = runatlas.read(make().write("projects"))
    document = json.loads(encode_trace(gate(trace, "full")))
    for index, value in edits:
        places = list(places_in(document["trace"]))
        holder, key = places[index % len(places)]
        holder[key] = value
    Path(FILE.name).write_text(json.dumps(document))
    with suppress(runatlas.RunatlasError):
        for edited in runatlas.read(FILE.name):
            report = SessionReport(gate(edited, "full"), False, {})
            assert list(session_outputs(report, Links("", True, ()), Surroundings(False, ())))
