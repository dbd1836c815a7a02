"""Text for the Markdown of a discussion or a pull request."""

import re

# What a forge would turn into a mention, a reference or a link. A backslash does not stop that, but a code span does.
_LIVE = re.compile(r"((?:[@#][\w/@#-]*|![0-9]+|\b(?:https?://|www\.|GH-[0-9])[\w/@#.:?=%-]*)+)", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*_\[\]<>!|~&$]")


def as_markdown_text(text: str) -> str:
    """Text on one line that makes no markup and mentions nobody."""
    pieces = _LIVE.split(" ".join(text.split()))
    pieces[::2] = [_MARKUP.sub(r"\\\g<0>", plain) for plain in pieces[::2]]
    pieces[1::2] = [f"`{live}`" for live in pieces[1::2]]
    return "".join(pieces)
