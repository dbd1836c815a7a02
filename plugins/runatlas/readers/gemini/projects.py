"""Finds the folder in which a session ran. A chat file holds only its SHA-256."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from runatlas.model.files import SessionFiles, SourceFile
from runatlas.model.values import PATH_CHARS
from runatlas.readers.gemini.layout import is_in_chats
from runatlas.readers.jsonl import NoticeLog, Reader, start_of

_SEPARATOR = re.compile(r"[\\/]|\Z")


class _Projects(Struct):
    projects: dict[str, str] = {}
    """The name of each project's folder, by its working directory."""


_PROJECTS = Reader(_Projects)


def registered_folder(session: SessionFiles) -> str | None:
    """What the harness noted beside the chats, or in its list of projects."""
    projects = dict.fromkeys(
        Path(file.path).parents[file.name.count("/") + 1] for file in session.files if is_in_chats(file.path)
    )
    for project in projects:
        if folder := start_of(str(project / ".project_root")).strip():
            return folder
    for project in projects:
        listed = _PROJECTS.document(SourceFile(str(project.parent.parent / "projects.json"), 0, 0), NoticeLog())
        for folder, name in listed.projects.items() if listed else ():
            # Before 0.29 the project's folder was named by the hash.
            if project.name in (name, _hash_of(folder)):
                return folder
    return None


def folder_with_hash(project_hash: str | None, paths: Iterable[str]) -> str | None:
    """The one of these paths, or of the folders above them, that has this hash."""
    if not project_hash:
        return None
    folders = (folder for path in paths for folder in _downwards(path[:PATH_CHARS]))
    return next((folder for folder in folders if _hash_of(folder) == project_hash), None)


def _downwards(path: str) -> Iterator[str]:
    return (path[: separator.start()] for separator in _SEPARATOR.finditer(path))


def _hash_of(folder: str) -> str:
    return hashlib.sha256(folder.encode(errors="replace")).hexdigest()
