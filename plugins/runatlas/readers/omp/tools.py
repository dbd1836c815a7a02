"""The built-in tools, and what a call of one means."""

from typing import Literal

from runatlas.model import Record, Reference
from runatlas.model.values import one_line
from runatlas.readers.omp.entries import Fields, rows, word
from runatlas.readers.references import Kind, made, may_make

SPAWN_TOOLS = frozenset({"task", "subagent"})
YIELD_TOOLS = frozenset({"yield", "submit_result", "complete"})
TODO_TOOLS = frozenset({"todo", "todo_write"})
PEER_TOOLS = frozenset({"hub", "irc", "job", "wait", "poll", "await", "cancel_job"})
_PI_TOOLS = frozenset({"read", "bash", "edit", "write", "grep", "find", "ls"})
_OMP_TOOLS = frozenset(
    {"advise", "ask", "ast_edit", "ast_grep", "browser", "checkpoint", "debug", "eval", "glob", "lsp", "rewind"}
    | {"context_notes", "github", "goal", "ida", "learn", "manage_skill", "memory_edit", "new_context", "recall"}
    | {"reflect", "retain", "search", "security_scan", "think", "web_search"}
)
BUILT_IN_TOOLS: frozenset[str] = _PI_TOOLS | _OMP_TOOLS | SPAWN_TOOLS | YIELD_TOOLS | TODO_TOOLS | PEER_TOOLS

_TELLING_ARGUMENTS = ("command", "pattern", "query", "url", "path", "i")


class Call(Record, frozen=True):
    """A tool call that has no result yet."""

    id: str
    tool: str
    arguments: Fields
    start_ms: int
    response: str
    """The key of the response that made it."""

    @property
    def line(self) -> str | None:
        return next((line for key in _TELLING_ARGUMENTS if (line := one_line(self.arguments.get(key)))), None)

    @property
    def is_send(self) -> bool:
        if self.tool == "write":
            return word(self.arguments.get("path")).startswith("agent://")
        return self.concerns_peers and self.arguments.get("op") == "send"

    @property
    def concerns_peers(self) -> bool:
        # With a `name`, the hub manages a process.
        return self.tool in PEER_TOOLS and not self.arguments.get("name")


def span_kind(call: Call, details: Fields | None) -> Literal["tool", "wait", "ask"]:
    """`details` is None while the call has no result."""
    if call.tool == "ask":
        return "ask"
    if call.tool in SPAWN_TOOLS:
        # A background spawn is answered at once, so one without an answer blocks.
        return "wait" if details is None or rows(details.get("results")) else "tool"
    jobs = rows(details.get("jobs")) if details else []
    only_shell_jobs = bool(jobs) and all(job.get("type") in ("bash", "eval") for job in jobs)
    return "wait" if call.concerns_peers and _blocks(call) and not only_shell_jobs else "tool"


def waited_for(call: Call, details: Fields) -> str | None:
    """The name of the one agent that a wait is for. The result's own `from` is the waiter."""
    children = rows(details.get("results"))
    named = children[0].get("id") if len(children) == 1 else call.arguments.get("to" if call.is_send else "from")
    return word(named) or None


def _blocks(call: Call) -> bool:
    arguments = call.arguments
    if call.tool == "job":
        return bool(arguments.get("poll")) or not (arguments.get("list") or arguments.get("cancel"))
    awaited = arguments.get("await") or arguments.get("awaitReply")
    return call.tool in ("wait", "poll", "await") or arguments.get("op") == "wait" or bool(awaited)


def references(call: Call, output: str, agent_id: str) -> list[Reference]:
    """What a call made. The same words in the output of any other call are only being read."""
    kinds: tuple[Kind, ...] = ("receipt",) if _is_runatlas_tool(call) else may_make("", call.arguments.get("command"))
    return [Reference(kind, value, agent_id) for kind, value in made(kinds, output)]


def _is_runatlas_tool(call: Call) -> bool:
    # OMP can mount an MCP tool as a device, which is called by writing to it.
    path = word(call.arguments.get("path"))
    name = path.removeprefix("xd://") if call.tool == "write" and path.startswith("xd://") else call.tool
    return name.startswith("mcp_") and "runatlas" in name
