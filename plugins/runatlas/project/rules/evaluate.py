"""Decides which rules a move sets off."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from runatlas.model import Record
from runatlas.project.method.paths import GraphPath
from runatlas.project.record import Precedent, Remark, Value
from runatlas.project.rules.tree import (
    Comparison,
    Constant,
    Expression,
    FieldValue,
    Linked,
    Logic,
    Rule,
    Similarity,
    Verb,
)

_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Facts(Record, frozen=True, gc=True):
    """All that a rule can see of a move."""

    fields: Mapping[str, Value | None]
    linked: Callable[[GraphPath], bool]
    nearest_capability: Callable[[str], Precedent | None]
    likeness: Callable[[str, Sequence[str]], float]


def remarks(rules: Sequence[Rule], facts: Facts) -> Iterator[tuple[Verb, Remark]]:
    """What the rules whose conditions hold have to say, each with its verb."""
    for rule in rules:
        matches: list[Precedent] = []
        if _value(rule.condition, facts, matches):
            best = max(matches, key=lambda match: match.score, default=None)
            for verb, message in rule.verbs:
                yield verb, Remark(rule.name, message, best)


def _value(expression: Expression, facts: Facts, matches: list[Precedent]) -> Value | None:
    match expression:
        case Constant(value):
            return value
        case FieldValue(name):
            return facts.fields.get(name)
        case Linked(path):
            return facts.linked(path)
        case Similarity(field, phrases):
            text = facts.fields.get(field)
            if not text:
                return 0.0
            if phrases is not None:
                return facts.likeness(str(text), phrases)
            nearest = facts.nearest_capability(str(text))
            if not nearest:
                return 0.0
            matches.append(nearest)
            return nearest.score
        case Comparison(left, sign, right):
            found: list[Precedent] = []
            holds = _compare(_value(left, facts, found), sign, _value(right, facts, found))
            if holds:
                matches += found  # a near miss is not what set the rule off
            return holds
        case Logic(word, operands):
            truths = (_value(operand, facts, matches) for operand in operands)
            if word == "and":
                return all(truths)
            if word == "or":
                return any(truths)
            return not any(truths)


def _compare(left: Value | None, sign: str, right: Value | None) -> bool:
    """An absent value, or one of another type, differs from everything and is neither more nor less."""
    if left is None or right is None or isinstance(left, str) != isinstance(right, str):
        return sign == "!="
    if isinstance(left, str) and isinstance(right, str):
        return (
            right.casefold() in left.casefold() if sign == "contains" else _OPERATORS[sign](left.lower(), right.lower())
        )
    return sign != "contains" and _OPERATORS[sign](left, right)
