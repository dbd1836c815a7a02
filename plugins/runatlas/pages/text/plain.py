"""Text shown as it is, and the limit on how much markup any other way of showing it may add."""

import html
import re

from markupsafe import Markup

_MOST_GROWTH = 8
_FREE_CHARS = 400

_UNPRINTABLE = re.compile(
    r"""
    \x1b \[ [0-?]* [ -/]* [@-~]                    # a colour, or a move of the cursor
    | \x1b \] [^\x07\x1b\n]* (?: \x07 | \x1b\\ )   # a window's title, or a link
    | \x1b [()] [0-9A-Z]                           # a character set
    | [\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]
    """,
    re.VERBOSE,
)
# Looking for one of a set of characters is many times faster than trying the alternatives above at each place.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def output(text: str) -> Markup:
    """What a program printed, without its colour codes."""
    return block("ra-output", escape(printable(text)))


def printable(text: str) -> str:
    """Drops terminal codes, control characters and empty lines at either end. Every line break becomes a line feed."""
    if _CONTROL.search(text):
        text = _UNPRINTABLE.sub("", text)
    return text.replace("\r\n", "\n").replace("\r", "\n").strip("\n")


def escape(text: str) -> str:
    """For the content of an element, never for an attribute: quotes, which code is full of, are left short."""
    return html.escape(text, quote=False)


def block(css_class: str, content: str) -> Markup:
    """Wraps HTML in a `pre`. It has no `code` inside, which themes would restyle and make scroll."""
    return Markup(f'<pre class="{css_class}">{content}</pre>')


def is_swollen(content: str, text: str) -> bool:
    """Whether the HTML made of a text is so much larger that the text had better be shown plain."""
    return len(content) > _MOST_GROWTH * len(text) + _FREE_CHARS
