import gzip

import msgspec
import pytest

from runatlas.model.files import SourceFile
from runatlas.readers.jsonl import Cursor, NoticeLog, Reader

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
