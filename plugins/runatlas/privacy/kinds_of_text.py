"""What each privacy level lets out, in the words that `export` and a build say."""

from runatlas.model import LEVELS, Level

# What a level adds to those below it.
_ADDS: dict[Level, tuple[str, ...]] = {
    "structure": (),
    "labels": (
        "titles",
        "task descriptions",
        "names of agents, repos and branches",
        "pull requests",
        "commit subjects",
        "paths of changed files in the repo",
    ),
    "full": ("prompts", "answers", "messages", "todos", "a line for each tool call", "paths outside the repo"),
}


def kinds_of_text(level: Level) -> str:
    """A sentence that names the text which may be written at a level."""
    kinds = [kind for lower in LEVELS[: LEVELS.index(level) + 1] for kind in _ADDS[lower]]
    return f"Text at {level}: {'; '.join(kinds) or 'none from the sessions'}."
