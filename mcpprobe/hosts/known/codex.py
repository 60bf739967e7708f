"""What is known of Codex."""

from mcpprobe.hosts.behaviour import HostBehaviour, Paging, TimeLimit, ToleratedValue
from mcpprobe.hosts.dialect import (
    AMOUNT,
    ARRAY,
    FLAG,
    OBJECT,
    STRING_ARRAY,
    STRING_MAP,
    TEXT,
    Dialect,
)
from mcpprobe.hosts.host import (
    ConsentFormat,
    DuplicateNamePolicy,
    HeadersHelper,
    Host,
    OAuthFields,
    ToolFilter,
)
from mcpprobe.hosts.limits import Limits
from mcpprobe.hosts.provenance import measured, read
from mcpprobe.hosts.results.rules import (
    COMMON_PICTURE_TYPES,
    RUST_SDK_DEFECTS,
    BlockForm,
    Delivery,
    KeepEnds,
    KeepWhatFits,
    PartKind,
    ResultRules,
    ResultTrait,
    SizeLimit,
    StructurePolicy,
    Unit,
)
from mcpprobe.hosts.tools.rules import (
    CompleteRoot,
    KeepKeywords,
    LongName,
    NameClash,
    NameRules,
    Shrink,
    ToolRules,
)

_DIALECT = Dialect(
    {"command": TEXT, "args": STRING_ARRAY, "env": STRING_MAP, "env_vars": ARRAY, "cwd": TEXT},
    {
        "url": TEXT,
        "bearer_token_env_var": TEXT,
        "http_headers": STRING_MAP,
        "env_http_headers": STRING_MAP,
        "http_headers_helper": TEXT,
        "oauth": OBJECT,
    },
    {
        "enabled": FLAG,
        "required": FLAG,
        "enabled_tools": STRING_ARRAY,
        "disabled_tools": STRING_ARRAY,
    }
    | dict.fromkeys(("startup_timeout_sec", "startup_timeout_ms", "tool_timeout_sec"), AMOUNT),
    refuses_mixing=True,
    forbidden_fields=("bearer_token",),
    bad_entry_blocks_all=True,
)

_BEHAVIOUR = HostBehaviour(
    {"name": "codex-mcp-client", "title": "Codex", "version": "0.177.4"},
    {
        "experimental": {"codex/auth-change": {}},
        "extensions": {"codex/connection-lease": {}},
        "elicitation": {"form": {}, "url": {}},
    },
    source=measured("0.177.4"),
    start_limit=TimeLimit(
        30,
        read("December 2026", "DEFAULT_STARTUP_TIMEOUT in its source"),
        (("startup_timeout_sec", 1), ("startup_timeout_ms", 0.001)),
    ),
    call_limit=TimeLimit(300, measured("0.177.4"), (("tool_timeout_sec", 1),)),
    most_pages=100,
    most_tools=2048,
    accepts_any_revision=True,
    unattended_action="cancel",
    lists_undeclared_tools=True,
    ignores_unknown_members=True,
    paging=Paging.EVERY_CURSOR,
    seconds_for_discover=10,
    asks_for="2025-06-18",
    tolerates=(
        ToleratedValue("*", "null"),
        ToleratedValue("tools.*.inputSchema.*"),
        ToleratedValue("tools.*.outputSchema.*"),
    ),
)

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

_DELIVERY = Delivery(
    {PartKind.TEXT: BlockForm.TEXT, PartKind.IMAGE: BlockForm.PICTURE}
    | dict.fromkeys(
        (PartKind.LINK, PartKind.RESOURCE_TEXT, PartKind.IMAGE_BLOB, PartKind.BLOB), BlockForm.JSON
    ),
    StructurePolicy.REPLACES_CONTENT,
    # With gpt-5.5 the budget is 12,000 tokens of four bytes, of which a header takes a few.
    (
        SizeLimit(47_966, Unit.BYTES, KeepEnds(23_966, 24_000, Unit.BYTES), ResultTrait.STRUCTURE),
        SizeLimit(
            47_964,
            Unit.BYTES,
            KeepWhatFits(cuts_middle=True),
            ResultTrait.NO_STRUCTURE,
            each_text_rounded_to=4,
        ),
    ),
)

_RESULTS = ResultRules(
    measured("0.177.4"),
    success=_DELIVERY,
    error=_DELIVERY,
    refuses=RUST_SDK_DEFECTS,
    rpc_error_members=("code", "message", "data"),
    picture_types=COMMON_PICTURE_TYPES,
    corrects_picture_type=True,
    reports_errors=False,
)

HOST = Host(
    "codex",
    "Codex",
    ("{CODEX_HOME|~/.codex}/config.toml",),
    (".codex/config.toml",),
    keys=("mcp_servers",),
    also_inherits=("LANG", "LC_ALL", "TMPDIR", "TZ", "__CF_USER_TEXT_ENCODING"),
    source=measured("0.177.4"),
    dialect=_DIALECT,
    layering=DuplicateNamePolicy.MERGE,
    needs_every_file=True,
    stray_files=(".codex/config.json", ".codex/mcp.json"),
    bare_url="http",
    once_needed_cmd=True,
    consent=ConsentFormat.TRUST_LEVELS,
    behaviour=_BEHAVIOUR,
    limits=Limits(apis=("openai",)),
    tools=_TOOLS,
    results=_RESULTS,
    # A port alone does not give the redirect URI, since Codex may add an id to its path.
    oauth=OAuthFields("oauth.client_id", "oauth.client_secret", "scopes", "oauth.callback_url"),
    # This was read in rmcp-client/src/http_headers.rs.
    headers_helper=HeadersHelper("http_headers_helper", is_required=True),
    tool_filter=ToolFilter("enabled_tools", "disabled_tools", read("December 2026", "its docs")),
    search_order=7,
)
