"""How one session leads to another."""

from typing import Literal

from runatlas.model.evidence import Evidence
from runatlas.model.record import Record


class SessionLink(Record, frozen=True):
    """From the earlier session to the later."""

    from_id: str
    to_id: str
    kind: Literal["fork", "hand_off"]
    source: Evidence | None
