from mcpprobe.hosts.tool_rules import (
    CompleteRoot,
    LongName,
    MarkNullable,
    NameClash,
    NameRules,
    ReserveProperty,
    ToolRules,
)
from mcpprobe.model.provenance import measured

# Under `-p` it denies its own tools of these names, and a server's with them.
_DENIED_TOOLS = (
    "write_file", "replace", "run_shell_command", "web_fetch", "ask_user", "activate_skill",
    "write_todos", "exit_plan_mode", "list_background_processes", "read_background_output",
)  # fmt: skip

_TOOLS = ToolRules(
    measured("0.72.0"),
    "gemini-2.5-pro",
    NameRules(
        "{server}_",
        "_.:-",
        NameClash.LAST_STAYS,
        marker="mcp_",
        limit=63,
        when_long=LongName.MIDDLE_CUT,
        needs_whole_prefix=True,
        drops_empty=True,
        reserved=_DENIED_TOOLS,
    ),
    (MarkNullable(), CompleteRoot({"properties": {}}), ReserveProperty("wait_for_previous")),
)
