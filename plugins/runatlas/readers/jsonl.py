"""Streams the records of a JSON Lines file. Every whole record counts, whatever lies around it."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any, Generic, TypeVar

import msgspec

from runatlas.model import Damage, Notice
from runatlas.model.files import SourceFile
from runatlas.model.values import one_line

MAX_LINE_BYTES = 64 * 2**20
_MAX_ODD_FIELDS = 40
_MAX_SALVAGE_MISSES = 200

T = TypeVar("T")

_RECORD_START = re.compile(r'\{\s*"')
_PATH_STEP = re.compile(r"\.(\w+)|\[(\d+)\]")
_SURROGATE = re.compile("[\ud800-\udfff]")
# Some programs save every number with a point.
_PLAIN = json.JSONDecoder(
    strict=False,
    parse_constant=lambda _: None,
    parse_float=lambda text: int(number) if (number := float(text)).is_integer() else number,
)


class Cursor(msgspec.Struct):
    """Where in a file reading starts. After it, where it can go on; an offset of 0 if it cannot."""

    offset: int = 0
    line: int = 0


class NoticeLog:
    """Gathers damage as one notice for each file and kind."""

    def __init__(self) -> None:
        self._seen: dict[tuple[str, Damage], tuple[int | None, int]] = {}

    def add(self, damage: Damage, file: SourceFile, line: int | None = None) -> None:
        key = (one_line(file.name or file.basename) or "", damage)
        first_line, count = self._seen.get(key, (line, 0))
        self._seen[key] = (first_line, count + 1)

    def absorb(self, other: "NoticeLog") -> None:
        for key, (line, count) in other._seen.items():
            first_line, before = self._seen.get(key, (line, 0))
            self._seen[key] = (first_line, before + count)

    def notices(self) -> tuple[Notice, ...]:
        return tuple(Notice(damage, file, *where) for (file, damage), where in sorted(self._seen.items()))


class Reader(Generic[T]):
    """Decodes records as a Struct whose fields all have defaults: fast first, then tolerantly if that fails."""

    def __init__(self, record_type: type[T], matters: Callable[[T], bool] = lambda _: True) -> None:
        """An odd field is worth a notice only in a record that `matters`: unknown kinds may hold anything."""
        self._decode = msgspec.json.Decoder(record_type).decode
        self._matters = matters

    def records(self, file: SourceFile, log: NoticeLog, cursor: Cursor | None = None) -> Iterator[T]:
        decode, cursor = self._decode, cursor or Cursor()
        offset, number, line = cursor.offset, cursor.line, b"\n"
        cursor.offset = 0
        try:
            with _open(file.path) as stream:
                if offset:
                    stream.seek(offset)
                for line in iter(partial(stream.readline, MAX_LINE_BYTES + 1), b""):
                    number += 1
                    if len(line) > MAX_LINE_BYTES and not line.endswith(b"\n"):
                        line = b""
                        _skip_rest_of_line(stream)
                        log.add("too_long", file, number)
                        continue
                    try:
                        record = decode(line)
                    except (ValueError, RecursionError):
                        yield from self._salvage(line, file, number, log)
                    else:
                        yield record
                if line.endswith(b"\n") and isinstance(getattr(stream, "raw", None), io.FileIO):
                    cursor.offset, cursor.line = stream.tell(), number
        except (OSError, EOFError, zlib.error):
            log.add("unreadable", file, number + 1 if number else None)

    def document(self, file: SourceFile, log: NoticeLog) -> T | None:
        """A file that is one JSON object, such as a sidecar."""
        if file.size > MAX_LINE_BYTES:
            log.add("too_long", file)
            return None
        try:
            with _open(file.path) as stream:
                data = stream.read()
        except OSError:
            log.add("unreadable", file)
            return None
        try:
            return self._decode(data)
        except (ValueError, RecursionError):
            return next(self._salvage(data, file, 1, log), None)

    def fragment(self, raw: msgspec.Raw) -> T | None:
        """An object whose decoding was put off, since most records' is never needed."""
        try:
            return self._decode(raw)
        except (ValueError, RecursionError):
            return next(self._salvage(bytes(raw), SourceFile("", 0, 0), 0, NoticeLog()), None)

    def _salvage(self, line: bytes, file: SourceFile, number: int, log: NoticeLog) -> Iterator[T]:
        values, damage = _whole_objects(line.decode(errors="replace").strip("\ufeff \t\r\n"))
        if damage:
            log.add("cut_off" if damage == "not_a_record" and _is_cut_off(line) else damage, file, number)
        for value in values:
            try:
                record, dropped = self._without_odd_fields(value)
            except (ValueError, LookupError, TypeError, RecursionError) as error:
                log.add("too_deep" if isinstance(error, RecursionError) else "not_a_record", file, number)
                continue
            if dropped and self._matters(record):
                log.add("odd_field", file, number)
            yield record

    def _without_odd_fields(self, value: dict[str, Any]) -> tuple[T, int]:
        for dropped in range(_MAX_ODD_FIELDS):
            try:
                return self._decode(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False))), dropped
            except msgspec.ValidationError as error:
                _drop_field(value, str(error).rpartition(" - at `$")[2])
        raise ValueError("too many odd fields")


def _open(path: str) -> IO[bytes] | gzip.GzipFile:
    if path.endswith(".gz"):
        return gzip.open(path)
    stream = io.BufferedReader(io.FileIO(path), 2**16)
    if stream.peek(2)[:2] not in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) or b"\0" not in stream.peek(4)[2:4]:
        return stream
    # Windows PowerShell saves redirected text as UTF-16.
    return io.BufferedReader(_AsUtf8(io.TextIOWrapper(stream, "utf-16", errors="replace", newline="")))


class _AsUtf8(io.RawIOBase):
    def __init__(self, text: io.TextIOBase) -> None:
        self._text = text

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._text.read(len(buffer) // 4).encode()
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._text.close()
        super().close()


def _skip_rest_of_line(stream: IO[bytes] | gzip.GzipFile) -> None:
    while (chunk := stream.readline(2**20)) and not chunk.endswith(b"\n"):
        pass


def _is_cut_off(line: bytes) -> bool:
    return line.startswith(b"{") and not line.endswith(b"\n")


def _whole_objects(text: str) -> tuple[list[dict[str, Any]], Damage | None]:
    """The JSON objects on a line, and what is wrong with the rest of it."""
    found: list[dict[str, Any]] = []
    damage: Damage | None = None
    position = end = misses = 0
    while misses < _MAX_SALVAGE_MISSES and (start := _RECORD_START.search(text, position)):
        try:
            value, stop = _PLAIN.raw_decode(text, start.start())
        except RecursionError:
            return found, "too_deep"
        except ValueError as error:
            # A writer that was killed leaves half a record, and the next one starts where it stopped.
            # All before the fault belongs to the broken record, but for the opening that caused it.
            fault = getattr(error, "pos", start.end())
            position, misses = max(start.end(), _resume_point(text, start.end(), fault)), misses + 1
            continue
        skipped = text[end : start.start()].strip()
        if skipped:
            damage = "not_a_record"
        # After damage, an object that a comma or bracket follows is a piece of a broken record.
        if not skipped or text[stop : stop + 8].lstrip()[:1] not in (",", "}", "]"):
            found.append(value)
        position = end = stop
    return found, "not_a_record" if text[end:].strip() else damage


def _resume_point(text: str, after: int, fault: int) -> int:
    """Where the next record may start. Cut after a colon or comma, a record swallows the next as a value."""
    if fault < len(text) and text[fault] != "{":
        return fault - 4
    return after if text[:fault].rstrip().endswith("}") else fault


def _drop_field(value: Any, path: str) -> None:
    *way, last = [key or int(index) for key, index in _PATH_STEP.findall(path)]
    for step in way:
        value = value[step]
    del value[last]
