"""The built-in tools, and the action of each."""

from runatlas.model import Action

COMPLETE_TASK = "complete_task"
SPAWN_TOOLS = ("invoke_agent", "delegate_to_agent")
# Until 0.38 each agent was a tool of its own name.
BUILT_IN_AGENTS = ("generalist", "codebase_investigator", "cli_help", "browser_agent")
_TRACKER_VERBS = ("add_dependency", "create_task", "get_task", "list_tasks", "update_task", "visualize")
ACTIONS: dict[str, Action] = {
    "run_shell_command": "shell",
    "ask_user": "ask",
    "exit_plan_mode": "ask",
    **dict.fromkeys(("read_file", "read_many_files"), "read"),
    **dict.fromkeys(("replace", "write_file"), "edit"),
    **dict.fromkeys(("glob", "grep_search", "search_file_content", "list_directory"), "search"),
    **dict.fromkeys(("google_web_search", "web_fetch"), "web"),
    **dict.fromkeys((*SPAWN_TOOLS, *BUILT_IN_AGENTS, COMPLETE_TASK), "agent"),
    **dict.fromkeys(("write_todos", *(f"tracker_{verb}" for verb in _TRACKER_VERBS)), "todo"),
    **dict.fromkeys(("activate_skill", "enter_plan_mode", "get_internal_docs", "save_memory", "update_topic"), "other"),
    **dict.fromkeys(("list_mcp_resources", "read_mcp_resource"), "other"),
    **dict.fromkeys(("list_background_processes", "read_background_output"), "other"),
}
BUILT_IN_TOOLS = frozenset(ACTIONS)
