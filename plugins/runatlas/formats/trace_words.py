"""The conversation as a trace file holds it: one record for each text."""

from typing import Annotated

from msgspec import Meta

from runatlas.model import STEP_ID, Record
from runatlas.model.conversation import KEPT_CHARS, Part, Words
from runatlas.model.values import MAX_COUNT, printable

# Scrubbing lengthens a text where a marker is longer than what it hides.
_ROOM_FOR_MARKERS = 4


class StepText(Record, frozen=True):
    """One text of one step."""

    step_id: Annotated[str, Meta(pattern=f"^{STEP_ID.pattern}$")]
    part: Part
    text: str
    """All of it or, if it was cut, its start."""
    cut_chars: Annotated[int, Meta(ge=0, le=MAX_COUNT)] = 0
    """How many characters are gone between `text` and `tail`."""
    tail: str = ""


def as_step_text(words: Words) -> StepText:
    """The record that is written for gated words."""
    return StepText(words.step_id, words.part, words.text, words.cut_chars, words.tail)


def as_words(record: StepText) -> Words:
    """The words of a record from someone else's file. One that is far longer than the archive keeps is cut."""
    head, tail = printable(record.text), printable(record.tail)
    if not record.cut_chars:
        head, tail = head + tail, ""
    length = len(head) + len(tail)
    limit = KEPT_CHARS[record.part]
    if length <= _ROOM_FOR_MARKERS * limit:
        return Words(record.step_id, record.part, head, record.cut_chars, tail)
    half = limit // 2
    tail = (tail if record.cut_chars else head)[-half:]
    head = head[:half]
    return Words(record.step_id, record.part, head, record.cut_chars + length - len(head) - len(tail), tail)
