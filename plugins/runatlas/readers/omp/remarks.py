"""What was said to an agent, without the harness's own wrapping."""

import re

from runatlas.model import RemarkKind
from runatlas.readers.untyped import Fields, rows, word

_ASSIGNMENT_PREFIX = "Complete assignment thoroughly:"
_TAG = re.compile(
    r"</?(?:system-(?:notice|reminder|interrupt|directive)|irc|advisory|task-result|output|preview|meta)"
    r"(?: [^<>\n]{0,1000})?>\n?"
)


def without_tags(text: str) -> str:
    """The words of a text that the harness wrote or wrapped. Never used on what a person typed."""
    return _TAG.sub("", text).strip()


def assignment_in(text: str) -> str:
    """What a parent asked of its child."""
    return text.removeprefix(_ASSIGNMENT_PREFIX).strip()


def delivered(custom_type: str | None, content: str, details: Fields) -> tuple[RemarkKind, str]:
    """The kind and the words of a message that the harness put into the conversation."""
    if custom_type == "irc:incoming":
        return "message", without_tags(word(details.get("message")) or content)
    if custom_type == "advisor":
        notes = "\n\n".join(word(note.get("note")) for note in rows(details.get("notes")))
        return "message", notes or without_tags(content)
    if custom_type == "skill-prompt":
        # The content is the whole skill, which nobody typed.
        return "command", f"/skill:{word(details.get('name'))} {word(details.get('args'))}".strip()
    if custom_type == "async-result":
        jobs = rows(details.get("jobs")) or [details]
        is_from_agents = all(job.get("type") == "task" for job in jobs)
        return ("notification" if is_from_agents else "output"), without_tags(content)
    return "reminder", without_tags(content)
