"""The tools that come with a harness. Any other tool's name is a user's word."""

from runatlas.model import HIDDEN_TOOLS
from runatlas.readers.registry import is_built_in_tool

MCP_TOOL, OTHER_TOOL = HIDDEN_TOOLS


def public_tool_name(tool: str | None) -> str | None:
    """The name if it may be published, else the kind of tool."""
    if tool is None or tool in HIDDEN_TOOLS or is_built_in_tool(tool):
        return tool
    return MCP_TOOL if tool.startswith("mcp_") else OTHER_TOOL
