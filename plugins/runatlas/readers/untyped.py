"""Reads JSON that a model or a tool has shaped, in which any value may be of any type."""

from collections.abc import Mapping
from typing import Any

Fields = dict[str, Any]


def fields(value: object) -> Fields:
    """The value if it is an object, else an empty one."""
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    """The value if it is a list, else an empty one."""
    return value if isinstance(value, list) else []


def rows(value: object) -> list[Fields]:
    """The objects in a list."""
    return [row for row in items(value) if isinstance(row, dict)]


def word(value: object) -> str:
    """The value if it is a string, else an empty one."""
    return value if isinstance(value, str) else ""


def text_in(values: Mapping[str, object], *names: str) -> str | None:
    """The first of these fields that holds text."""
    for name in names:
        value = values.get(name)
        if value and isinstance(value, str):
            return value
    return None
