"""Typed properties and parameters."""

import math
import re
from typing import Literal

from runatlas.model import Record
from runatlas.model.values import bounded
from runatlas.project.dates import iso_date
from runatlas.project.record import Value
from runatlas.project.spelling import either, find

Kind = Literal["string", "text", "enum", "number", "boolean", "date"]
MAX_TEXT_CHARS = 20_000
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NUMBER = re.compile(r"[-+]?(\d{1,18}\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


class Field(Record, frozen=True):
    """The type of a property or a parameter."""

    type: Kind
    required: bool = False
    values: tuple[str, ...] = ()
    default: Value | None = None

    def __str__(self) -> str:
        words = [either(self.values) if self.values else self.type]
        if self.required:
            words.append("required")
        if self.default is not None:
            words.append(f"default {self.default}")
        return ", ".join(words)

    def convert(self, given: object) -> Value:
        """`given`, which may be the text of a command line, in this type. Raises ValueError with the cause."""
        text = clean_text(given)
        if self.type == "text":
            return text
        if self.type == "date":
            return iso_date(text)
        if self.type == "boolean":
            if text.lower() not in _TRUTH:
                raise ValueError(f'"{text}" is neither true nor false')
            return _TRUTH[text.lower()]
        if self.type == "number":
            if not _NUMBER.fullmatch(text) or not math.isfinite(float(text)):
                raise ValueError(f'"{text}" is not a number; write it like 1250 or 0.5')
            return int(text) if text.lstrip("+-").isdigit() else float(text)
        if self.type == "enum":
            value = find(text, self.values)
            if not value:
                raise ValueError(f'"{text}" is not {either(self.values)}')
            return value
        return " ".join(text.split())


def clean_text(given: object) -> str:
    """One given value as text. Raises ValueError with the cause."""
    if not isinstance(given, Value):
        raise ValueError("it must be one value, not a list or a mapping")
    text = str(given).lower() if isinstance(given, bool) else str(given)
    if len(text) > MAX_TEXT_CHARS:
        raise ValueError(f"it is over {MAX_TEXT_CHARS:,} characters")
    return bounded(text, MAX_TEXT_CHARS) or ""
