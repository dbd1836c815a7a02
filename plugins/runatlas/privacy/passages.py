"""Takes a published file apart into the passages that a reader would see, with their escapes undone.

Each cell, attribute and JSON string is a passage of its own, so that a label which ends in `token:` does not make
a secret of its neighbour.
"""

import html
import json
import re
from collections.abc import Iterator

import webencodings

_ATTRIBUTE = r"""([\w:.-]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"'<>]++)))?"""
_ATTRIBUTES = re.compile(_ATTRIBUTE)
# An element named like a secret is left in the text, where a rule needs it.
_TAG = re.compile(
    r"<(?P<name>/?[A-Za-z][\w:-]{0,18}+)(?<!password)(?<!secret)(?<!token)(?<![Kk]ey)"
    rf"(?P<attributes>(?:\s++{_ATTRIBUTE})*+)\s*+/?>"
)
_SCRIPT_END = re.compile(r"</script|\Z", re.IGNORECASE)
_TELLING_NAME = re.compile(r"(?i)pass|pwd|secret|token|key|credential|auth|account|cookie")
_ESCAPE = re.compile(r"""\\(?:u[0-9a-fA-F]{4}|["/\\])""")
_PRINTABLE_RUN = re.compile(rb"[\t\n\r -~]{12,}")


def decode(content: bytes) -> str:
    """The text of a file. Of a binary file, the runs of printable characters."""
    text, encoding = webencodings.decode(content, "utf-8", errors="replace")
    if encoding.name == "utf-8" and b"\0" in content[:4096]:
        return b"\n".join(_PRINTABLE_RUN.findall(content)).decode()
    return text


def passages(name: str, text: str) -> Iterator[str]:
    """The passages of a file, whose name says whether it is markup, JSON lines or anything else."""
    if name.lower().endswith((".html", ".htm", ".svg", ".xml")):
        yield from _markup(text)
    elif name == "search_index.json":
        for string in _data(text):
            yield from _markup(string)
    elif name.lower().endswith(".jsonl"):
        for line in text.split("\n"):
            yield from _data(line)
    else:
        yield from _data(text)


def unescaped(text: str) -> str:
    """With one more layer of entities and JSON escapes taken off."""
    return _ESCAPE.sub(lambda match: json.loads(f'"{match[0]}"'), _without_entities(text))


def _without_entities(text: str) -> str:
    try:
        return html.unescape(text)
    except ValueError:  # a character reference of thousands of digits
        return text


def _markup(text: str) -> Iterator[str]:
    position, in_code = 0, False
    pending: list[str] = []
    while tag := _TAG.search(text, position):
        pending.append(text[position : tag.start()])
        position, name = tag.end(), tag["name"].lower()
        # Highlighting splits a line of code into spans.
        if name != "wbr" and not (in_code and name in ("span", "/span")):
            yield _without_entities("".join(pending))
            pending.clear()
        if name in ("code", "/code"):
            in_code = name == "code"
        for attribute, *spellings in _ATTRIBUTES.findall(tag["attributes"]):
            value = _without_entities("".join(spellings))
            yield from _named(attribute, value)
            yield from _json_or_itself(value)
        if name == "script" and (end := _SCRIPT_END.search(text, position)):
            yield from _data(text[position : end.start()])
            position = end.start()
    yield _without_entities("".join(pending) + text[position:])


def _data(text: str) -> Iterator[str]:
    strings = _json_strings(text)
    yield from (text, unescaped(text)) if strings is None else strings


def _json_or_itself(text: str) -> list[str]:
    strings = _json_strings(text) if text.startswith(("{", "[")) else None
    return [text] if strings is None else strings


def _json_strings(text: str) -> list[str] | None:
    try:
        # Objects become tuples of pairs, since a dict would drop the first of two equal keys.
        values = [json.loads(text, object_pairs_hook=tuple)]
    except (ValueError, RecursionError):
        return None
    strings = []
    while values:
        value = values.pop()
        if isinstance(value, str):
            strings.append(value)
        elif isinstance(value, list):
            values += value
        elif isinstance(value, tuple):
            for key, item in value:
                strings += _named(key, item)
                values.append(item)
    return strings


def _named(name: str, value: object) -> Iterator[str]:
    yield name
    if isinstance(value, str) and _TELLING_NAME.search(name):
        yield f'"{name}": "{value}"'
