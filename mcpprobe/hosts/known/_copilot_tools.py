from mcpprobe.hosts.tool_rules import (
    CompleteRoot,
    DescribeRoot,
    LongName,
    MoveKeywords,
    NameClash,
    NameRules,
    ToolRules,
)
from mcpprobe.model.provenance import measured

_MOVED_KEYWORDS = (
    "minimum", "maximum", "multipleOf", "exclusiveMinimum", "exclusiveMaximum",
    "contentEncoding", "contentMediaType", "minLength", "maxLength", "pattern", "format",
    "minItems", "maxItems", "uniqueItems", "contains", "minContains", "maxContains",
    "unevaluatedItems", "patternProperties", "propertyNames", "minProperties", "maxProperties",
    "dependentRequired", "dependentSchemas", "unevaluatedProperties", "if", "then", "else", "not",
)  # fmt: skip

_TOOLS = ToolRules(
    measured("1.0.102"),
    "gpt-4.1",
    NameRules(
        "{server}-",
        "_-",
        NameClash.LAST_IN_SORTED_ORDER_STAYS,
        replacement="-",
        uses_punycode=True,
        limit=64,
        when_long=LongName.END_CUT,
    ),
    (
        CompleteRoot({"properties": {}}, {"type": "object"}),
        DescribeRoot(removed=("not", "enum")),
        MoveKeywords(_MOVED_KEYWORDS),
    ),
    sends_instructions=False,
)
