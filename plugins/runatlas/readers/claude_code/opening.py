"""What a session's first records say about the session that handed it its work."""

import re

from msgspec import Struct

from runatlas.model.ids import UUID
from runatlas.readers.claude_code.records import Line
from runatlas.readers.claude_code.remarks import is_plan

_POINTER = "read the full transcript at: "
_TRANSCRIPT = re.compile(rf"[/\\]({UUID})\.jsonl")


class Opening(Struct):
    """It is read from the user's records that come before main's first response."""

    has_plan: bool = False
    named_session: str | None = None
    """The session whose transcript Claude Code pointed to, after a plan or a summary."""

    def read(self, line: Line, text: str) -> None:
        """Takes one such record. A person who types a transcript's path hands nothing on."""
        if is_plan(line, text):
            self.has_plan = True
        elif not line.is_compact_summary:
            return
        # The plan is the model's text, and may quote anything.
        own_words = text.replace(line.plan_content or "", "")
        _, pointer, rest = own_words.rpartition(_POINTER)
        if pointer and (named := _TRANSCRIPT.search(rest.partition("\n")[0])):
            self.named_session = named[1]
