"""Claude Code names some things by the start of their prompt. A name is published where a prompt is not."""

import re

_TASK_PREAMBLE = re.compile(r"^\[Workflow harness[^\n]*\n", re.MULTILINE)
_BRANCH_TITLE = re.compile(r"\((?:Branch|Fork)(?: \d+)?\)\s*\Z")
_RETRY = re.compile(r" \([^()]*retry[^()]*\)\Z")
_SHORTEST_QUOTE = 24
_SENTENCE_WORDS = 8


def without_preamble(prompt: str | None) -> str | None:
    """A run may relay the user's request first. Its task follows the last preamble, and is indented."""
    return _TASK_PREAMBLE.split(prompt)[-1] if prompt and _TASK_PREAMBLE.match(prompt) else prompt


def is_branch_title(title: str) -> bool:
    """Unless the user names a branch, its title is the origin's first prompt, and nothing tells which it is."""
    return bool(_BRANCH_TITLE.search(title))


def step_label(label: str | None, prompt: str | None) -> str | None:
    """A script that gives an agent no label gets the start of its prompt. Without the prompt, a sentence is suspect."""
    if label and not prompt:
        return label if len(label.split()) < _SENTENCE_WORDS else None
    start, text = _RETRY.sub("", label or "").rstrip("…."), _flat(prompt)
    return None if text.rstrip(".") == start or (text.startswith(start) and len(start) >= _SHORTEST_QUOTE) else label


def unless_quoted(label: str | None, prompt: str | None) -> str | None:
    passage = _flat(label).rstrip("….")
    return None if len(passage) >= _SHORTEST_QUOTE and passage in _flat(prompt) else label


def _flat(text: str | None) -> str:
    return " ".join((text or "")[:8000].split())
