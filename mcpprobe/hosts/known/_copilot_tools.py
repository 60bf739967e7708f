from mcpprobe.hosts.tool_rules import ToolRules

_TOOLS = ToolRules()
