"""What runs when Claude Code ends a session."""

import json
import os
import subprocess
import sys
from pathlib import Path

from runatlas.config_file import find_config


def archive_in_background(event_json: bytes) -> None:
    """Starts `runatlas ingest` so that it outlives Claude Code, which does not wait long for its hooks."""
    event = json.loads(event_json)
    # -P keeps the project's own modules from standing in for ours.
    command = [sys.executable, "-P", "-m", "runatlas", "ingest"]
    transcript = event.get("transcript_path")
    if isinstance(transcript, str) and transcript:
        command.append(f"--ended={os.path.abspath(os.path.expanduser(transcript))}")
    subprocess.Popen(
        command,
        cwd=_folder(event.get("cwd")),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0) | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def _folder(session_cwd: object) -> Path:
    """The session may have wandered out of its project, or ended in a worktree that is now gone."""
    named = (session_cwd, os.environ.get("CLAUDE_PROJECT_DIR"))
    folders = [Path(name).absolute() for name in named if isinstance(name, str) and name]
    for folder in folders:
        project = _project_folder(folder)
        if project:
            return project
    return next(filter(Path.is_dir, folders), None) or _project_folder(Path.cwd()) or Path.cwd()


def _project_folder(folder: Path) -> Path | None:
    config = find_config(folder)
    return config.parent if config.is_file() or (config.parent / ".git").exists() else None
