import pytest

from runatlas.model.conversation import unpack
from runatlas.readers import checkpoints
from runatlas.readers.omp.transcript import TranscriptReader
from tests.readers.omp.builder import (
    build,
    call,
    claim_sessions,
    entry,
    files_in,
    header,
    incoming,
    prompt,
    read_with_words,
    reply,
    write,
)

INLINE_CHILD = {"agent": "scout", "exitCode": 0, "messages": [reply(9, content="Found.")["message"]]}
ENTRIES = [
    header(),
    prompt(1),
    *call(2, "todo", details={"phases": [{"tasks": [{"content": "Test", "status": "pending"}]}]}),
    *call(4, "edit", {"path": "a.py"}, {"diff": "+1|a"}),
    "no record",
    *call(6, "bash", {"command": "git commit"}, output="[main 1a2b3c4] Round down"),
    *call(8, "subagent", details={"results": [INLINE_CHILD]}),
    entry(10, "compaction", tokensBefore=900),
    *call(11, "yield", {"data": "Done."}, {"status": "aborted", "error": "No."}),
    incoming(13, "Docs", "Hi."),
    prompt(1),
    reply(14, content="Hello."),
]


@pytest.fixture
def entries_read(monkeypatch):
    """Gives every file a checkpoint, and lists the entries that are then read from files."""
    monkeypatch.setattr(checkpoints, "SMALLEST_BYTES", 0)
    seen = []
    read = TranscriptReader.read

    def watched(self, entries):
        entries = list(entries)
        seen.extend(entry for entry in entries if entry.id)
        read(self, entries)

    monkeypatch.setattr(TranscriptReader, "read", watched)
    return seen


def test_a_growing_file_is_read_on_and_gives_what_a_whole_reading_does(tmp_path, entries_read):
    kept = {}
    for length, last in enumerate(ENTRIES, 1):
        write(tmp_path, "", *ENTRIES[:length])
        whole = read_with_words(tmp_path)
        entries_read.clear()
        assert read_with_words(tmp_path, kept) == whole
        assert [entry.id for entry in entries_read] == ([last["id"]] if isinstance(last, dict) else [])


@pytest.mark.usefixtures("entries_read")
def test_a_title_that_was_rewritten_in_place_is_seen(tmp_path):
    kept = {}
    write(tmp_path, "", {"type": "title", "title": "Cart"}, header(), prompt(1))
    read_with_words(tmp_path, kept)
    write(tmp_path, "", {"type": "title", "title": "Till"}, header(), prompt(1), reply(2))
    assert read_with_words(tmp_path, kept)[0].title == "Till"


def test_the_corpus_comes_back_whole_from_checkpoints(shared, entries_read):
    sessions = claim_sessions(files_in(shared / "corpus/omp"))
    assert len(sessions) == 9
    for session in sessions:
        kept = {}
        whole = build(session, kept)
        entries_read.clear()
        again = build(session, kept)
        assert entries_read == []
        assert again.trace == whole.trace
        assert list(unpack(again.conversation)) == list(unpack(whole.conversation))
