"""Checks and types what a move brings: its parameters and its context."""

import json
import unicodedata
from collections.abc import Mapping
from typing import Any

from runatlas.project.dates import first_ms, last_ms
from runatlas.project.method.fields import Field, clean_text
from runatlas.project.policy.refusal import Refusal, refusing
from runatlas.project.record import Context, Value
from runatlas.project.spelling import choices, keyword

_CONTEXT = dict.fromkeys(Context.__struct_fields__, Field("text")) | {
    "valid_from": Field("date"),
    "valid_until": Field("date"),
    "confidence_score": Field("number"),
}


def typed_values(given: Mapping[str, Any], fields: Mapping[str, Field], what: str) -> dict[str, Value]:
    """All mistakes are reported together, so that one more try is enough."""
    written = {keyword(clean_text(name[:100])): value for name, value in given.items()}
    faults = [f'Unknown {what} "{name}"; {choices(name, fields)}' for name in written if name not in fields]
    values = {}
    for name, field in fields.items():
        value = written.get(name)
        try:
            if value is not None and clean_text(value):
                values[name] = field.convert(value)
            elif field.default is not None:
                values[name] = field.default
            elif field.required:
                faults.append(f"Give the {what} {name} ({field}).")
        except ValueError as error:
            faults.append(f"The {what} {name}: {error}.")
    if faults:
        raise Refusal(*faults)
    return values


def read_context(given: Mapping[str, Any], needs_reason: bool) -> Context:
    """A move's context as it was given, checked and typed."""
    given = {keyword(name): value for name, value in given.items()}
    sentences = given.pop("supporting_sentences", None) or []
    figures = given.get("quantitative_data")
    if isinstance(figures, dict | list):
        given["quantitative_data"] = json.dumps(figures, ensure_ascii=False)
    values: dict[str, Any] = typed_values(given, _CONTEXT, "context field")
    with refusing("supporting_sentences"):
        cleaned = map(clean_text, sentences if isinstance(sentences, list | tuple) else [sentences])
        context = Context(**values, supporting_sentences=tuple(filter(None, cleaned)))
    if needs_reason and not any(unicodedata.category(character)[0] in "LN" for character in context.decision_trace):
        raise Refusal("A move needs a reason: say why, with --why (`why` over MCP).")
    if not 0 <= (context.confidence_score or 0) <= 1:
        raise Refusal("confidence_score lies between 0 and 1.")
    if any(moment and not "1970" <= moment <= "9999-12-31" for moment in (context.valid_from, context.valid_until)):
        raise Refusal("valid_from and valid_until lie between 1970 and 9999.")
    if context.valid_from and context.valid_until and last_ms(context.valid_until) < first_ms(context.valid_from):
        raise Refusal("valid_until is before valid_from; swap them.")
    return context
