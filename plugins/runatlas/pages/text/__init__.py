"""Turns the text of a transcript into HTML in which it is still only text."""

from markupsafe import Markup


def prose(text: str) -> Markup:
    """A prompt or a reply."""
    return Markup('<div class="ra-prose">{}</div>').format(text)


def code(text: str, language_or_path: str = "") -> Markup:
    """Source code or a command."""
    return Markup('<pre class="ra-code">{}</pre>').format(text)


def diff(text: str) -> Markup:
    """A unified diff."""
    return code(text)


def output(text: str) -> Markup:
    """What a program printed."""
    return code(text)
