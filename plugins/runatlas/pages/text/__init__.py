"""Turns the text of a transcript into HTML in which it is still only text.

Each function returns one block element, styled by `assets/text.css`. It holds no id, loads nothing, and is at most
a small multiple of the text's size. The text must have passed the gate: nothing here scrubs.
"""

from runatlas.pages.text.diffs import diff
from runatlas.pages.text.markdown import prose
from runatlas.pages.text.plain import output
from runatlas.pages.text.source import code

__all__ = ["code", "diff", "output", "prose"]
