"""Tells from a folder's path, and the branches that were checked out in it, whose worktree it is."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from runatlas.model.values import folder_name
from runatlas.repository import Repository

# Most repos have these, so being on one tells nothing of which repo it is.
_COMMON_BRANCHES = frozenset(("HEAD", "main", "master", "trunk", "develop", "dev"))
# Folders that hold many repos.
_COMMON_FOLDERS = frozenset(("code", "dev", "git", "projects", "repos", "src", "tmp", "work", "workspace"))
_WORKTREES_FOLDER = re.compile(
    r"(?:/\.[\w-]+/worktrees|/\.[\w-]+-worktrees|/\.?worktrees|/conductor/workspaces|(?<!/)[._-]+worktrees)/(?=[^/])"
)
_GENERATED_ID = re.compile(r"[0-9a-f-]{4,36}")
# A date, or the number of a ticket.
_LEADING_NUMBER = re.compile(r"\d{3,}-")
_SEPARATOR = re.compile(r"[._-]")


class Worktree(NamedTuple):
    """A checkout that is not its repo's main one."""

    root: str
    repo: str | None = None
    """The repo's name, if the path shows it."""
    main: str | None = None
    """The main checkout, if the path shows it."""


def worktree_at(cwd: str, branches: Sequence[str]) -> Worktree | None:
    """The worktree in which a folder lies, by the usual layouts. The folder need not exist."""
    match = _WORKTREES_FOLDER.search(cwd)
    if match is None:
        return _named_for_a_branch(cwd, branches)
    owner, holder, below = cwd[: match.start()], cwd[: match.end()], cwd[match.end() :]
    name = folder_name(owner)
    is_shared = match[0] == "/worktrees/" and (name or "").lower() in _COMMON_FOLDERS
    if name and not is_shared and "conductor" not in match[0]:
        return Worktree(holder + _worktree_name(below, branches), name, owner)
    # One folder for the worktrees of all repos: `REPO/NAME`, or `ID/REPO`.
    first, _, rest = below.partition("/")
    if not rest or _worktree_name(below, branches) != first:
        return Worktree(holder + _worktree_name(below, branches))
    second = _worktree_name(rest, branches)
    is_id = _GENERATED_ID.fullmatch(first) and not first.isalpha()
    return Worktree(f"{holder}{first}/{second}", second if is_id else first)


def may_hold_other_repos(worktree: Worktree) -> bool:
    """Whether what its path suggests as the main checkout may as well be a folder of several repos."""
    if worktree.main is None:
        return False
    return worktree.root.startswith(f"{worktree.main}/worktrees/") or (worktree.repo or "").lower() in _COMMON_FOLDERS


def repos_beside(cwd: str | None) -> Iterator[Repository]:
    """The repos of which a folder that is gone may have been a worktree: it lay beside one, under its name."""
    if not cwd or "\0" in cwd or not os.path.isabs(cwd) or os.path.exists(cwd):
        return
    for folder, checkouts in _namesakes(cwd):
        if _has_git(folder):
            return
        yield from (Repository(checkout) for checkout in checkouts if _has_git(checkout))


def shares_a_branch(repository: Repository, branches: Sequence[str]) -> bool:
    """Whether the repo has one of these branches, other than those that any repo may have."""
    telling = set(branches) - _COMMON_BRANCHES - {repository.default_branch}
    return not telling.isdisjoint(repository.branches)


@lru_cache(maxsize=4096)
def _namesakes(cwd: str) -> list[tuple[Path, list[Path]]]:
    """Each folder from `cwd` upwards, with the checkouts that it may be named for, the likeliest first.

    Every scan asks about every other repo's sessions, and many of them share a folder.
    """
    namesakes = []
    for folder in (Path(cwd), *Path(cwd).parents):
        checkouts = [folder.parent / folder.name[: cut.start()] for cut in _SEPARATOR.finditer(folder.name, 1)]
        if folder.parent.name in ("worktrees", ".worktrees"):
            checkouts.append(folder.parent.parent / folder.name)
        namesakes.append((folder, checkouts[::-1]))
    return namesakes


def _has_git(folder: Path) -> bool:
    return os.path.exists(os.path.join(folder, ".git"))


def _worktree_name(below: str, branches: Sequence[str]) -> str:
    """One that is named for a branch such as `jo/fix` lies as many folders deep, even after it changes branch."""
    parts = below.split("/")
    for branch in branches:
        if f"{below}/".startswith(f"{branch}/"):
            return branch
    if any(branch.startswith(f"{parts[0]}/") for branch in branches):
        return "/".join(parts[:2])
    return parts[0]


def _named_for_a_branch(cwd: str, branches: Sequence[str]) -> Worktree | None:
    """`git worktree add ../fix-tax` names the branch for the folder, and `../shop-fix-tax` is as usual."""
    for branch in branches:
        # A plain word may as well be a repo's name, or part of one.
        if not re.search(r"[/\d_-]", branch):
            continue
        if "/" in branch and f"/{branch}/" in f"{cwd}/":
            return Worktree(f"{cwd}/".partition(f"/{branch}/")[0] + f"/{branch}")
        name = posixpath.basename(cwd)
        for spelling in (branch.replace("/", "-"), posixpath.basename(branch)):
            if name == spelling == branch.replace("/", "-"):
                return Worktree(cwd)
            repo = name.removesuffix(spelling)
            if repo != name and repo.endswith(("-", "_", ".")) and not spelling.isalpha():
                return Worktree(cwd, repo.rstrip("-_.") or None)
    return Worktree(cwd) if any(_is_named_alike(cwd, branch) for branch in branches) else None


def _is_named_alike(cwd: str, branch: str) -> bool:
    """Whether a folder is named as its branch is, as happens when a worktree has moved on to the next branch."""
    parent, name = posixpath.split(cwd)
    number = _LEADING_NUMBER.match(name)
    if number and branch.startswith(number[0]):
        return True
    # `jo/fix-the-tax` on `jo/next`. A home folder and `github.com/jo` hold repos, and those have short names.
    holds_repos = not folder_name(parent) or "." in posixpath.basename(posixpath.dirname(parent))
    return not holds_repos and name.count("-") > 1 and branch.startswith(f"{posixpath.basename(parent)}/")
