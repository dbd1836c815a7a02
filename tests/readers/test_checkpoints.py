import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from runatlas.model.conversation import unpack
from runatlas.readers import checkpoints
from runatlas.readers.claude_code.records import LINES
from runatlas.readers.discovery import find_sessions, read_session
from runatlas.readers.protocol import ReadOptions
from tests.corpora import CASES_WITH_TRUTH
from tests.running import output_tokens, run
from tests.transcripts import FIRST, family

SAMPLES = Path(__file__).parents[2] / "fixtures/transcripts"


@pytest.fixture(autouse=True)
def every_file_is_large(work, monkeypatch):
    monkeypatch.setattr(checkpoints, "SMALLEST_BYTES", 0)


def ingest():
    run("ingest", "--source", "projects", "--store", "s.db")
    return output_tokens("s.db")["1/main"]


def test_only_the_new_lines_of_a_session_are_decoded(monkeypatch):
    session = family()
    session.write("projects")
    ingest()
    decoded, decode = [], LINES._decode
    monkeypatch.setattr(LINES, "_decode", lambda line: decoded.append(line) or decode(line))
    with Path(f"projects/-work-shop/{FIRST}.jsonl").open("ab") as file:
        session.main.prompt(700).reply(701)
        new = session.files()[f"{FIRST}.jsonl"].splitlines(keepends=True)[-2:]
        file.writelines(new)
    assert ingest() == 500
    assert decoded == new


@pytest.mark.parametrize("grows", [False, True])
def test_a_rewritten_file_is_read_from_its_start(grows):
    session = family()
    session.write("projects")
    ingest()
    session.main.records[-1]["message"]["usage"]["output_tokens"] = 900
    if grows:
        session.main.prompt(700)
    os.utime(session.write("projects") / f"{FIRST}.jsonl", (1, 1))
    assert ingest() == 1200


def reading(session, marks=None):
    trace, conversation = read_session(session, ReadOptions(keeps_words=True, checkpoints=marks))
    return trace, list(unpack(conversation))


def check_growth(source, shares):
    """Cuts fall between lines and within them."""
    shutil.rmtree("grown", ignore_errors=True)
    shutil.copytree(source, "grown", copy_function=shutil.copyfile)
    whole, marks = {path: path.read_bytes() for path in Path("grown").rglob("*.jsonl")}, {}
    for share, within_a_line in [*sorted(shares), (1, False)]:
        for path, data in whole.items():
            cut = int(len(data) * share)
            path.write_bytes(data[: cut if within_a_line or share == 1 else data.rfind(b"\n", 0, cut) + 1])
        for session in find_sessions(Path("grown")):
            assert reading(session, marks) == reading(session)
    assert marks


@settings(max_examples=15)
@given(st.lists(st.tuples(st.floats(0, 1), st.booleans()), min_size=1, max_size=4))
def test_reading_on_gives_the_trace_of_one_reading(shares):
    check_growth(SAMPLES, shares)


def test_the_same_holds_for_real_and_damaged_sessions(shared):
    for source in ("corpus/claude-code", "corpus/recorded", *CASES_WITH_TRUTH):
        check_growth(shared / source, [(0.3, False), (0.5, True), (0.8, False)])


def test_a_damaged_checkpoint_is_passed_over():
    (session,), marks = find_sessions(family().write("projects")), {}
    expected = reading(session, marks)
    damaged = {path: replace(mark, state=mark.state[:-9]) for path, mark in marks.items()}
    assert damaged
    assert reading(session, damaged) == expected
