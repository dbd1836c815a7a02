"""Finds pull requests, commits and project-graph receipts, but only in the output of the call that made them."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from runatlas.model import Span
from runatlas.model.values import one_line
from runatlas.readers.builder.paths import resolve

_OPENS_PULL_REQUEST = re.compile(r"\bgh +pr +create\b")
_PULL_REQUEST = re.compile(r"https://[\w.-]+/[\w.-]+/[\w.-]+/pull/\d+")
_WRITES_RECORD = re.compile(r"\brunatlas\b.{0,200}\bproject\b.{0,200}\b(?:decide|invoke|link)\b", re.DOTALL)
_RECEIPT = re.compile(r"\brecorded ([0-9A-HJKMNP-TV-Z]{26})\b")
_COMMITS = re.compile(r"\bgit\b.{0,200}?\b(?:commit|cherry-pick|revert|rebase|merge|am)\b")
_COMMIT = re.compile(r"^\[(.{1,200}?) ([0-9a-f]{7,40})\] ([^\r\n]*)", re.MULTILINE)
_ONLY_READS = re.compile(r"\b(?:cat|head|tail|less|grep|rg|sed|awk|jq|echo|printf|gh|curl|git +(?:log|show|diff))\b")
_CHANGES_FOLDER = re.compile(
    r"""(?:(?:^|[;&|(\n])\s*(?:cd|pushd)|(?P<once>\bgit)\s+-C)\s+(?:"(?P<a>[^"]*)"|'(?P<b>[^']*)'|(?P<c>[^\s;&|]+))"""
)
_FINISHED_SUBSHELL = re.compile(r"\(\s*(?:cd|pushd)\s[^()]*\)")
_SCRATCH = re.compile(r"mktemp|\$\{?(?:TMP|TEMP)|=[\"']?(?:/private)?/tmp\b", re.IGNORECASE)
_SCRATCH_FOLDER = "/tmp/scratch"


class Made(Struct, gc=False):
    """Something that a call made."""

    kind: Literal["pr", "commit", "receipt", "call"]
    value: str
    step_id: str
    subject: str | None = None
    folder: str | None = None
    """Where git ran, if that is known. The commit counts only if this lies in the session's repo."""


def made_by(call: Span, output: str, command: str | None, cwd: str | None, branch: str | None) -> Iterator[Made]:
    """What a call made. The same words in the output of any other call are only being read."""
    step_id = call.id or ""
    if writes_project_graph(call) or (command and "runatlas" in command and _WRITES_RECORD.search(command)):
        yield from (Made("receipt", receipt, step_id) for receipt in _RECEIPT.findall(output))
    if not command:
        return
    if "gh " in command and _OPENS_PULL_REQUEST.search(command):
        yield from (Made("pr", url, step_id) for url in _PULL_REQUEST.findall(output))
    if output.startswith("[") or "\n[" in output:
        yield from _commits(step_id, output, command, cwd, branch)


def writes_project_graph(call: Span) -> bool:
    """Users choose the MCP server's name, so only the tool's own is known. A device is called by writing to it."""
    name = call.tool or ""
    if call.action == "other" and call.text and "://mcp_" in call.text:
        name = call.text.partition("://")[2]
    return name.startswith("mcp_") and name.endswith(("_emit", "_invoke"))


def _commits(step_id: str, output: str, command: str, cwd: str | None, branch: str | None) -> Iterator[Made]:
    git = _COMMITS.search(command)
    # A script may commit too, but so may the tests that it runs, in repos of their own.
    if git is None and _ONLY_READS.match(command.lstrip()):
        return
    folder = _folder_after(command[: git.end()] if git else command, cwd)
    for printed_branch, commit, subject in _COMMIT.findall(output):
        if git or (printed_branch == branch and not _SCRATCH.search(command)):
            yield Made("commit", commit, step_id, one_line(subject), folder)


def _folder_after(command: str, cwd: str | None) -> str | None:
    """The folder in which the last part of a command runs, as far as the text shows."""
    shell_folder = cwd
    git_folder = None
    command = _FINISHED_SUBSHELL.sub("", command)
    for change in _CHANGES_FOLDER.finditer(command):
        named = change["a"] or change["b"] or change["c"] or "."
        if "$" in named or "`" in named:
            folder = _SCRATCH_FOLDER if _SCRATCH.search(command) else None
        elif named == "-":
            folder = cwd
        else:
            folder = resolve(_with_home(named, cwd), shell_folder)
        if not change["once"]:
            shell_folder = folder
        elif not re.search(r"[;&|\n]", command[change.end() :]):
            git_folder = folder
    return git_folder or shell_folder


def _with_home(folder: str, cwd: str | None) -> str:
    home = re.match(r"/(?:home|Users)/[^/]+|/root\b", cwd or "")
    return home[0] + folder[1:] if home and folder.startswith("~/") else folder
