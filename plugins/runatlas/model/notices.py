"""What could not be read."""

from operator import attrgetter
from typing import Literal

from runatlas.model.record import Entry, Layout

Damage = Literal["not_a_record", "cut_off", "too_long", "too_deep", "odd_field", "unreadable"]
DAMAGE_WORDS: dict[Damage, str] = {
    "not_a_record": "text that is no whole record was skipped",
    "cut_off": "the last record is cut off, and was skipped",
    "too_long": "a line over 64 MiB was skipped",
    "too_deep": "a line nested too deeply was skipped",
    "odd_field": "a field of an unexpected type was ignored",
    "unreadable": "the file could not be read",
}


class Notice(Entry, frozen=True):
    """Something that could not be read."""

    damage: Damage
    file: str
    """Its name below the project's folder."""
    line: int | None = None
    count: int = 1
    """How many lines of the file have this damage; `line` is the first."""

    LAYOUT = Layout(key=attrgetter("damage", "file"))
