"""Claude Code names some things by the start of a prompt that is not on record, so the builder cannot compare them."""

import re

_TASK_PREAMBLE = re.compile(r"^\[Workflow harness[^\n]*\n", re.MULTILINE)
_BRANCH_TITLE = re.compile(r"\((?:Branch|Fork)(?: \d+)?\)\s*\Z")
_SENTENCE_WORDS = 8


def without_preamble(prompt: str | None) -> str | None:
    """A run may relay the user's request first. Its task follows the last preamble, and is indented."""
    return _TASK_PREAMBLE.split(prompt)[-1] if prompt and _TASK_PREAMBLE.match(prompt) else prompt


def is_branch_title(title: str) -> bool:
    """Unless the user names a branch, its title is the origin's first prompt, and nothing tells which it is."""
    return bool(_BRANCH_TITLE.search(title))


def is_sentence(label: str) -> bool:
    """A script that gives an agent no label gets the start of its prompt, so a long label is suspect."""
    return len(label.split()) >= _SENTENCE_WORDS
