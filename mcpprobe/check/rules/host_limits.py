"""Rules for what the spec allows but some host refuses. `hosts.refusals` finds the faults.

Hosts change, so each finding is a warning that names its hosts. It is a note if the model still
gets the tool, or if no current source confirms the limit. `--host NAME` raises it by one level.
"""

from mcpprobe.check.facts import Facts
from mcpprobe.check.rule import ERROR, NOTE, WARNING, Fault, Level, rule
from mcpprobe.check.rules.common import Faults, applies_only_if, definitions, location
from mcpprobe.check.sdk_detection import Sdk
from mcpprobe.diagnose.host_refusals import describe_refusal
from mcpprobe.hosts.limits import Construct
from mcpprobe.hosts.refusals import ListFault, RefusalKind, ToolRefusal
from mcpprobe.hosts.tools.losses import ToolLossKind
from mcpprobe.model.spec import TOOLS
from mcpprobe.text.jsontext import JsonObject, dig, format_path
from mcpprobe.text.tokens import estimate_tokens

_DRAFT_07 = "http://json-schema.org/draft-07/schema#"


def _host_rule(
    name: str, *kinds: RefusalKind, holds: str, fix: str, report: str = "", level: Level = WARNING
) -> None:
    def find_faults(facts: Facts) -> Faults:
        tools = definitions(facts)
        sdk = _sdk_that_wrote_dialects(facts, tools) if Construct.DRAFT_07_OUTPUT in kinds else None
        hosts_of: dict[Fault, dict[str, None]] = {}
        for host, refusal in facts.host_refusals:
            if refusal.kind in kinds:
                message = describe_refusal(refusal, facts.server_name)
                own_level = NOTE if refusal.is_minor else level
                fault = Fault(_where(refusal), message, own_level, sdk=sdk)
                hosts_of.setdefault(fault, {})[host] = None
        return (fault._replace(hosts=tuple(hosts)) for fault, hosts in hosts_of.items())

    find_faults.__doc__ = holds
    link = report and f"https://github.com/{report.replace('#', '/issues/')}"
    rule(f"host/{name}", level, link, fix=fix)(find_faults)


def _sdk_that_wrote_dialects(facts: Facts, tools: list[JsonObject]) -> Sdk | None:
    """Name the TypeScript SDK 1 if the input schemas declare draft-07, as all of its schemas do.

    This only changes the wording, so a wrong answer is harmless.
    """
    has_its_mark = any(dig(t, "inputSchema", "$schema") == _DRAFT_07 for t in tools)
    return Sdk.TYPESCRIPT_1 if has_its_mark and facts.sdk in (None, Sdk.TYPESCRIPT_1) else None


def _where(refusal: ToolRefusal) -> str:
    if refusal.tool is not None:
        return location(TOOLS, {"name": refusal.tool}, refusal.path)
    if refusal.kind is ToolLossKind.LONG_INSTRUCTIONS:
        return "instructions"
    return TOOLS.method + (f": {format_path(refusal.path)}" if refusal.path else "")


_host_rule(
    "name-pattern",
    Construct.ODD_NAME,
    ToolLossKind.EMPTY_NAME,
    holds="A tool's name has only characters that every host takes.",
    fix="Use up to 64 letters, digits, _ and -.",
    report="barryw/ImmichMCP#4",
)
_host_rule(
    "name-length",
    ToolLossKind.LONG_NAME,
    ToolLossKind.LONG_SERVER_NAME,
    holds="A tool's name fits each host's limit, once the server's name is put before it.",
    fix="Shorten the tool's or the server's name.",
    report="anthropics/claude-code#19882",
)
_host_rule(
    "name-clash",
    ToolLossKind.NAME_CLASH,
    ToolLossKind.RESERVED_NAME,
    holds="No two tools have one name once a host has renamed them. A name that a host keeps for "
    "a tool of its own is a note.",
    fix="Rename the tool.",
)
_host_rule(
    "unreadable-tool",
    ListFault.WRONG_TYPE,
    ToolLossKind.INVALID_SCHEMA,
    ToolLossKind.TUPLE_ITEMS,
    holds="Each host can read every definition. One that cannot drops the tool or the server.",
    fix="Correct the definition, and write its schemas in JSON Schema 2020-12.",
)
_host_rule(
    "root-combinator",
    Construct.ROOT_COMBINATOR,
    Construct.ROOT_ENUM_OR_NOT,
    ToolLossKind.ROOT_COMBINATOR,
    holds="An input schema has no `oneOf`, `allOf`, `anyOf`, `enum` or `not` at its top level. "
    "Where a host rewrites it for the API, it is a note.",
    fix="Move it into a property.",
    report="anthropics/claude-code#5973",
)
_host_rule(
    "property-name",
    Construct.ODD_PROPERTY_NAME,
    ToolLossKind.ODD_PROPERTY_NAME,
    holds="The name of a top-level property has only characters that every host takes.",
    fix="Use up to 64 letters, digits, _, . and -.",
    report="anthropics/claude-code#79418",
)
_host_rule(
    "array-items",
    Construct.ARRAY_WITHOUT_ITEMS,
    Construct.ARRAY_IN_UNION_WITHOUT_ITEMS,
    holds="An array in an input schema has `items`.",
    fix='Add "items", with the type of the items.',
    report="rootlyhq/rootly-mcp-server#82",
)
_host_rule(
    "object-properties",
    Construct.ROOT_WITHOUT_PROPERTIES,
    holds="An input schema has `properties`.",
    fix='Add "properties": {}.',
    report="bnb-chain/bnbchain-mcp#68",
)
_host_rule(
    "pattern-lookaround",
    Construct.LOOKAROUND,
    holds="A `pattern` in an input schema has no lookahead or lookbehind.",
    fix="Remove it, and check the value in the tool's code.",
    report="diegosouzapw/OmniRoute#7100",
)
_host_rule(
    "unresolved-ref",
    Construct.UNRESOLVED_REF,
    holds="Each `$ref` in an input schema points to something in that schema.",
    fix="Put its target in $defs, or inline it.",
    report="google-gemini/gemini-cli#13326",
)
_host_rule(
    "boolean-schema",
    ListFault.BOOLEAN_SCHEMA,
    holds="No top-level property has `true` or `false` as its schema.",
    fix="Write {} in place of true, and leave out a property that is false.",
    report="anthropics/claude-code#92900",
)
_host_rule(
    "output-dialect",
    Construct.DRAFT_07_OUTPUT,
    holds="An `outputSchema` does not declare draft-07.",
    fix="The TypeScript SDK 1 writes it for you, and version 2 does not. In a schema that you "
    "wrote, leave $schema out.",
    report="anthropics/claude-code#86142",
)
_host_rule(
    "gemini-subset",
    Construct.NUMERIC_ENUM,
    Construct.TYPE_LIST,
    Construct.STRING_FORMAT,
    holds="In 2025, Gemini's API refused a numeric `enum`, a list as `type`, and most formats.",
    fix="Use string enums and one type for each schema, and give the format in the description.",
    report="google-gemini/gemini-cli#3178",
    level=NOTE,
)
_host_rule(
    "schema-altered",
    ToolLossKind.LARGE_SCHEMA,
    ToolLossKind.RESERVED_PROPERTY,
    ToolLossKind.VALUES_NORMALIZED,
    holds="No host strips an input schema for its size, replaces a property or respells a value.",
    fix="Shorten a large schema or split its tool; rename a property or a value that is changed.",
    level=NOTE,
)
_host_rule(
    "tool-count",
    ListFault.TOO_MANY_TOOLS,
    holds="The server has no more tools than each host takes.",
    fix="Offer fewer tools, or groups of them.",
    report="microsoft/vscode-copilot-release#9375",
)
_host_rule(
    "description-length",
    ToolLossKind.LONG_DESCRIPTION,
    ToolLossKind.LONG_INSTRUCTIONS,
    holds="No host cuts or refuses a tool's description, or the instructions, for their length.",
    fix="Put what matters first, and shorten it.",
    report="anthropics/claude-code#81268",
)
_host_rule(
    "description-empty",
    Construct.EMPTY_DESCRIPTION,
    holds="A tool's description is not the empty string.",
    fix="Describe the tool.",
    report="aws-samples/bedrock-access-gateway#214",
)
_host_rule(
    "first-page-only",
    ListFault.UNREAD_PAGE,
    ListFault.TOO_MANY_PAGES,
    holds="Every tool is on a page that each host reads. Some read only the first.",
    fix="Send all tools on one page.",
    report="google-gemini/gemini-cli/blob/main/packages/core/src/tools/mcp-client.ts",
)


@rule("context/budget", ERROR, "", fix="Shorten the largest definitions, or offer fewer tools.")
def budget(facts: Facts) -> Faults:
    """The tools take no more than `--max-tokens` of a model's context."""
    applies_only_if(facts.token_budget is not None)
    tokens = estimate_tokens(facts.listing(TOOLS).items)
    if facts.token_budget is not None and tokens > facts.token_budget:
        yield Fault("tools/list", f"takes about {tokens:,} tokens, over {facts.token_budget:,}")
