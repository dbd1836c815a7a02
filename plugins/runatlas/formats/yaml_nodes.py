"""The one reader of YAML that a person wrote: scenes, groups and method files.

It gives nodes that know their lines. Every scalar stays the text that was typed; what it means is for the caller.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

MAX_BYTES = 1 << 20
MAX_EXPANDED_CHARACTERS = 4 * MAX_BYTES
MAX_DEPTH = 64
TOO_DEEP = "the values are nested too deeply."

_STANDARD_TAG = re.compile(r"!|tag:yaml\.org,2002:(str|int|float|bool|null|seq|map|timestamp|merge)")
NULL_WORDS = ("", "~", "null", "Null", "NULL")


class LineError(Exception):
    """A mistake in a file. Whoever catches it adds the file's name."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line
        self.cause = cause


@dataclass(frozen=True, eq=False)
class Scalar:
    """A word or a text, as it was typed."""

    line: int
    text: str
    is_bare: bool
    """It has no quotes and no tag that makes it text, so it may stand for a number, a boolean or nothing."""


@dataclass(frozen=True, eq=False)
class Sequence:
    """A list."""

    line: int
    items: list["Node"]


@dataclass(frozen=True, eq=False)
class Mapping:
    """Pairs as they were written, with repeated keys and `<<`: each kind of file says which keys are the same."""

    line: int
    pairs: list[tuple[Scalar, "Node"]]


Node = Scalar | Sequence | Mapping


def is_null(node: Node) -> bool:
    """Whether the value was left empty, or is one of YAML's words for nothing."""
    return isinstance(node, Scalar) and node.is_bare and node.text in NULL_WORDS


def decode(data: bytes) -> str:
    """The text of a file, with plain line ends. Raises `LineError`."""
    try:
        # YAML and JSON allow the same forms of Unicode, and PyYAML knows only some of them.
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise LineError(line, "this is not UTF-8 text; save the file as UTF-8.") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse_yaml(text: str, *, fast: bool = True) -> Node | None:
    """The file's one document, or None if it is empty. An alias is the very node that it names. Raises `LineError`.

    `fast` takes PyYAML's C parser. The two differ in corners: only that one takes a tab after a colon, and only the
    other takes `{a:}`.
    """
    import yaml

    loader: Any = yaml.SafeLoader
    if fast:
        loader = getattr(yaml, "CSafeLoader", loader)
    try:
        return _NodeBuilder(yaml.parse(text, loader)).build()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = str(error.problem)
        if error.context_mark:
            cause += f", {error.context} from line {error.context_mark.line + 1}"
        raise LineError(line, f"not valid YAML ({cause}).{_advice(cause, text, line)}") from error
    except yaml.reader.ReaderError as error:
        line = text.partition(chr(int(error.character)))[0].count("\n") + 1
        raise LineError(line, f"not valid YAML ({str(error).splitlines()[0]}).") from error
    except (ValueError, OverflowError) as error:
        raise LineError(1, "not valid YAML (it has an impossible escape).") from error


def _advice(cause: str, text: str, line: int) -> str:
    """The parser's words do not name the characters that an editor does not show. It may notice them a line late."""
    nearby = "".join(text.split("\n")[max(line - 2, 0) : line])
    if "alias" in cause:
        return ' Put quotes around a wildcard, as in "*".'
    if "```" in nearby:
        return " Remove the ``` lines of the Markdown fence."
    if "\t" in nearby:
        return " Indent with spaces, not tabs."
    if "\xa0" in nearby:
        return " Replace the no-break space here or in the line before."
    return ""


class _NodeBuilder:
    """Builds nodes from the parser's events, as PyYAML's own composer bounds neither depth nor aliases."""

    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, tuple[Node, int]] = {}
        self._characters = 0

    def build(self) -> Node | None:
        root = None
        for event in self._events:
            if _kind(event) != "DocumentStart":
                continue
            document = self._node(next(self._events), 0)
            if is_null(document):
                continue
            if root is not None:
                raise LineError(_line(event), "a second YAML document starts here; a file holds one.")
            root = document
        return root

    def _node(self, event: Any, depth: int) -> Node:
        line = _line(event)
        if _kind(event) == "Alias":
            return self._alias(event.anchor, line)
        if depth > MAX_DEPTH:
            raise LineError(line, TOO_DEEP)
        if event.tag and not _STANDARD_TAG.fullmatch(event.tag):
            raise LineError(line, f"the tag {event.tag} is not supported; put text that starts with ! in quotes.")
        before = self._characters
        self._characters += 1
        node: Node
        if _kind(event) == "Scalar":
            self._characters += len(event.value)
            node = Scalar(line, event.value, _is_bare(event))
        elif _kind(event) == "SequenceStart":
            node = Sequence(line, [self._node(item, depth + 1) for item in self._until("SequenceEnd")])
        else:
            node = Mapping(line, [self._pair(key, depth + 1) for key in self._until("MappingEnd")])
        if event.anchor:
            self._anchors[event.anchor] = node, self._characters - before
        return node

    def _alias(self, anchor: str, line: int) -> Node:
        if anchor not in self._anchors:
            raise LineError(line, f"the alias *{anchor} names no anchor that ends before it.")
        node, characters = self._anchors[anchor]
        self._characters += characters
        if self._characters > MAX_EXPANDED_CHARACTERS:
            raise LineError(line, "with its aliases expanded, the file is over the limit of 4 MiB.")
        return node

    def _pair(self, key_event: Any, depth: int) -> tuple[Scalar, Node]:
        key = self._node(key_event, depth)
        if not isinstance(key, Scalar):
            raise LineError(_line(key_event), "a key must be plain text.")
        return key, self._node(next(self._events), depth)

    def _until(self, end: str) -> Iterator[Any]:
        for event in self._events:
            if _kind(event) == end:
                return
            yield event


def _is_bare(scalar: Any) -> bool:
    if scalar.tag:
        return not scalar.tag.endswith(("!", "str"))
    return not scalar.style


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _kind(event: object) -> str:
    return type(event).__name__.removesuffix("Event")
