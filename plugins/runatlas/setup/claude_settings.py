"""Adds the hook to a project's Claude Code settings."""

import json
import re

from runatlas.errors import RunatlasError

# The settings are shared, and a teammate may not have runatlas. This reads alike in sh and in PowerShell, which
# has no `true` and before version 7 no `||`. Thanks to the space, cmd.exe passes the rest as ignored arguments.
COMMAND = "runatlas hook ; exit 0"
_EARLIER_COMMAND = "runatlas hook || true"
_OURS = re.compile(r"""runatlas(?:\.exe)?["']?\s+hook\b""")


def with_hook(text: str, name: str) -> str:
    """The settings with a SessionEnd hook, in the file's own indentation. One that is there is not doubled."""
    try:
        settings = json.loads(text.rstrip() or "{}")
    except (ValueError, RecursionError) as error:
        raise RunatlasError(f"{name}: not valid JSON ({error}); mend it and run init again.") from error
    hooks = settings.setdefault("hooks", {}) if isinstance(settings, dict) else None
    groups = hooks.setdefault("SessionEnd", []) if isinstance(hooks, dict) else None
    if not isinstance(groups, list):
        raise RunatlasError(f"{name}: expected an object whose hooks.SessionEnd is a list; mend it and run init again.")
    if any(_OURS.search(command) for group in groups for command in _commands(group)):
        return text.replace(json.dumps(_EARLIER_COMMAND), json.dumps(COMMAND))
    groups.append({"hooks": [{"type": "command", "command": COMMAND}]})
    indent = re.search(r'^[ \t]+(?=")', text, re.MULTILINE)
    written = json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
    return written.replace("\n", "\r\n" if "\r\n" in text else "\n")


def _commands(group: object) -> list[str]:
    if not isinstance(group, dict) or not isinstance(group.get("hooks"), list):
        return []
    return [str(hook.get("command")) for hook in group["hooks"] if isinstance(hook, dict)]
