"""YAML that remembers its lines, so that every mistake can be pointed at. Scalars stay text until a type is asked."""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import NoReturn

import yaml

from runatlas.errors import RunatlasError
from runatlas.project.spelling import choices, find, keyword

# Aliases let a small file stand for a vast one.
_MAX_VALUES = 200_000
_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"


def fail_at(file: str, line: int, cause: str, column: int | None = None) -> NoReturn:
    cause = " ".join(cause.split())
    place = f"{file}:{line}" + (f":{column}" if column else "")
    raise RunatlasError(f"{place}: {cause}{'' if cause.endswith(('.', '?')) else '.'}")


def decode_text(data: bytes, file: str) -> str:
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        fail_at(file, data.count(b"\n", 0, error.start) + 1, "this is not UTF-8 text; save the file as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


class Located:
    def __init__(self, node: yaml.Node | None, file: str, line: int, visits: Iterator[int]) -> None:
        self._node = None if node is None or node.tag == _NULL else node
        self._written = node is not None
        self._file = file
        self._line = line
        self._visits = visits
        if next(visits) > _MAX_VALUES:
            self.fail(f"the file expands to over {_MAX_VALUES:,} values")

    @classmethod
    def parse(cls, text: str, file: str) -> "Located":
        try:
            # YAML forbids a tab that ends a line, which nobody can see.
            root = yaml.compose("\n".join(line.rstrip() for line in text.split("\n")), yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark
            cause = f"{error.problem} {error.context or ''}".strip()
            if error.context_mark and mark and error.context_mark.line != mark.line:
                cause += f" from line {error.context_mark.line + 1}"
            hint = '; put quotes around a wildcard, as in "*"' if "alias" in cause else ""
            hint = "; indent with spaces, not tabs" if r"'\t'" in cause else hint
            fail_at(file, mark.line + 1 if mark else 1, f"not valid YAML: {cause}{hint}")
        except yaml.reader.ReaderError as error:
            fail_at(file, text.count("\n", 0, error.position) + 1, f"not valid YAML: {error.reason}")
        except (RecursionError, ValueError, OverflowError):
            fail_at(file, 1, "not valid YAML: it is nested too deeply, or has an impossible escape")
        return cls(root, file, 1, count())

    def __bool__(self) -> bool:
        return self._node is not None

    @property
    def is_mapping(self) -> bool:
        return isinstance(self._node, yaml.MappingNode)

    @property
    def is_written(self) -> bool:
        """True also for a key that was left empty."""
        return self._written

    def fail(self, cause: str) -> NoReturn:
        fail_at(self._file, self._line, cause)

    def text(self, what: str) -> str:
        if not isinstance(self._node, yaml.ScalarNode) or not self._node.value.strip():
            self.fail(f"expected {what} here")
        return str(self._node.value).strip().encode(errors="replace").decode()

    def one_of(self, known: Iterable[str], what: str) -> str:
        written, known = self.text(f"a {what}"), list(known)
        return find(written, known) or self.fail(f'unknown {what} "{written}"; {choices(written, known)}')

    def items(self) -> list["Located"]:
        """A list; one value on its own counts as a list of one."""
        if isinstance(self._node, yaml.SequenceNode):
            return [self._child(node) for node in self._node.value]
        return [self] if self else []

    def pairs(self, what: str, _depth: int = 0) -> list[tuple["Located", "Located"]]:
        if self._node is None:
            return []
        if not self.is_mapping or _depth > 20:
            self.fail(f"expected {what} here, as `name: value` lines")
        own: dict[str, tuple[Located, Located]] = {}
        merged: dict[str, tuple[Located, Located]] = {}
        for key_node, value_node in self._node.value:
            key, value = self._child(key_node), self._child(value_node)
            if key_node.tag == _MERGE:
                for source in reversed(value.items()):
                    merged |= {keyword(pair[0].text("a name")): pair for pair in source.pairs(what, _depth + 1)}
            elif (name := keyword(key.text("a name"))) in own:
                key.fail(f'"{key.text("a name")}" is given twice; the first is on line {own[name][0]._line}')
            else:
                own[name] = (key, value)
        return list((merged | own).values())

    def fields(self, *known: str) -> dict[str, "Located"]:
        """A mapping with fixed keys. An absent one is false, and points at the mapping's own line."""
        absent = Located(None, self._file, self._line, self._visits)
        given = {key.one_of(known, "key"): value for key, value in self.pairs(", ".join(known))}
        return dict.fromkeys(known, absent) | given

    def _child(self, node: yaml.Node) -> "Located":
        return Located(node, self._file, node.start_mark.line + 1, self._visits)
