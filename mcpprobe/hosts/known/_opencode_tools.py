from mcpprobe.hosts.tool_rules import CompleteRoot, NameClash, NameRules, ToolRules
from mcpprobe.model.provenance import measured

_TOOLS = ToolRules(
    measured("1.19.5"),
    "claude-sonnet-4-5",
    NameRules("{server}_", "_-", NameClash.LAST_STAYS),
    (CompleteRoot({"properties": {}}, {"type": "object", "additionalProperties": False}),),
)
