"""Diffs. Each line keeps its sign, so colour is never needed to read one.

Their code is not highlighted: there is several times more of it than of all other code, and lexing is slow.
"""

import re

from markupsafe import Markup

from runatlas.pages.text.plain import block, escape, is_swollen, printable

# A removed line may also start with three dashes, so a file's header is known by its second line.
_FILE_HEADER = re.compile(r"^--- (.*)\n\+\+\+ \1$\n?", re.MULTILINE)
_TAG_BY_SIGN = {"+": "ins", "-": "del", "@": "i"}


def diff(text: str) -> Markup:
    """A unified diff, of one file or of several with a header each."""
    text = printable(text)
    first, *rest = _FILE_HEADER.split(escape(text))
    parts = [_lines(first)]
    for path, lines in zip(rest[::2], rest[1::2], strict=True):
        parts.append(f"<b>{path}\n</b>{_lines(lines)}")
    content = "".join(parts)
    if is_swollen(content, text):
        content = escape(text)
    return block("ra-diff", content)


def _lines(escaped: str) -> str:
    """An element for each line, so that one that wraps can hang clear of the signs."""
    if not escaped:
        return ""
    elements = []
    for line in escaped.removesuffix("\n").split("\n"):
        tag = _TAG_BY_SIGN.get(line[:1], "span")
        elements.append(f"<{tag}>{line}\n</{tag}>")
    return "".join(elements)
