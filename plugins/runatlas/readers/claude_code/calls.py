"""A tool call and what its result says."""

import re

from msgspec import Raw, Struct

from runatlas.model.values import bounded, one_line
from runatlas.readers import references
from runatlas.readers.claude_code.records import TOOL_RESULTS, Block, ToolInput, ToolResult, text_of

SPAWNING_TOOLS = frozenset({"Agent", "Task"})
ASKING_TOOLS = frozenset({"AskUserQuestion", "ExitPlanMode"})
READING_TOOLS = frozenset({"TaskOutput", "AgentOutputTool"})
HAND_BACK = "SubagentHandback"
_ORCHESTRATING_TOOLS = SPAWNING_TOOLS | READING_TOOLS | {"Skill", "Workflow", "SendMessage", "TaskStop", HAND_BACK}
_TODO_TOOLS = frozenset({"TodoWrite", "TaskCreate", "TaskUpdate"})
_READ_IN_FULL = _ORCHESTRATING_TOOLS | _TODO_TOOLS

_LINE_CHARS = 160
_NO_INPUT = ToolInput()
# Results in agent files have no `toolUseResult`. A report's own lines are indented, so it cannot forge these.
_AGENT_ID = re.compile(r"^agentId: ([\w@.-]+)", re.MULTILINE)
_RUN_ID = re.compile(r"^Run ID: (wf_[\w-]+)", re.MULTILINE)
_TEAMMATE = re.compile(r"Spawned successfully[^\n]*\nagent_id: ([^@\n]+)@([^\n]+)")
_DECLINED = re.compile(r'\{\s*"success":\s*false')
_LAUNCHED = ("Async agent launched", "Spawned successfully")


class Call(Struct, gc=False):
    id: str
    tool: str
    response_key: str
    start_ms: int | None
    line: str | None = None
    input: ToolInput | None = None
    """Kept only for the tools that the graph is built from."""
    may_make: tuple[references.Kind, ...] = ()
    answered: bool = False
    end_ms: int | None = None
    failed: bool = False
    result: ToolResult | None = None
    answer: str | None = None
    made: tuple[tuple[references.Kind, str], ...] = ()

    @property
    def arguments(self) -> ToolInput:
        return self.input or _NO_INPUT

    @property
    def status(self) -> str | None:
        return self.result.status if self.result else None

    @property
    def given_name(self) -> str | None:
        """The harness numbers a name that is taken, and may choose the team itself, so the result comes first."""
        return one_line((self.result and self.result.name) or self.arguments.name)

    @property
    def team(self) -> str | None:
        return one_line((self.result and self.result.team_name) or self.arguments.team_name)

    @property
    def only_launches(self) -> bool:
        """Its result marks the start of background work, not the end."""
        if self.result and self.result.status:
            return self.result.status.endswith(("_launched", "_spawned")) or bool(self.result.background)
        return self.arguments.run_in_background in (True, "true") or (self.answer or "").startswith(_LAUNCHED)

    @property
    def delivered(self) -> bool:
        """A message that reached nobody is no error, and in an agent file only the result's text says so."""
        declined = (self.result and self.result.success is False) or _DECLINED.match(self.answer or "")
        return not self.failed and not declined

    def finish(self, block: Block, detail: Raw, t_ms: int | None) -> None:
        self.answered, self.end_ms, self.failed = True, t_ms, bool(block.is_error)
        if self.may_make:
            self.made = tuple(references.made(self.may_make, text_of(block.content)))
        if self.input is None or self.tool == "TodoWrite":
            return
        text = text_of(block.content)
        self.answer = bounded(text)
        self.result = result = TOOL_RESULTS.fragment(detail) or ToolResult()
        # A result with totals and no id is from 1.0, and its text is only the agent's report.
        is_bare = not result.agent_id and not result.status and result.total_duration_ms is None
        if self.tool in SPAWNING_TOOLS and is_bare and not self.failed:
            result.agent_id = next(reversed(_AGENT_ID.findall(text)), None)
            if teammate := _TEAMMATE.match(text):
                result.status, result.name, result.team_name = "teammate_spawned", teammate[1], teammate[2]
        if self.tool == "Workflow" and not result.run_id:
            result.run_id = next(iter(_RUN_ID.findall(text)), None)


def start_call(block: Block, response_key: str, t_ms: int | None) -> Call:
    given, tool = block.input or _NO_INPUT, one_line(block.name) or "unknown"
    subject = given.command or given.file_path or given.pattern or given.url or given.query or given.description
    call = Call(block.id or "", tool, response_key, t_ms, one_line(subject or given.skill or given.to, _LINE_CHARS))
    if tool in _READ_IN_FULL:
        given.prompt = bounded(given.prompt)
        call.input = given
    elif given.command or tool.startswith("mcp_"):
        call.may_make = references.may_make(tool, given.command)
    return call
