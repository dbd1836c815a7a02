"""A value in a method file, which can point at its own line. Scalars stay text until a type is asked for."""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import NoReturn

from runatlas.errors import RunatlasError
from runatlas.formats.yaml_nodes import LineError, Mapping, Node, Scalar, Sequence, decode, is_null, parse_yaml
from runatlas.project.spelling import choices, find, keyword

# Aliases let a small file stand for a vast one.
_MAX_VALUES = 200_000
_MAX_MERGE_DEPTH = 20


def fail_at(file: str, line: int, cause: str, column: int | None = None) -> NoReturn:
    """Raises an error of one line, which starts with `file:line:column` as a compiler's does."""
    place = f"{file}:{line}"
    if column:
        place += f":{column}"
    cause = " ".join(cause.split())
    if not cause.endswith((".", "?")):
        cause += "."
    raise RunatlasError(f"{place}: {cause}")


def decode_text(data: bytes, file: str) -> str:
    """The text of a method file, with plain line ends and plain spaces."""
    try:
        return decode(data).replace("\xa0", " ")
    except LineError as error:
        fail_at(file, error.line, error.cause)


class Located:
    """A value with its file and line. It is false if it is absent or empty. Names match in any letter case."""

    def __init__(self, node: Node | None, file: str, line: int, visits: Iterator[int]) -> None:
        self._node = None if node is None or is_null(node) else node
        self._written = node is not None
        self._file = file
        self._line = line
        self._visits = visits
        if next(visits) > _MAX_VALUES:
            self.fail(f"the file expands to over {_MAX_VALUES:,} values")

    @classmethod
    def parse(cls, text: str, file: str) -> "Located":
        """The value of a whole file."""
        # YAML forbids a tab that ends a line, which nobody can see.
        trimmed = "\n".join(line.rstrip() for line in text.split("\n"))
        try:
            root = parse_yaml(trimmed, fast=False)
        except LineError as error:
            fail_at(file, error.line, error.cause)
        return cls(root, file, 1, count())

    def __bool__(self) -> bool:
        return self._node is not None

    @property
    def is_mapping(self) -> bool:
        """Whether it is written as `name: value` pairs."""
        return isinstance(self._node, Mapping)

    @property
    def is_written(self) -> bool:
        """Whether its key is in the file, even if that was left empty."""
        return self._written

    def fail(self, cause: str) -> NoReturn:
        """Raises an error that points at this value."""
        fail_at(self._file, self._line, cause)

    def text(self, what: str) -> str:
        """The value as text that is not blank. `what` says in a message what was expected."""
        if not isinstance(self._node, Scalar) or not self._node.text.strip():
            self.fail(f"expected {what} here")
        # An escape can spell half of a surrogate pair, which could not be stored.
        return self._node.text.strip().encode(errors="replace").decode()

    def one_of(self, known: Iterable[str], what: str) -> str:
        """The name among `known` that the value spells."""
        written = self.text(f"a {what}")
        known = list(known)
        return find(written, known) or self.fail(f'unknown {what} "{written}"; {choices(written, known)}')

    def items(self) -> list["Located"]:
        """A list; one value on its own counts as a list of one."""
        if isinstance(self._node, Sequence):
            return [self._child(node) for node in self._node.items]
        return [self] if self else []

    def pairs(self, what: str, _depth: int = 0) -> list[tuple["Located", "Located"]]:
        """The keys and values of a mapping, with those that `<<` brings in."""
        if self._node is None:
            return []
        if not isinstance(self._node, Mapping) or _depth > _MAX_MERGE_DEPTH:
            self.fail(f"expected {what} here, as `name: value` lines")
        own: dict[str, tuple[Located, Located]] = {}
        merged: dict[str, tuple[Located, Located]] = {}
        for key_node, value_node in self._node.pairs:
            key = self._child(key_node)
            value = self._child(value_node)
            if key_node.is_bare and key_node.text == "<<":
                for source in reversed(value.items()):
                    merged |= {keyword(pair[0].text("a name")): pair for pair in source.pairs(what, _depth + 1)}
                continue
            name = keyword(key.text("a name"))
            if name in own:
                key.fail(f'"{key.text("a name")}" is given twice; the first is on line {own[name][0]._line}')
            own[name] = (key, value)
        return list((merged | own).values())

    def fields(self, *known: str) -> dict[str, "Located"]:
        """A mapping with fixed keys. An absent one is false, and points at the mapping's own line."""
        absent = Located(None, self._file, self._line, self._visits)
        given = {key.one_of(known, "key"): value for key, value in self.pairs(", ".join(known))}
        return dict.fromkeys(known, absent) | given

    def _child(self, node: Node) -> "Located":
        return Located(node, self._file, node.line, self._visits)
