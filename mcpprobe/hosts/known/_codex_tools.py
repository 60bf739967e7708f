from mcpprobe.hosts.tool_rules import (
    CompleteRoot,
    KeepKeywords,
    LongName,
    NameClash,
    NameRules,
    Shrink,
    ToolRules,
)
from mcpprobe.model.provenance import measured

_KEPT_KEYWORDS = (
    "$ref", "type", "description", "enum", "items", "minItems", "properties", "required",
    "additionalProperties", "anyOf", "oneOf", "allOf", "$defs", "definitions", "encrypted",
)  # fmt: skip

_TOOLS = ToolRules(
    measured("0.177.4"),
    "gpt-5.5",
    NameRules(
        "mcp__{server}__",
        "_",
        NameClash.ALL_HASHED,
        replaces_utf16_units=False,
        prefix_is_namespace=True,
        limit=128,
        when_long=LongName.HASHED,
    ),
    (
        CompleteRoot({"properties": {}}),
        KeepKeywords(_KEPT_KEYWORDS),
        Shrink(most_bytes=5_000, deepest_level=3),
    ),
    honours_visibility=True,
    defers=True,
)
