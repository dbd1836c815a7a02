import gzip

import msgspec
import pytest

from runatlas.model.files import SourceFile
from runatlas.readers import jsonl
from runatlas.readers.jsonl import Cursor, NoticeLog, Reader
from tests.running import run

TWO_LINES = '{"n": 1, "text": "é\u2028😀"}\n{"n": 2}\n'


class Line(msgspec.Struct):
    n: int = 0
    text: str = ""


def read(path, data, cursor=None):
    path.write_bytes(data)
    log = NoticeLog()
    lines = list(Reader(Line).records(SourceFile(str(path), len(data), 0), log, cursor))
    return lines, [(notice.damage, notice.line) for notice in log.notices()]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_names_the_encoding(tmp_path, encoding, newline):
    data = ("\ufeff" + TWO_LINES.replace("\n", newline)).encode(encoding)
    assert read(tmp_path / "a.jsonl", data) == ([Line(1, "é\u2028😀"), Line(2)], [])


def test_junk_that_looks_like_a_byte_order_mark_costs_only_its_line(tmp_path):
    assert read(tmp_path / "a.jsonl", b'\xff\xfejunk\n{"n": 2}\n') == ([Line(2)], [("not_a_record", 1)])


def test_reading_goes_on_from_the_cursor(tmp_path):
    cursor = Cursor()
    read(tmp_path / "a.jsonl", b'{"n": 1}\n', cursor)
    assert cursor == Cursor(offset=9, line=1)
    assert read(tmp_path / "a.jsonl", b'{"n": 1}\n{"n": 2}\n?\n', cursor) == ([Line(2)], [("not_a_record", 3)])


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.jsonl", TWO_LINES.encode("utf-16")),
        ("a.jsonl.gz", gzip.compress(TWO_LINES.encode(), mtime=0)),
        ("a.jsonl", TWO_LINES.encode().rstrip()),
    ],
    ids=["recoded", "packed", "unfinished"],
)
def test_some_files_cannot_be_read_on(tmp_path, name, data):
    cursor = Cursor()
    lines, _ = read(tmp_path / name, data, cursor)
    assert [line.n for line in lines] == [1, 2]
    assert cursor.offset == 0


@pytest.mark.parametrize(
    ("data", "numbers", "notices"),
    [
        (b'{"n": 1}{"n": 2}\n', [1, 2], []),
        (b'{"n": 1.0}\n', [1], []),
        (b'{"n": 1, "text": "ha{"n": 2}\n', [2], [("not_a_record", 1)]),
        (b'{"n": 1}\n{"n": 2, "te', [1], [("cut_off", 2)]),
        (b'{"n": 1, "text": []}\n', [1], [("odd_field", 1)]),
    ],
)
def test_every_whole_record_counts(tmp_path, data, numbers, notices):
    assert read(tmp_path / "a.jsonl", data) == ([Line(n) for n in numbers], notices)


def test_a_packed_file_that_is_cut_off_keeps_its_whole_records(tmp_path):
    lines, notices = read(tmp_path / "a.jsonl.gz", gzip.compress(TWO_LINES.encode())[:-8])
    assert ([line.n for line in lines], notices) == ([1, 2], [("unreadable", 3)])


def test_a_packed_file_is_read_up_to_its_limit(tmp_path):
    data = gzip.compress(b'{"n": 1}\n' + b" " * 2**25 + b'{"n": 2}\n')
    assert read(tmp_path / "a.jsonl.gz", data) == ([Line(1)], [("unreadable", 2)])


def test_a_packed_file_of_blank_lines_is_given_up_early_and_named(work, monkeypatch):
    (work / "sessions").mkdir()
    path = work / "sessions/2026-09-14T09-00-00-000Z_0123456789abcdef.jsonl.gz"
    path.write_bytes(gzip.compress(b"\n" * 2**22))
    looked_at, look = [], jsonl.whole_objects
    monkeypatch.setattr(jsonl, "whole_objects", lambda line: looked_at.append(line) or look(line))
    said = run("ingest", "--source", "sessions", "--store", "s.db").output
    assert said.count(f"{path}: it unpacks to more lines than it has bytes") == 1
    assert len(looked_at) < 50_000
