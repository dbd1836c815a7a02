"""What each level holds of a conversation, and what is hidden beside a cut."""

import random
import string

import pytest
from msgspec.structs import replace

from runatlas.model import MAIN, Remark
from runatlas.model.conversation import Words, words_of
from runatlas.privacy.conversation import gate_conversation
from runatlas.privacy.gate import gate
from tests.privacy.made_up_secrets import SECRETS
from tests.running import run
from tests.traces import call, trace_of
from tests.transcripts import family

TRACE = trace_of(call("a"), cwd="/home/jdoe77/shop")
CALL = TRACE.spans[0].id
REMARK = "0123456789ab"
FILLER = "a line of output\n" * 300
KEY_LINES = ["".join(random.Random(n).choices(string.ascii_letters + string.digits, k=64)) for n in range(120)]


def gated_output(text, redact=()):
    once = gate_conversation(TRACE, [words_of(CALL, "output", text)], "transcript", redact)
    assert gate_conversation(TRACE, once.words.values(), "transcript", redact) == once
    return once.text(CALL, "output")


@pytest.mark.parametrize(
    ("level", "parts"),
    [("structure", []), ("labels", []), ("full", ["reason"]), ("transcript", ["diff", "input", "output", "reason"])],
)
def test_each_level_holds_its_own_parts_of_a_call(level, parts):
    words = [Words(CALL, part, "text") for part in ("said", "input", "output", "diff", "reason")]
    assert [part for _, part, _ in gate_conversation(TRACE, words, level).texts()] == parts
    assert [part for _, part, _ in gate_conversation(gate(TRACE, level), words, "transcript").texts()] == parts


@pytest.mark.parametrize(("kind", "at_full"), [("prompt", "Hi"), ("reply", "Hi"), ("output", None), ("reminder", None)])
def test_a_remark_that_quotes_a_command_or_a_file_needs_transcript(kind, at_full):
    trace = replace(TRACE, remarks=(Remark(MAIN, REMARK, kind, 0),))
    words = [Words(REMARK, "said", "Hi"), Words(REMARK, "output", "not a remark's")]
    assert gate_conversation(trace, words, "full").text(REMARK) == at_full
    assert list(gate_conversation(trace, words, "transcript").texts()) == [(REMARK, "said", "Hi")]


def test_words_of_a_step_that_is_not_in_the_trace_do_not_pass():
    assert gate_conversation(TRACE, [Words(REMARK, "said", "Copied history.")], "transcript").words == {}


def test_a_text_keeps_its_white_space_and_loses_terminal_codes():
    text = "  \x1b[31mghp_\x1b[0m" + "a1" * 18 + "\x1b[2K\r\n\tjdoe77 \x00\n"
    assert gated_output(text) == "  [redacted:secret]\n\t[redacted:user] \ufffd\n"


def test_a_cut_takes_the_word_on_each_side_and_says_how_much_is_gone():
    text = "a " * 998 + "leftover" + " b" * 600 + " beginning" + " c" * 998
    expected = "a " * 998 + "…\n[1,218 characters not kept]\n…" + " c" * 998
    assert gated_output(text) == expected


def test_a_pattern_of_two_words_is_hidden_though_the_cut_takes_one():
    assert "Acme" not in gated_output("a " * 995 + "Acme Corp " + FILLER, redact=["Acme Corp"])


@pytest.mark.parametrize("kind", SECRETS)
def test_no_piece_of_a_secret_survives_wherever_the_cut_falls(kind):
    text, secret = SECRETS[kind]
    pieces = {secret[start : start + 8] for start in range(max(1, len(secret) - 7))}
    for place in range(1, len(text), 1 + len(text) // 12):
        at_the_start = FILLER[-(2000 - place) :] + text + "\n" + FILLER
        at_the_end = FILLER + text + "\n" + FILLER[: 1999 - place]
        shown = gated_output(at_the_start) + gated_output(at_the_end)
        assert [piece for piece in pieces if piece in shown] == [], place


@pytest.mark.parametrize("margin", ["", "    12\t", "+"])
@pytest.mark.parametrize(("before", "after"), [(0, 0), (3000, 0), (0, 3000), (1000, 1000)])
@pytest.mark.parametrize("has_end", [True, False])
def test_no_line_of_a_key_block_survives_a_cut(margin, before, after, has_end):
    lines = ["-----BEGIN PRIVATE" + " KEY-----", *KEY_LINES] + has_end * ["-----END PRIVATE KEY-----"]
    shown = gated_output(FILLER[:before] + "".join(f"\n{margin}{line}" for line in lines) + "\n" + FILLER[:after])
    assert [line for line in KEY_LINES if line[:8] in shown or line[-8:] in shown] == []


@pytest.mark.parametrize("command", [["build"], ["export", "--all"], ["search", "tidy"]])
def test_labels_never_loads_or_unpacks_a_conversation(work, monkeypatch, command):
    shared = ("--source", family().write(work / "projects"))
    run("ingest", *shared)

    def refuse(*_):
        raise AssertionError("a conversation was opened")

    monkeypatch.setattr("runatlas.store.queries.stored_conversation", refuse)
    monkeypatch.setattr("runatlas.model.conversation._decode_chunks", refuse)
    run(*command, *shared, "--privacy", "labels")
    with pytest.raises(AssertionError, match="a conversation was opened"):
        run(*command, *shared, "--privacy", "full")


def test_a_key_with_markdown_escapes_is_hidden_and_other_escapes_stay():
    assert KEY_LINES[0][:36] not in gated_output(f"Use ghp\\_{KEY_LINES[0][:36]} here")
    assert gated_output("snake\\_case") == "snake\\_case"
