"""Reads a YAML or JSON file that a person wrote.

Nothing typed is lost: `007`, `1.10`, `no` and dates stay text. A bare word becomes a number only if `str` gives the
same word back, so an id may always be read with `str`. Keys are always text.
"""

import codecs
import json
import json.scanner
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from runatlas.errors import RunatlasError

MAX_BYTES = 1 << 20
MAX_EXPANDED_CHARACTERS = 4 * MAX_BYTES
MAX_DEPTH = 64

_NUMBER = re.compile(r"-?[0-9]{1,18}(\.[0-9]{1,17})?")
_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
}
_STANDARD_TAG = re.compile(r"!|tag:yaml\.org,2002:(str|int|float|bool|null|seq|map)")
# The UTF-32 marks come first, as one of them starts with a UTF-16 mark.
_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)


@dataclass
class Document:
    path: Path
    value: object = None
    _lines: dict[int, int] = field(default_factory=dict)

    def error(self, cause: str, at: object = None) -> RunatlasError:
        """An error that names the line of `at`, if that is one of the document's mappings."""
        return _error(self.path, self._lines.get(id(at)), cause)


def read_document(path: Path) -> object:
    return open_document(path).value


def open_document(path: Path) -> Document:
    text = _read_text(path)
    document = Document(path)
    document.value = (_parse_json if path.suffix.lower() == ".json" else _parse_yaml)(text, document)
    return document


def _error(path: Path, line: int | None, cause: str) -> RunatlasError:
    return RunatlasError(f"{path}{f', line {line}' if line else ''}: {' '.join(cause.split())}")


def _read_text(path: Path) -> str:
    try:
        if path.exists() and not path.is_file():
            raise _error(path, None, "this is not a file.")
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise _error(path, None, f"cannot be read ({error.strerror}).") from error
    if len(data) > MAX_BYTES:
        raise _error(path, None, "the file is over the limit of 1 MiB.")
    encoding = next((name for marks, name in _MARKS if data.startswith(marks)), "utf-8-sig")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise _error(path, line, "the text is in an unknown encoding; save the file as UTF-8.") from error
    if "\0" in text:
        raise _error(path, None, "the file holds NUL bytes; save it as UTF-8 text.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _bare(word: str) -> object:
    if word in _WORDS:
        return _WORDS[word]
    if match := _NUMBER.fullmatch(word):
        number = float(word) if match[1] else int(word)
        if str(number) == word:
            return number
    return word


def _mapping(pairs: Iterable[tuple[str, object, int]], line: int, document: Document) -> dict[str, object]:
    mapping: dict[str, object] = {}
    for key, value, key_line in pairs:
        if key in mapping:
            raise _error(document.path, key_line, f'the key "{key[:60]}" is given twice; remove one.')
        mapping[key] = value
    document._lines[id(mapping)] = line
    return mapping


def _parse_json(text: str, document: Document) -> object:
    # The decoder tells no positions, so its pure-Python scanner is run with a hook that sees where objects start.
    decoder: Any = json.JSONDecoder(parse_int=_bare, parse_float=_bare, parse_constant=str, object_pairs_hook=list)
    parse_pairs = decoder.parse_object
    line, counted_to = 1, 0

    def parse_object(start: tuple[str, int], *rest: object) -> tuple[object, int]:
        nonlocal line, counted_to
        own_line = line = line + text.count("\n", counted_to, start[1])
        counted_to = start[1]
        pairs, end = parse_pairs(start, *rest)
        return _mapping(((key, value, own_line) for key, value in pairs), own_line, document), end

    decoder.parse_object = parse_object
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    try:
        return decoder.decode(text)
    except json.JSONDecodeError as error:
        raise _error(document.path, error.lineno, f"not valid JSON ({error.msg}, column {error.colno}).") from error
    except RecursionError as error:
        raise _error(document.path, line, "the values are nested too deeply.") from error


def _parse_yaml(text: str, document: Document) -> object:
    import yaml

    try:
        return _YamlBuilder(text, document).build()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        since = f", {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        cause = f"not valid YAML ({error.problem}{since}).{_unseen_cause(text, line)}"
        raise _error(document.path, line, cause) from error
    except yaml.YAMLError as error:
        raise _error(document.path, None, f"not valid YAML ({str(error).splitlines()[0]}).") from error


def _unseen_cause(text: str, line: int | None) -> str:
    """The parser's words do not name the characters that an editor does not show. It may notice them a line late."""
    nearby = "".join(text.split("\n")[max(line - 2, 0) : line]) if line else ""
    if "\t" in nearby:
        return " Indent with spaces, not tabs."
    return " Replace the no-break space here or in the line before." if "\xa0" in nearby else ""


class _YamlBuilder:
    """Builds values from the parser's events, as a stock loader retypes words and bounds neither depth nor aliases."""

    def __init__(self, text: str, document: Document) -> None:
        import yaml

        self._events: Any = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        self._document = document
        self._anchors: dict[str, tuple[object, int]] = {}
        self._characters = 0

    def build(self) -> object:
        value = None
        for event in self._events:
            if _kind(event) == "DocumentStart":
                later = self._value(next(self._events), 0)
                if value is not None and later is not None:
                    raise self._error(event, "a second YAML document starts here; a file holds one.")
                value = value if later is None else later
        return value

    def _value(self, event: Any, depth: int) -> object:
        if _kind(event) == "Alias":
            return self._alias(event)
        if depth > MAX_DEPTH:
            raise self._error(event, "the values are nested too deeply.")
        if event.tag and not _STANDARD_TAG.fullmatch(event.tag):
            raise self._error(event, f"the tag {event.tag} is not supported; put text that starts with ! in quotes.")
        before = self._characters
        self._characters += 1
        value: object
        if _kind(event) == "Scalar":
            self._characters += len(event.value)
            is_text = event.tag.endswith(("!", "str")) if event.tag else event.style
            value = event.value if is_text else _bare(event.value)
        elif _kind(event) == "SequenceStart":
            value = [self._value(item, depth + 1) for item in self._until("SequenceEnd")]
        else:
            value = self._mapping(event, depth)
        if event.anchor:
            self._anchors[event.anchor] = value, self._characters - before
        return value

    def _alias(self, event: Any) -> object:
        if event.anchor not in self._anchors:
            raise self._error(event, f"the alias *{event.anchor} names no anchor that ends before it.")
        value, characters = self._anchors[event.anchor]
        self._characters += characters
        if self._characters > MAX_EXPANDED_CHARACTERS:
            raise self._error(event, "with its aliases expanded, the file is over the limit of 4 MiB.")
        return value

    def _mapping(self, start: Any, depth: int) -> dict[str, object]:
        pairs = []
        for key in self._until("MappingEnd"):
            if _kind(key) != "Scalar":
                raise self._error(key, "a key must be plain text.")
            self._characters += len(key.value)
            pairs.append((key.value, self._value(next(self._events), depth + 1), key.start_mark.line + 1))
        mapping = _mapping(pairs, start.start_mark.line + 1, self._document)
        merged = mapping.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise self._error(start, "only mappings can be merged with <<.")
            mapping.update({key: value for key, value in defaults.items() if key not in mapping})
        return mapping

    def _until(self, end: str) -> Iterable[Any]:
        while _kind(event := next(self._events)) != end:
            yield event

    def _error(self, event: Any, cause: str) -> RunatlasError:
        return _error(self._document.path, event.start_mark.line + 1, cause)


def _kind(event: object) -> str:
    return type(event).__name__.removesuffix("Event")
