"""Finds pull requests, commits and project-graph receipts, but only in the output of the call that made them."""

import re
from collections.abc import Iterator
from typing import Literal

Kind = Literal["pr", "commit", "receipt"]

_MADE_BY: tuple[tuple[Kind, str, re.Pattern[str], re.Pattern[str]], ...] = (
    ("pr", "gh ", re.compile(r"\bgh +pr +create\b"), re.compile(r"https://[\w.-]+/[\w.-]+/[\w.-]+/pull/\d+")),
    ("commit", "commit", re.compile(r"\bgit\b.{0,200}\bcommit\b"), re.compile(r"(?m)^\[.{1,200}? ([0-9a-f]{7,40})\] ")),
    (
        "receipt",
        "runatlas",
        re.compile(r"\brunatlas\b.{0,200}\bproject\b.{0,200}\b(?:decide|invoke|link)\b", re.DOTALL),
        re.compile(r"\brecorded ([0-9A-HJKMNP-TV-Z]{26})\b"),
    ),
)


def may_make(tool: str, command: object) -> tuple[Kind, ...]:
    if writes_project_graph(tool):
        return ("receipt",)
    if not isinstance(command, str):
        return ()
    return tuple(kind for kind, word, maker, _ in _MADE_BY if word in command and maker.search(command))


def writes_project_graph(tool: str) -> bool:
    """Users choose the MCP server's name, so only the tool's own name is known."""
    return tool.startswith("mcp_") and tool.endswith(("_emit", "_invoke"))


def made(kinds: tuple[Kind, ...], output: str) -> Iterator[tuple[Kind, str]]:
    for kind, _, _, receipt in _MADE_BY:
        if kind in kinds:
            yield from ((kind, value) for value in receipt.findall(output))
