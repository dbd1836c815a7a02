"""Names a session's repo, and says whether a path lies inside it. The path may come from any system."""

import os
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path

from runatlas.model.values import folder_name
from runatlas.readers.builder.worktrees import (
    Worktree,
    may_hold_other_repos,
    repos_beside,
    shares_a_branch,
    worktree_at,
)
from runatlas.repository import Repository

_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]+://|file:/")
# A home folder, a variable or a drive.
_NAMED_ROOT = re.compile(r"(?:~[^/]*|\$\{?(?:[Ee]nv:)?\w+\}?|%\w+%)(?:/|$)|[A-Za-z]:/?")
# Where systems keep their users' home folders, a whole drive, and the superuser's home on macOS.
_ABOVE_HOMES = re.compile(r"(?:[a-z]:|(?:/mnt|/cygdrive)?/[a-z]|/var|/mnt)?(?:/home|/users|/root)?/?", re.IGNORECASE)
_DRIVE_IN_GIT_BASH = re.compile(r"^/([A-Za-z])/")
_DRIVE = re.compile(r"[A-Za-z]:(?:/|$)")
# Where tools keep a repo's worktrees inside its checkout.
_NESTED_WORKTREE = re.compile(r"/(?:\.[\w-]+/worktrees|\.worktrees)/[^/]+")
_PULL_REQUEST = re.compile(r"/([\w.-]+)/(?:pull|pulls|pull-requests|-/merge_requests)/\d+")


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

    def __init__(self, cwd: str | None, branches: Sequence[str] = (), pull_requests: Sequence[str] = ()) -> None:
        self._cwd = resolve(cwd, None) if cwd else None
        self.name: str | None = None
        """None if nothing tells it. A worktree's own name never stands for it."""
        self.default_branch: str | None = None
        self._doubtful_root: str | None = None
        roots = self._identify(self._cwd, branches, pull_requests) if self._cwd else set()
        # The innermost first, since a worktree may lie inside the main checkout.
        self._roots = sorted(filter(_may_be_a_repo, roots), key=len, reverse=True)
        self._on_disk: dict[str, Repository | None] = {}

    def _identify(self, cwd: str, branches: Sequence[str], pull_requests: Sequence[str]) -> set[str]:
        """Sets the name and the default branch, and returns the checkouts."""
        if repository := _repository_at(cwd):
            # Git knows the folder by its real path, and the transcript perhaps through a link.
            below = Path(cwd).resolve().relative_to(repository.root).as_posix()
            return self._ask_git(repository) | {cwd.removesuffix(f"/{below}")}
        worktree = worktree_at(cwd, branches)
        root, name, main = worktree or Worktree(cwd)
        roots = {root, main or root}
        beside = (found for found in repos_beside(cwd) if shares_a_branch(found, branches))
        if repository := _repository_at(main) or next(beside, None):
            return self._ask_git(repository) | roots
        self.name = name or _repo_of(pull_requests)
        if worktree and may_hold_other_repos(worktree):
            self._doubtful_root = main
        if worktree or not folder_name(cwd):
            return roots
        if self.name and f"/{self.name}/" in cwd and folder_name(cwd) != self.name:
            # It ran in a subfolder of the repo that its pull requests name.
            return {cwd.rpartition(f"/{self.name}/")[0] + f"/{self.name}"}
        self.name = self.name or folder_name(cwd)
        return roots

    def _ask_git(self, repository: Repository) -> set[str]:
        self.name = repository.name
        self.default_branch = repository.default_branch
        return {folder.as_posix() for folder in repository.worktrees}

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

    def leads_elsewhere(self, path: str) -> bool:
        """Whether a file below a checkout may still not be the repo's.

        It may lie in this user's home folder, in another repository, or behind a link that leads out.
        """
        path = self.absolute(path)
        root = next((root for root in self._roots if _is_within(path, root)), "")
        home = Path(os.path.expanduser("~")).as_posix()
        if root == self._doubtful_root or (_is_within(home, root) and _is_within(path, home)):
            return True
        if root not in self._on_disk:
            self._on_disk[root] = Repository(Path(root)) if os.path.isabs(root) and os.path.isdir(root) else None
        repository = self._on_disk[root]
        return repository is not None and not repository.holds(posixpath.dirname(path))

    def shortened(self, text: str) -> str:
        """An absolute path inside a checkout, from that checkout's root. Any other text stays as it is."""
        slashed = text.replace("\\", "/")
        if not slashed.startswith("/") and not _DRIVE.match(slashed):
            return text
        inside = self.relative(text)
        if not inside or not slashed.endswith(inside):
            return text
        # Its own spelling, since a backslash in a search pattern parts no folders.
        return text[-len(inside) :]


def _may_be_a_repo(folder: str) -> bool:
    """A home folder is no repo, and neither is a folder that holds one."""
    return bool(folder_name(folder)) and not _NAMED_ROOT.fullmatch(folder) and not _ABOVE_HOMES.fullmatch(folder)


def _repository_at(folder: str | None) -> Repository | None:
    if not folder or not os.path.isabs(folder) or not os.path.isdir(folder):
        return None
    repository = Repository(Path(folder))
    # A home folder is no repo, even if it is under version control.
    return repository if repository.git_dir and folder_name(str(repository.root)) else None


def _repo_of(pull_requests: Sequence[str]) -> str | None:
    """The repo that they all name, if they agree."""
    names = {match[1] for match in map(_PULL_REQUEST.search, pull_requests) if match}
    return names.pop() if len(names) == 1 else None


def _is_within(path: str, root: str) -> bool:
    if _DRIVE.match(root):
        path, root = path.lower(), root.lower()
    return path == root or path.startswith(root + "/")
