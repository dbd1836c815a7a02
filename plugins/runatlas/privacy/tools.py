"""The tools that come with a harness. Any other tool's name is a user's word."""

from runatlas.readers.omp.tools import BUILT_IN_TOOLS as OMP_TOOLS

MCP_TOOL = "MCP tool"
OTHER_TOOL = "other tool"

_CLAUDE_CODE_TOOLS = """
    Agent AgentOutputTool AskUserQuestion Bash BashOutput CronCreate CronDelete CronList Edit EnterPlanMode
    EnterWorktree ExitPlanMode ExitWorktree Glob Grep KillBash KillShell LS LSP ListAgents ListMcpResourcesTool Monitor
    MultiEdit NotebookEdit NotebookRead PowerShell Read ReadMcpResourceTool ReportFindings ScheduleWakeup SendMessage
    SendUserMessage Skill SlashCommand StructuredOutput SubagentHandback Task TaskCreate TaskGet TaskList TaskOutput
    TaskStop TaskUpdate TeamCreate TeamDelete TodoRead TodoWrite ToolSearch WebFetch WebSearch Workflow Write
"""
_NAMED = frozenset({*_CLAUDE_CODE_TOOLS.split(), *OMP_TOOLS, MCP_TOOL, OTHER_TOOL})


def public_tool_name(tool: str | None) -> str | None:
    if tool is None or tool in _NAMED:
        return tool
    return MCP_TOOL if tool.startswith("mcp_") else OTHER_TOOL
