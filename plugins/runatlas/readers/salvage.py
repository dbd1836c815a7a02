"""Gets what is whole out of a damaged line of JSON."""

import json
import re
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from runatlas.model import Damage

T = TypeVar("T")

_MAX_ODD_FIELDS = 40
_MAX_MISSES = 200

_RECORD_START = re.compile(r'\{\s*"')
_PATH_STEP = re.compile(r"\.([\w$]+)|\[(\d+)\]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def _number(text: str) -> int | float:
    """Some programs save every number with a point."""
    number = float(text)
    return int(number) if number.is_integer() else number


_PLAIN = json.JSONDecoder(strict=False, parse_constant=lambda _: None, parse_float=_number)


def whole_objects(line: bytes) -> tuple[list[dict[str, Any]], Damage | None]:
    """The JSON objects on a line, and what is wrong with the rest of it."""
    found, damage = _objects_in(line.decode(errors="replace").strip("\ufeff \t\r\n"))
    if damage == "not_a_record" and line.startswith(b"{") and not line.endswith(b"\n"):
        return found, "cut_off"
    return found, damage


def without_odd_fields(value: dict[str, Any], decode: Callable[[str], T]) -> tuple[T, int]:
    """Decodes an object, dropping each field that has the wrong type. Also returns how many those were."""
    for dropped in range(_MAX_ODD_FIELDS):
        try:
            return decode(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False))), dropped
        except msgspec.ValidationError as error:
            _drop_field(value, str(error).rpartition(" - at `$")[2])
    raise ValueError("too many odd fields")


def _objects_in(text: str) -> tuple[list[dict[str, Any]], Damage | None]:
    found: list[dict[str, Any]] = []
    damage: Damage | None = None
    position = end = misses = 0
    while misses < _MAX_MISSES and (start := _RECORD_START.search(text, position)):
        try:
            value, stop = _PLAIN.raw_decode(text, start.start())
        except RecursionError:
            return found, "too_deep"
        except ValueError as error:
            # A writer that was killed leaves half a record, and the next one starts where it stopped.
            # All before the fault belongs to the broken record, but for the opening that caused it.
            fault = getattr(error, "pos", start.end())
            position = max(start.end(), _resume_point(text, start.end(), fault))
            misses += 1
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
    # An error does not say under which key of a mapping it lies, so the whole mapping goes.
    steps = _PATH_STEP.findall(path.partition("[...]")[0])
    *way, last = [key or int(index) for key, index in steps]
    for step in way:
        value = value[step]
    del value[last]
