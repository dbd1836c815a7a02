"""From the text of `rules.txt` to rules. Names and types are checked here, so a rule cannot fail when it runs."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NoReturn, cast, get_args

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from runatlas.project.dates import iso_date
from runatlas.project.method.located import fail_at
from runatlas.project.method.paths import GraphPath, parse_path
from runatlas.project.rules.tree import (
    FIELDS,
    INVENTORY,
    PARAMS,
    Comparison,
    Constant,
    Expression,
    FieldValue,
    Linked,
    Logic,
    Rule,
    Similarity,
    Sort,
    Verb,
)
from runatlas.project.spelling import choices, either

_MAX_DEPTH = 50
_TOKEN_WORDS = {"NAME": "a name", "NUMBER": "a number", "STRING": "text in quotes", "$END": "the end of the file"}
_USAGE = {"sim": "sim(field, CONCEPT)", "similar": "similar(field, CONCEPT, 0.55)", "linked": 'linked("A -link-> B")'}


@cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text("utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", propagate_positions=True)


def parse_rules(
    text: str, file: str, path_fault: Callable[[GraphPath], str | None] = lambda path: None
) -> tuple[Rule, ...]:
    """The rules of `rules.txt`. `path_fault` says what is wrong with a graph path, if anything is."""
    try:
        tree = _parser().parse(text)
    except UnexpectedCharacters as error:
        cause = "this quote is not closed" if error.char in "\"'“" else f"{error.char!r} cannot stand here"
        fail_at(file, error.line, cause, error.column)
    except UnexpectedToken as error:
        found = _TOKEN_WORDS["$END"] if error.token.type == "$END" else f"`{error.token[:40]}`"
        expected = sorted(
            _TOKEN_WORDS.get(name) or f"`{_parser().get_terminal(name).pattern.value}`"
            for name in error.accepts or error.expected
        )
        fail_at(file, error.line, f"found {found} where {either(expected)} should be", error.column)
    return _Reader(text, file, path_fault).read(tree.children)


def _unquoted(token: str) -> str:
    return re.sub(r"\\([\\\"'])", r"\1", token[1:-1])


class _Reader:
    def __init__(self, text: str, file: str, path_fault: Callable[[GraphPath], str | None]) -> None:
        self.text, self.file, self.path_fault = text, file, path_fault
        self.concepts: dict[str, tuple[str, ...] | None] = {INVENTORY: None}
        self.uses_similarity = False

    def read(self, statements: list[Any]) -> tuple[Rule, ...]:
        for name, *phrases in (statement.children for statement in statements if statement.data == "concept"):
            key = (name if name.type == "NAME" else _unquoted(name)).upper()
            if key in self.concepts:
                self.fail(name, f"the concept {key} is already defined")
            self.concepts[key] = tuple(map(_unquoted, phrases))
        rules: dict[str, Rule] = {}
        for statement in statements:
            if statement.data == "rule":
                rule = self.rule(*statement.children)
                if rules.setdefault(rule.name, rule) is not rule:
                    self.fail(statement, f'there is already a rule "{rule.name}"')
        return tuple(sorted(rules.values(), key=lambda rule: -rule.priority))

    def fail(self, place: Token | Tree[Token], cause: str) -> NoReturn:
        position = place if isinstance(place, Token) else place.meta
        fail_at(self.file, position.line or 1, cause, position.column)

    def rule(self, name: Token, priority: Token | None, when: Any, *verbs: Any) -> Rule:
        self.uses_similarity = False
        condition = self.truth(when, 0)
        said = []
        for verb, message in (statement.children for statement in verbs):
            if verb.lower() not in get_args(Verb):
                self.fail(verb, f"unknown verb `{verb}`; {choices(verb, get_args(Verb))}")
            if verb.lower() == "reject" and self.uses_similarity:
                self.fail(verb, "a similarity may flag but never reject; use `flag`")
            said.append((cast(Verb, verb.lower()), _unquoted(message)))
        start, end = when.meta.container_start_pos, when.meta.container_end_pos
        written = re.sub(r"[ \t]*\n\s*", "\n", self.text[start:end])
        return Rule(_unquoted(name), float(priority or 0), condition, tuple(said), written, self.uses_similarity)

    def truth(self, node: Any, depth: int) -> Expression:
        expression, sort = self.expression(node, depth)
        if sort != "truth" and not isinstance(expression, FieldValue):
            self.fail(node, f"this is a {sort}, not a condition; compare it with something")
        return expression

    def expression(self, node: Any, depth: int) -> tuple[Expression, Sort]:
        if depth > _MAX_DEPTH:
            self.fail(node, f"a condition may be nested {_MAX_DEPTH} deep at most")
        first = node.children[0]
        match node.data:
            case "number":
                return Constant(float(first)), "number"
            case "string":
                return Constant(_unquoted(first)), "text"
            case "name":
                return self.name(first)
            case "call":
                return self.call(first, node.children[1:])
            case "comparison":
                return self.comparison(node, depth + 1), "truth"
        operands = tuple(self.truth(child, depth + 1) for child in node.children)
        if node.data == "any_of":
            return Logic("or", operands), "truth"
        if node.data == "all_of":
            return Logic("and", operands), "truth"
        return Logic("not", operands), "truth"

    def name(self, token: Token) -> tuple[Expression, Sort]:
        name = token.lower()
        if name in ("true", "false"):
            return Constant(name == "true"), "truth"
        if name not in FIELDS and not name.startswith(PARAMS):
            self.fail(token, f"unknown field `{token}` (text needs quotes); {choices(name, FIELDS)}")
        return FieldValue(name), FIELDS.get(name, "any")

    def comparison(self, node: Any, depth: int) -> Comparison:
        left_node, operator_node, right_node = node.children
        operator = operator_node.children[0].lower()
        (left, left_sort), (right, right_sort) = self.expression(left_node, depth), self.expression(right_node, depth)
        sorts = {left_sort, right_sort}
        ordered = operator[0] in "<>"
        if sorts == {"date", "text"} or (ordered and sorts == {"any", "text"}):
            left, right = self.dated(left, left_node), self.dated(right, right_node)
        elif len(sorts - {"any"}) > 1:
            self.fail(operator_node, f"a {left_sort} cannot be compared with a {right_sort}")
        elif (ordered and sorts & {"text", "truth"}) or (operator == "contains" and sorts - {"text", "any"}):
            self.fail(operator_node, f"`{operator}` does not apply to a {min(sorts - {'any'})}")
        return Comparison(left, "==" if operator == "=" else operator, right)

    def dated(self, side: Expression, node: Any) -> Expression:
        try:
            return Constant(iso_date(str(side.value))) if isinstance(side, Constant) else side
        except ValueError as error:
            self.fail(node, str(error))

    def call(self, token: Token, arguments: list[Any]) -> tuple[Expression, Sort]:
        function = token.lower()
        if function not in _USAGE:
            self.fail(token, f"unknown function `{token}`; {choices(function, _USAGE)}")
        values = [argument.children[0] for argument in arguments]
        match function, [str(argument.data) for argument in arguments]:
            case "linked", ["string"]:
                return Linked(self.path(values[0])), "truth"
            case "sim", ["name", "name" | "string"]:
                return self.similarity(values[0], values[1]), "number"
            case "similar", ["name", "name" | "string", "number"]:
                if not 0 <= float(values[2]) <= 1:
                    self.fail(values[2], "a threshold lies between 0 and 1")
                return Comparison(self.similarity(values[0], values[1]), ">=", Constant(float(values[2]))), "truth"
        self.fail(token, f"write this as {_USAGE[function]}")

    def path(self, token: Token) -> GraphPath:
        try:
            path = parse_path(_unquoted(token))
        except ValueError as error:
            self.fail(token, str(error))
        fault = self.path_fault(path)
        if fault:
            self.fail(token, fault)
        return path

    def similarity(self, field: Token, concept: Token) -> Similarity:
        if self.name(field)[1] not in ("text", "any"):
            self.fail(field, f"`{field}` is not text, so it has no similarity")
        written = str(concept) if concept.type == "NAME" else _unquoted(concept)
        if concept.type == "NAME" and written.upper() not in self.concepts:
            self.fail(concept, f"unknown concept `{written}`; {choices(written, self.concepts)}")
        self.uses_similarity = True
        return Similarity(field.lower(), self.concepts.get(written.upper(), (written,)))
