from mcpprobe.hosts.tool_rules import (
    FlattenRoot,
    NameClash,
    NameRules,
    RequireObject,
    RequirePropertyNames,
    RequireValid,
    ToolRules,
)
from mcpprobe.model.provenance import measured

_PROPERTY_NAME = r"[a-zA-Z0-9_.-]{1,64}"

_TOOLS = ToolRules(
    measured("2.1.358"),
    "sonnet",
    NameRules("mcp__{server}__", "_-", NameClash.FIRST_STAYS, limit=128, drops_empty=True),
    (
        RequireObject(),
        FlattenRoot(
            _PROPERTY_NAME,
            ("$schema", "$defs", "definitions", "title", "description", "additionalProperties"),
        ),
        RequirePropertyNames(_PROPERTY_NAME),
        RequireValid("https://json-schema.org/draft/2020-12/schema"),
    ),
    normalizes_text=True,
    honours_visibility=True,
    description_limit=16_384,
    defers=True,
    always_load_key="anthropic/alwaysLoad",
    always_loaded_description_limit=4_096,
    instructions_limit=4_096,
)
