"""What is known of Copilot CLI."""

from dataclasses import replace

from mcpprobe.hosts.behaviour import HostBehaviour, Paging, TimeLimit, ToleratedValue
from mcpprobe.hosts.dialect import NUMBER, STRING_ARRAY, STRING_MAP, TEXT, Dialect
from mcpprobe.hosts.host import ConsentFormat, DuplicateNamePolicy, Host, OAuthFields, ToolFilter
from mcpprobe.hosts.limits import Limits
from mcpprobe.hosts.provenance import measured, read
from mcpprobe.hosts.results.rules import (
    RUST_SDK_DEFECTS,
    BlockForm,
    Delivery,
    KeepEnds,
    PartKind,
    ResultRules,
    SizeLimit,
    StructurePolicy,
    Unit,
)
from mcpprobe.hosts.tools.rules import (
    CompleteRoot,
    DescribeRoot,
    LongName,
    MoveKeywords,
    NameClash,
    NameRules,
    ToolRules,
)

_DIALECT = Dialect(
    {"command": TEXT, "args": STRING_ARRAY, "env": STRING_MAP, "cwd": TEXT},
    {"url": TEXT, "headers": STRING_MAP},
    {"type": TEXT, "timeout": NUMBER},
    local_types=(None, "local", "stdio"),
    remote_types=(None, "http", "streamable-http", "sse"),
)

_BEHAVIOUR = HostBehaviour(
    {"name": "copilot-cli", "version": "1.0.102"},
    {"sampling": {}, "elicitation": {"form": {}, "url": {}}},
    source=measured("1.0.102"),
    start_limit=TimeLimit(30, read("1.0.102", "its changelog"), (("timeout", 0.001),)),
    call_limit=TimeLimit(
        180, measured("1.0.102"), (("timeout", 0.001),), restarts_on_progress=True
    ),
    restarts_after_discover=False,
    accepts_any_revision=True,
    unattended_action="decline",
    lists_undeclared_tools=True,
    ignores_unknown_members=True,
    paging=Paging.EVERY_CURSOR,
    seconds_for_discover=10,
    tolerates=(ToleratedValue("*", "null"), ToleratedValue("tools.*.*")),
)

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

_DELIVERY = Delivery(
    dict.fromkeys((PartKind.TEXT, PartKind.RESOURCE_TEXT), BlockForm.TEXT),
    StructurePolicy.APPENDED,
    (SizeLimit(20_480, Unit.BYTES, KeepEnds(500), saves_file=True),),
    joins_with="",
)

_RESULTS = ResultRules(
    measured("1.0.102"),
    success=_DELIVERY,
    # An error starts with the server's name. This is the room that a name of three letters leaves.
    error=replace(
        _DELIVERY, limits=(SizeLimit(20_462, Unit.BYTES, KeepEnds(482), saves_file=True),)
    ),
    refuses=RUST_SDK_DEFECTS,
    unconfirmed_drops=(PartKind.IMAGE, PartKind.IMAGE_BLOB),
)

HOST = Host(
    "copilot",
    "Copilot CLI",
    ("{COPILOT_HOME|~/.copilot}/mcp-config.json",),
    (".github/mcp.json", ".mcp.json"),
    placeholders=("${}", "$"),
    source=measured("1.0.102"),
    launch_source=read("December 2026", "GitHub's docs for Copilot CLI"),
    takes_bare_servers=True,
    dialect=_DIALECT,
    layering=DuplicateNamePolicy.REPLACE,
    consent=ConsentFormat.FOLDER_LIST,
    behaviour=_BEHAVIOUR,
    limits=Limits(),
    tools=_TOOLS,
    results=_RESULTS,
    oauth=OAuthFields("oauthClientId"),
    tool_filter=ToolFilter("tools", None, read("December 2026", "its docs"), wildcard="*"),
    search_order=11,
)
