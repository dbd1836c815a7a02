"""Where a folder's page and a file's entry lie. An address depends on the repo and the path alone, so it lasts."""

import hashlib
import posixpath

from runatlas.pages.page import Links


def file_href(links: Links, repo: str | None, path: str) -> str:
    """The address of a changed file's entry. Only a file inside the repo has one."""
    return f"{links.page(folder_path(repo, posixpath.dirname(path)))}#{file_anchor(path)}"


def folder_path(repo: str | None, folder: str) -> str:
    """Where a folder's page lies, below the prefix. The repo's root is the empty folder."""
    return f"files/{_digest(repo or '', folder)}/"


def file_anchor(path: str) -> str:
    """What follows `#` in a link to a file's entry."""
    return f"file-{_digest(path)}"


def repo_name(repo: str | None) -> str:
    """What pages call a repo. The sessions whose repo nothing names are taken together."""
    return repo or "(repo unknown)"


def _digest(*names: str) -> str:
    """A name may hold any character and be of any length, which an address may not."""
    return hashlib.sha256("\n".join(names).encode(errors="replace")).hexdigest()[:12]
