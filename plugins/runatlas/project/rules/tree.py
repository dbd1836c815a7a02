"""A parsed rule. It is data: nothing in it can run."""

from typing import Literal

from runatlas.model import Record
from runatlas.project.method.paths import GraphPath

Verb = Literal["reject", "flag", "notify"]
Sort = Literal["text", "number", "date", "truth", "any"]
INVENTORY = "EXISTING_CAPABILITY"
PARAMS = "params."

FIELDS: dict[str, Sort] = {
    "action": "text",
    "relation_type": "text",
    "role": "text",
    "object": "text",
    "object_type": "text",
    "state": "text",
    "summary": "text",
    "decision_trace": "text",
    "approved_by": "text",
    "approved_via": "text",
    "policy_ref": "text",
    "valid_from": "date",
    "valid_until": "date",
    "supporting_sentences": "text",
    "temporal_info": "text",
    "quantitative_data": "text",
    "provenance": "text",
    "confidence_score": "number",
    "confidence": "number",
    "evidence_count": "number",
    "today": "date",
}


class Constant(Record, frozen=True):
    """A number, a text or a truth that is written in the rule."""

    value: str | float | bool


class FieldValue(Record, frozen=True):
    """One of `FIELDS`, or a parameter of the move."""

    name: str


class Similarity(Record, frozen=True):
    """How like the nearest of some phrases a field is."""

    field: str
    phrases: tuple[str, ...] | None
    """None stands for the live inventory."""


class Linked(Record, frozen=True):
    """Whether a path leads on from the move's object."""

    path: GraphPath


class Comparison(Record, frozen=True):
    """Two values and the operator between them."""

    left: "Expression"
    operator: str
    right: "Expression"


class Logic(Record, frozen=True):
    """Conditions that are joined, or one that is negated."""

    operator: Literal["and", "or", "not"]
    operands: tuple["Expression", ...]


Expression = Constant | FieldValue | Similarity | Linked | Comparison | Logic


class Rule(Record, frozen=True):
    """A condition, and what to say if it holds."""

    name: str
    priority: float
    condition: Expression
    verbs: tuple[tuple[Verb, str], ...]
    when: str
    """The condition as it was written."""
    uses_similarity: bool
