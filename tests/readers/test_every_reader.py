"""What must hold for every reader, tried on its sample. A reader that has no sample fails."""

import gzip
import json
import random
import re

import msgspec
import pytest
import zstandard

import runatlas
from runatlas.analysis.session import SessionReport
from runatlas.errors import RunatlasError
from runatlas.model import LEVELS
from runatlas.model.conversation import unpack
from runatlas.pages.page import Links
from runatlas.pages.session import Surroundings, session_outputs
from runatlas.privacy.gate import gate
from runatlas.readers.builder.session import build_session
from runatlas.readers.discovery import find_sessions
from runatlas.readers.protocol import ReadOptions
from runatlas.readers.registry import HARNESS_TITLES, READERS, reader_named
from runatlas.store.conversations import stored_conversation
from runatlas.store.database import open_store
from tests.readers.rewriting import files_below, rewrite, write_prefix
from tests.readers.samples import SAMPLES, Words
from tests.running import contents, make_site, query, rows, run
from tests.transcripts import SECOND, family

pytestmark = pytest.mark.usefixtures("work")
every_reader = pytest.mark.parametrize("name", [reader.name for reader in READERS])

AT_LABELS = {"label", "path", "subject"}
AT_FULL = AT_LABELS | {"prompt", "reply", "task", "result", "todo", "command"}
AT_LEVEL = {"structure": set(), "labels": AT_LABELS, "full": AT_FULL, "transcript": AT_FULL | {"output", "diff"}}
ODD_VALUES = [None, True, -1, 2**62, 2**70, 1e300, 0.5, "", "main", "../x", "9999-12-31T23:59:59Z", [], [1], {"a": []}]
SEEDS = range(15)


def published(folder):
    """Every name and byte below a folder."""
    files = contents(folder).items()
    return b"\n".join(name.encode() + (gzip.decompress(data) if name.endswith(".gz") else data) for name, data in files)


def read_and_draw(folder):
    """By the readers themselves, without the net that discovery spreads under them."""
    for found in find_sessions(folder):
        draft = reader_named(found.format).read(found, ReadOptions(keeps_words=True))
        trace = build_session(draft, keeps_words=True).trace
        agents = {agent.id for agent in trace.agents}
        assert {end for edge in trace.edges for end in (edge.sender, edge.receiver)} <= agents
        if agents:
            next(session_outputs(SessionReport(gate(trace, "full"), False, {}), Links(), Surroundings()))


def archived(store):
    """The rows that users query, and the words of the one session."""
    ((session_id,),) = query(store, "SELECT id FROM sessions")
    with open_store(store) as db:
        return rows(store), set(unpack(stored_conversation(db, session_id, "transcripts")))


@every_reader
def test_its_sample_is_read_whole(name, work):
    SAMPLES[name].write(work, Words())
    (trace,) = runatlas.read(work)
    assert [found.format for found in find_sessions(work)] == [name]
    assert trace.harness in HARNESS_TITLES
    assert [agent.outcome for agent in trace.agents] == ["done", "done"]
    assert [edge.kind for edge in trace.edges] == ["spawn", "result"]
    assert [change.path for span in trace.spans for change in span.changes] == ["cart.py"]
    assert ([todo.text for todo in trace.todos], trace.notices) == (["Find the fault"], ())


@pytest.mark.parametrize("level", LEVELS)
def test_each_level_holds_just_its_own_words(level, work):
    names = [reader.name for reader in READERS]
    for number, name in enumerate(names):
        marked = {place: f"{text} zq{number}{place}qz" for place, text in Words()._asdict().items()}
        SAMPLES[name].write(work / "logs", Words(**marked))
    options = ("--source", "logs", "--store", "s.db", "--privacy", level)
    run("build", "-d", "out/site", *options)
    run("export", "--all", "-o", "out/traces", *options)
    found = {name: set() for name in names}
    for number, place in re.findall(rb"zq(\d)([a-z]+)qz", published("out")):
        found[names[int(number)]].add(place.decode())
    assert found == dict.fromkeys(names, AT_LEVEL[level])


@pytest.mark.parametrize(
    ("folder", "names"), [("codex/recorded", {"thread_name"}), ("opencode", {"title"}), ("gemini", set())]
)
def test_of_all_the_sentences_in_recorded_sessions_only_titles_are_labels(shared, work, folder, names):
    def mark(value, field):
        return f"{value} zq{field}qz" if isinstance(value, str) and " " in value else value

    for file in files_below(shared / "corpus" / folder):
        write_prefix(file, work / file.relative_to(shared), 1)
    rewrite(work, mark)
    traces = list(runatlas.read(work))
    found = {}
    for level in LEVELS[:3]:
        gated = msgspec.json.encode([gate(trace, level) for trace in traces])
        found[level] = set(re.findall(r"zq(\w+)qz", gated.decode()))
    assert (found["structure"], found["labels"]) == (set(), names)
    assert found["full"] > names


def test_a_clone_with_only_the_trace_files_builds_the_same_pages(work):
    for reader in READERS:
        SAMPLES[reader.name].write(work / "logs", Words())
    make_site(work, "host: bench, scope: all, privacy: transcript")
    run("export", "--all", "--source", "logs", "--store", "s.db")
    run("build", "-d", "here", "--source", "logs", "--store", "s.db")
    run("build", "-d", "there", "--source", "traces", "--store", "ci.db")
    assert len(list(work.glob("there/atlas/sessions/*/trace.json"))) == len(READERS)
    assert contents("here/atlas") == contents("there/atlas")


@every_reader
def test_a_credential_beside_the_sessions_is_not_stored_or_shown(name, home, work):
    SAMPLES[name].write(home, Words())
    for file in SAMPLES[name].beside:
        (home / file).write_text(json.dumps({"type": "api", "id": "zqkeyqz", "title": "zqkeyqz", "key": "zqkeyqz"}))
    options = ("--source", "auto", "--source", home, "--scope", "all", "--store", "out/s.db", "--privacy", "transcript")
    said = run("build", "-d", "out/site", *options).output + run("export", "--all", "-o", "out/traces", *options).output
    # The store compresses what it holds.
    with open_store(work / "out/s.db") as db:
        blobs = db.execute("SELECT trace FROM readings").fetchall()
    unpacked = b"".join(zstandard.decompress(blob) for (blob,) in blobs) + repr(archived(work / "out/s.db")).encode()
    everything = said.encode() + published("out") + unpacked
    assert Words().output.encode() in unpacked
    assert b"zqkeyqz" not in everything


@every_reader
def test_growing_files_end_in_the_rows_and_words_of_one_ingest(name, work):
    whole = work / "whole"
    SAMPLES[name].write(whole, Words())
    for seed in SEEDS[:4]:
        chance = random.Random(seed)
        source, store = work / f"logs{seed}", work / f"grown{seed}.db"
        shares = {file: [*sorted(chance.random() for _ in range(3)), 1] for file in files_below(whole)}
        for step in range(4):
            for file, its_shares in shares.items():
                write_prefix(file, source / file.relative_to(whole), its_shares[step])
            run("ingest", "--source", source, "--store", store)
        run("ingest", "--source", source, "--store", f"once{seed}.db")
        assert archived(store) == archived(work / f"once{seed}.db"), seed


@every_reader
def test_no_value_in_any_field_raises(name, work):
    for seed in SEEDS:
        chance = random.Random(seed)

        def change(value, _, chance=chance):
            return chance.choice(ODD_VALUES) if chance.random() < 0.04 else value

        SAMPLES[name].write(work / str(seed), Words())
        rewrite(work / str(seed), change)
        read_and_draw(work / str(seed))


@every_reader
def test_no_mutation_of_the_bytes_raises(name, work):
    for seed in SEEDS:
        chance = random.Random(seed)
        SAMPLES[name].write(work / str(seed), Words())
        for file in chance.choices(files_below(work / str(seed)), k=6):
            data = file.read_bytes()
            place = chance.randrange(len(data) + 1)
            noise = chance.randbytes(chance.randrange(1, 5))
            # A database whose pages have moved is refused at once, so most changes keep the length.
            file.write_bytes(data[:place] + noise + data[place + chance.choice([len(noise)] * 9 + [40]) :])
        read_and_draw(work / str(seed))


@every_reader
def test_a_subagent_that_calls_itself_main_costs_no_other_session(name, work):
    SAMPLES[name].write(work / "logs/odd", Words())
    (trace,) = runatlas.read("logs")
    child = trace.agents[1].id
    rewrite(work / "logs/odd", lambda value, _: "main" if value == child else value)
    family(SECOND).write(work / "logs/sound")
    run("ingest", "--source", "logs", "--store", "s.db")
    assert query("s.db", f"SELECT count(*) FROM agents WHERE session_id = '{SECOND}'") == [(4,)]


@every_reader
def test_token_counts_that_are_written_as_text_count(name, work):
    def as_text(value, field):
        is_count = type(value) is int and re.search("input|output|cache|read|write", field, re.IGNORECASE)
        return str(value) if is_count else value

    SAMPLES[name].write(work / "plain", Words())
    SAMPLES[name].write(work / "text", Words())
    rewrite(work / "text", as_text)
    (plain,), (text,) = runatlas.read("plain"), runatlas.read("text")
    assert all(usage.input for usage in plain.usage)
    assert (text.usage, text.notices) == (plain.usage, ())


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini", "omp"])
@pytest.mark.parametrize("indent", [None, 2])
def test_a_transcript_that_was_saved_as_an_array_is_named_with_the_cause(name, indent, work):
    SAMPLES[name].write(work, Words())
    file = min(work.rglob("*.jsonl"))
    file.write_text(json.dumps([json.loads(line) for line in file.read_text().splitlines()], indent=indent))
    with pytest.raises(RunatlasError, match=re.escape(f"{file}: this file is one JSON array")):
        runatlas.read(file)
