"""Says whether a path in a transcript lies inside the session's repo. It may come from any system."""

import os
import posixpath
import re
from pathlib import Path

from runatlas.model.values import folder_name
from runatlas.repository import Repository

_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]+://")
# A home folder, a variable or a drive.
_NAMED_ROOT = re.compile(r"(?:~[^/]*|\$\{?\w+\}?|%\w+%)(?:/|$)|[A-Za-z]:/?")
_DRIVE_IN_GIT_BASH = re.compile(r"^/([A-Za-z])/")
_DRIVE = re.compile(r"[A-Za-z]:(?:/|$)")
# Where tools keep a repo's worktrees inside its checkout.
_NESTED_WORKTREE = re.compile(r"/(?:\.[\w-]+/worktrees|\.worktrees)/[^/]+")


def resolve(path: str, cwd: str | None) -> str:
    """The path with `/`, and without `.` or `..`. It stays relative if `cwd` is not known."""
    path = path.replace("\\", "/")
    if _ADDRESS.match(path):
        return path
    if cwd and not path.startswith("/") and not _NAMED_ROOT.match(path):
        path = cwd.replace("\\", "/") + "/" + path
    root = _NAMED_ROOT.match(path)
    if root is None:
        return posixpath.normpath(path)
    # A `..` must not take the root away, or the rest would seem to lie in the repo.
    below = posixpath.normpath(path[root.end() :].lstrip("/"))
    return root[0] if below == "." else root[0] + below


class SessionRepo:
    """The checkouts of the repo in which a session ran: from git where the folder exists, else from its path."""

    def __init__(self, cwd: str | None) -> None:
        self._cwd = resolve(cwd, None) if cwd else None
        # The innermost first, since a worktree may lie inside the main checkout.
        self._roots = sorted(_checkouts(self._cwd), key=len, reverse=True) if self._cwd else []

    @property
    def is_known(self) -> bool:
        """False if the session names no folder, or ran in a home folder. Then every path is outside."""
        return bool(self._roots)

    def absolute(self, path: str) -> str:
        """The path as seen from the session's folder."""
        if self._cwd and _DRIVE.match(self._cwd):
            path = _DRIVE_IN_GIT_BASH.sub(r"\1:/", path)
        return resolve(path, self._cwd)

    def relative(self, path: str) -> str | None:
        """The path from the root of its checkout: empty for the root itself, and None if it lies outside."""
        path = self.absolute(path)
        for root in self._roots:
            if _is_within(path, root):
                below = path[len(root) :]
                worktree = _NESTED_WORKTREE.match(below)
                return below[worktree.end() if worktree else 0 :].lstrip("/")
        return None


def _checkouts(cwd: str) -> set[str]:
    roots = {cwd}
    if worktree := _NESTED_WORKTREE.search(cwd):
        roots = {cwd[: worktree.start()]}
    if os.path.isabs(cwd) and os.path.isdir(cwd):
        repository = Repository(Path(cwd))
        if repository.git_dir and folder_name(str(repository.root)):
            roots = {folder.as_posix() for folder in repository.worktrees}
            # Git knows the folder by its real path, and the transcript perhaps through a link.
            below = Path(cwd).resolve().relative_to(repository.root).as_posix()
            roots.add(cwd.removesuffix(f"/{below}"))
    # A home folder is no repo, even if it is under version control.
    return {root for root in roots if folder_name(root)}


def _is_within(path: str, root: str) -> bool:
    if _DRIVE.match(root):
        path, root = path.lower(), root.lower()
    return path == root or path.startswith(root + "/")
