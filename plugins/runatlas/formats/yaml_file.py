"""Reads a YAML or JSON file that a person wrote into plain values.

Nothing typed is lost: `007`, `1.10`, `no` and dates stay text. A bare word becomes a number only if `str` gives the
same word back, so an id may always be read with `str`. Keys are always text.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from runatlas.errors import RunatlasError
from runatlas.formats import yaml_nodes
from runatlas.formats.yaml_nodes import MAX_BYTES, NULL_WORDS, TOO_DEEP, LineError, Node

_NUMBER = re.compile(r"-?[0-9]{1,18}(\.[0-9]{1,17})?")
_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(NULL_WORDS),
}
_JSON_STRING_OR_MARK = re.compile(r'"(?:[^"\\]|\\.)*+"|[{}\n]')


@dataclass
class Document:
    """A file's value, and the lines on which its mappings start."""

    path: Path
    value: object = None
    _lines: dict[int, int] = field(default_factory=dict)

    def error(self, cause: str, at: object = None) -> RunatlasError:
        """An error that names the line of `at`, if that is one of the document's mappings."""
        return _error(self.path, self._lines.get(id(at)), cause)


def read_document(path: Path) -> object:
    """The file's value, for a caller that has no use for lines."""
    return open_document(path).value


def open_document(path: Path) -> Document:
    """Reads the file as JSON if its name says so, and otherwise as YAML."""
    document = Document(path)
    try:
        text = yaml_nodes.decode(_read_bytes(path))
        if path.suffix.lower() == ".json":
            document.value = _json_value(text, document)
        else:
            document.value = _yaml_value(text, document)
    except LineError as error:
        raise _error(path, error.line, error.cause) from error
    return document


def _error(path: Path, line: int | None, cause: str) -> RunatlasError:
    place = f"{path}, line {line}" if line else str(path)
    return RunatlasError(f"{place}: {' '.join(cause.split())}")


def _read_bytes(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise _error(path, None, "this is not a file.")
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise _error(path, None, f"cannot be read ({error.strerror}).") from error
    if len(data) > MAX_BYTES:
        raise _error(path, None, "the file is over the limit of 1 MiB.")
    return data


def _bare(word: str) -> object:
    if word in _WORDS:
        return _WORDS[word]
    match = _NUMBER.fullmatch(word)
    if match:
        number = float(word) if match[1] else int(word)
        if str(number) == word:
            return number
    return word


def _mapping(pairs: Iterable[tuple[str, object, int]], line: int, document: Document) -> dict[str, object]:
    mapping: dict[str, object] = {}
    for key, value, key_line in pairs:
        if key in mapping:
            raise LineError(key_line, f'the key "{key[:60]}" is given twice; remove one.')
        mapping[key] = value
    document._lines[id(mapping)] = line
    return mapping


def _json_value(text: str, document: Document) -> object:
    lines = _object_lines(text)

    def build_object(pairs: list[tuple[str, object]]) -> dict[str, object]:
        line = next(lines)
        return _mapping(((key, value, line) for key, value in pairs), line, document)

    try:
        return json.loads(text, parse_int=_bare, parse_float=_bare, parse_constant=str, object_pairs_hook=build_object)
    except json.JSONDecodeError as error:
        raise LineError(error.lineno, f"not valid JSON ({error.msg}, column {error.colno}).") from error
    except RecursionError as error:
        raise LineError(1, TOO_DEEP) from error


def _object_lines(text: str) -> Iterator[int]:
    """The line on which each JSON object starts, in the order in which they end, as that is when `json` tells."""
    line = 1
    open_objects = []
    for token in _JSON_STRING_OR_MARK.finditer(text):
        if token[0] == "\n":
            line += 1
        elif token[0] == "{":
            open_objects.append(line)
        elif token[0] == "}":
            yield open_objects.pop()


def _yaml_value(text: str, document: Document) -> object:
    # A node is built once, however many aliases name it.
    built: dict[Node, object] = {}

    def value_of(node: Node) -> object:
        if isinstance(node, yaml_nodes.Scalar):
            return _bare(node.text) if node.is_bare else node.text
        if node in built:
            return built[node]
        if isinstance(node, yaml_nodes.Sequence):
            built[node] = [value_of(item) for item in node.items]
        else:
            pairs = [(key.text, value_of(value), key.line) for key, value in node.pairs]
            built[node] = _with_merged(_mapping(pairs, node.line, document), node.line)
        return built[node]

    root = yaml_nodes.parse_yaml(text)
    return None if root is None else value_of(root)


def _with_merged(mapping: dict[str, object], line: int) -> dict[str, object]:
    merged = mapping.pop("<<", [])
    sources = merged if isinstance(merged, list) else [merged]
    for defaults in sources:
        if not isinstance(defaults, dict):
            raise LineError(line, "only mappings can be merged with <<.")
        for key, value in defaults.items():
            mapping.setdefault(key, value)
    return mapping
