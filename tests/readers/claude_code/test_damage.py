import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import runatlas
from runatlas.analysis.session import SessionReport
from runatlas.pages.page import Links
from runatlas.pages.session import Surroundings, session_outputs
from runatlas.privacy.gate import gate
from runatlas.readers import discovery, jsonl
from runatlas.readers.builder.session import build_session
from runatlas.readers.claude_code.session import read_session
from runatlas.readers.protocol import ReadOptions
from tests.running import trace_of
from tests.transcripts import FIRST, Session, family, tokens, workflow

MAIN = f"{FIRST}.jsonl"


def read(tmp_path, data):
    (tmp_path / MAIN).write_bytes(data)
    (trace,) = runatlas.read(tmp_path)
    return [usage.output for usage in trace.usage], [(n.damage, n.file, n.line) for n in trace.notices]


def lines():
    session = Session()
    session.main.prompt(0).reply(1, usage=tokens(1)).reply(2, usage=tokens(2)).reply(3, usage=tokens(3))
    return session.files()[MAIN].splitlines(keepends=True)


@pytest.mark.parametrize(
    "save",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\n\n  \n"),
        lambda data: data.decode().encode("utf-16"),
        lambda data: data.rstrip(),
        lambda data: "\n".join(
            json.dumps(json.loads(x), sort_keys=True, separators=(" , ", " : ")) for x in data.splitlines()
        ).encode(),
    ],
    ids=["bom", "crlf", "blank lines", "utf-16", "no last newline", "spacing and key order"],
)
def test_a_file_saved_again_gives_the_same_trace(tmp_path, save):
    before = trace_of(family(), tmp_path)
    for path in tmp_path.rglob("*.json*"):
        path.write_bytes(save(path.read_bytes()))
    assert list(runatlas.read(tmp_path)) == [before]


def test_a_whole_record_counts_wherever_the_one_before_it_was_cut(tmp_path):
    prompt, one, two, three = lines()
    for cut in range(1, len(one) - 2):
        assert read(tmp_path, prompt + one[:cut] + two + three) == ([2, 3], [("not_a_record", MAIN, 2)]), one[:cut]


def test_two_records_on_a_line_and_a_record_after_nuls_count(tmp_path):
    prompt, one, two, three = lines()
    assert read(tmp_path, prompt + one.rstrip() + two + b"\0" * 99 + three) == ([1, 2, 3], [("not_a_record", MAIN, 3)])


def test_a_half_written_last_line_is_a_notice(tmp_path):
    assert read(tmp_path, b"".join(lines())[:-20]) == ([1, 2], [("cut_off", MAIN, 4)])


def test_a_field_of_another_type_costs_that_field(tmp_path):
    prompt, one, two, _ = lines()
    odd = one.replace(b'"gitBranch": "main"', b'"gitBranch": [1]').replace(
        b'"input_tokens": 10', b'"input_tokens": "x"'
    )
    assert read(tmp_path, prompt + odd + two) == ([1, 2], [("odd_field", MAIN, 2)])


def test_an_unknown_kind_of_record_is_ignored_without_a_word(tmp_path):
    unknown = b'{"type": "hologram", "message": 5, "data": [], "usage": {"output_tokens": 9}}\n'
    assert read(tmp_path, unknown + b"".join(lines())) == ([1, 2, 3], [])


def test_lines_that_are_too_long_or_too_deep_are_skipped(tmp_path, monkeypatch):
    monkeypatch.setattr(jsonl, "MAX_LINE_BYTES", 2_500_000)
    prompt, one, two, _ = lines()
    deep, long = b'{"a":' + b"[" * 10**6 + b"]" * 10**6 + b"}\n", b'{"a":"' + b"x" * 3_000_000 + b'"}\n'
    assert read(tmp_path, prompt + deep + one + long + two) == ([1, 2], [("too_deep", MAIN, 2), ("too_long", MAIN, 4)])


def test_text_that_no_database_would_take_is_mended(tmp_path):
    (tmp_path / MAIN).write_bytes(
        b'{"type":"ai-title","aiTitle":"a\\ud83d b\\u0000 c\xff d\\u001b"}\n' + b"".join(lines())
    )
    assert next(runatlas.read(tmp_path)).title == "a� b� c� d�"


def read_and_draw(files):
    with tempfile.TemporaryDirectory() as folder:
        for name, data in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(data)
        # The reader itself, without the net that discovery spreads under it.
        (found,) = discovery.find_sessions(Path(folder))
        trace = build_session(read_session(found, ReadOptions(keeps_words=True)), keeps_words=True).trace
    report = SessionReport(gate(trace, "full"), False, {})
    assert next(session_outputs(report, Links(), Surroundings())).path == f"sessions/{FIRST}/"


FILES = workflow().files() | family().files()
FILES[MAIN] += workflow().files()[MAIN]
ODD_VALUES = st.sampled_from(
    [None, True, -1, 2**70, 1e300, 0.5, "", "main", "a1", "../x", "9999-12-31T23:59:59Z", [], [1], {}, {"a": []}]
)


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(st.sampled_from(sorted(FILES)), st.integers(0, 9999), st.integers(0, 40), st.binary(max_size=4)),
        max_size=8,
    )
)
def test_no_mutation_of_the_bytes_raises(mutations):
    files = dict(FILES)
    for name, place, length, replacement in mutations:
        place %= len(files[name]) + 1
        files[name] = files[name][:place] + replacement + files[name][place + length :]
    read_and_draw(files)


def places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from places(inner)


@settings(max_examples=200)
@given(st.lists(st.tuples(st.integers(0, 99999), ODD_VALUES), min_size=5, max_size=40))
def test_no_value_in_any_field_raises(changes):
    records = {name: [json.loads(line) for line in data.splitlines()] for name, data in FILES.items()}
    fields = [place for file in records.values() for record in file for place in places(record)]
    for number, value in changes:
        holder, key = fields[number % len(fields)]
        holder[key] = value
    read_and_draw({name: "\n".join(map(json.dumps, file)).encode() for name, file in records.items()})


def test_a_count_saved_with_a_point_counts_and_colour_codes_are_left_out(tmp_path):
    session = Session(title="\x1b[1;32mGreen\x1b[0m tests")
    session.main.prompt(0).reply(1, usage=tokens(250.0))
    (trace,) = runatlas.read(session.write(tmp_path))
    assert (trace.title, trace.usage[0].output, trace.notices) == ("Green tests", 250, ())
