"""What is known of Claude Code."""

from mcpprobe.hosts.behaviour import (
    ANY_DIALECT,
    HostBehaviour,
    Paging,
    TimeLimit,
    ToleratedValue,
)
from mcpprobe.hosts.dialect import COUNT, OBJECT, STRING_ARRAY, STRING_MAP, TEXT, Dialect
from mcpprobe.hosts.host import (
    STRICT_JSON,
    ConsentFormat,
    DuplicateNamePolicy,
    HeadersHelper,
    Host,
    InheritedEnvironment,
    OAuthFields,
    UnsetVariablePolicy,
)
from mcpprobe.hosts.limits import Limits
from mcpprobe.hosts.provenance import measured, read
from mcpprobe.hosts.results.rules import (
    COMMON_PICTURE_TYPES,
    TYPESCRIPT_SDK_DEFECTS,
    BlockForm,
    Defect,
    Delivery,
    KeepEnds,
    PartKind,
    ResultRules,
    ResultTrait,
    SizeLimit,
    StructurePolicy,
    Unit,
)
from mcpprobe.hosts.tools.rules import (
    FlattenRoot,
    NameClash,
    NameRules,
    RequireObject,
    RequirePropertyNames,
    RequireValid,
    ToolRules,
)

_DIALECT = Dialect(
    {"command": TEXT, "args": STRING_ARRAY, "env": STRING_MAP},
    {"url": TEXT, "headers": STRING_MAP, "headersHelper": TEXT, "oauth": OBJECT},
    {"type": TEXT, "timeout": COUNT},
    local_types=(None, "stdio"),
    remote_types=("http", "streamable-http", "sse", "ws"),
)

_BEHAVIOUR = HostBehaviour(
    {
        "name": "claude-code",
        "title": "Claude Code",
        "version": "2.1.358",
        "description": "Anthropic's agentic coding tool",
        "websiteUrl": "https://claude.com/claude-code",
    },
    {"roots": {"listChanged": True}, "elicitation": {"form": {}, "url": {}}},
    source=measured("2.1.358"),
    start_limit=TimeLimit(30, measured("2.1.358"), variable="MCP_TIMEOUT"),
    call_limit=TimeLimit(
        100_000,
        read("2.1.358", "users' reports; a run outlasted 330 s"),
        (("timeout", 0.001),),
        variable="MCP_TOOL_TIMEOUT",
    ),
    most_pages=20,
    unattended_action="cancel",
    paging=Paging.FIRST_PAGE_DECIDES,
    seconds_for_discover=3,
    always_opens_stream=True,
    sse_after=(400, 404, 405, 406, 415),
    tolerates=(
        ToleratedValue("_meta.*"),
        ToleratedValue("nextCursor", "null"),
        ToleratedValue("tools.*", "null"),
        ToleratedValue("tools.*.inputSchema.properties.*"),
        ToleratedValue("tools.*.outputSchema.*"),
        ANY_DIALECT,
    ),
    drops_bad_tools=True,
)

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

_SIZE_KEY = "anthropic/maxResultSizeChars"
_FORMS_IN_ERRORS = {
    PartKind.TEXT: BlockForm.TEXT,
    PartKind.LINK: BlockForm.TEXT,
    PartKind.IMAGE: BlockForm.PICTURE,
    PartKind.IMAGE_BLOB: BlockForm.PICTURE,
}

_RESULTS = ResultRules(
    measured("2.1.358"),
    success=Delivery(
        _FORMS_IN_ERRORS
        | {
            PartKind.RESOURCE_TEXT: BlockForm.TEXT,
            PartKind.AUDIO: BlockForm.FILE,
            PartKind.BLOB: BlockForm.FILE,
        },
        StructurePolicy.REPLACES_TEXT,
        (
            SizeLimit(
                100_001,
                Unit.CHARACTERS,
                KeepEnds(0),
                ResultTrait.NO_PICTURE,
                saves_file=True,
                waived_by=_SIZE_KEY,
            ),
            SizeLimit(
                50_000,
                Unit.CHARACTERS,
                KeepEnds(2000),
                ResultTrait.NO_PICTURE,
                saves_file=True,
                set_by=(_SIZE_KEY, 500_000),
            ),
            # This is 100,000 less a notice, whose length depends on the path of the picture.
            SizeLimit(
                99_835, Unit.CHARACTERS, KeepEnds(93_440), ResultTrait.PICTURE, most_pictures=1
            ),
        ),
        names_files=True,
    ),
    error=Delivery(
        _FORMS_IN_ERRORS,
        StructurePolicy.DROPPED,
        (SizeLimit(11_024, Unit.CHARACTERS, KeepEnds(5000, 5000)),),
        joins_with="\n",
    ),
    refuses=TYPESCRIPT_SDK_DEFECTS,
    refuses_if_modern=(Defect.OUTPUT_MISMATCH,),
    link_members=("name", "uri", "description"),
    resource_members=("uri", "text"),
    rpc_error_members=("message",),
    picture_types=COMMON_PICTURE_TYPES,
    corrects_picture_type=True,
)

HOST = Host(
    "claude-code",
    "Claude Code",
    ("{CLAUDE_CONFIG_DIR|~}/.claude.json",),
    (".mcp.json",),
    placeholders=("${}",),
    environment=InheritedEnvironment.ALL,
    refuses=STRICT_JSON,
    source=measured("2.1.358"),
    launch_source=measured("2.1.358"),
    dialect=_DIALECT,
    layering=DuplicateNamePolicy.REPLACE,
    stray_files=tuple(
        f".claude/{name}.json" for name in ("settings", "settings.local", "mcp", ".mcp")
    ),
    looks_above_checkout=True,
    when_unset=UnsetVariablePolicy.KEPT,
    defaults_when_empty=False,
    added_variables=(
        ("CLAUDE_PROJECT_DIR", "{folder}"),
        ("CLAUDECODE", "1"),
        ("AI_AGENT", "claude-code_2-1-358_harness"),
    ),
    once_needed_cmd=True,
    consent=ConsentFormat.PROJECT_APPROVALS,
    behaviour=_BEHAVIOUR,
    limits=Limits(apis=("anthropic",)),
    tools=_TOOLS,
    results=_RESULTS,
    oauth=OAuthFields(
        "oauth.clientId",
        scopes="oauth.scopes",
        port="oauth.callbackPort",
        redirect_for_port="http://localhost:{port}/callback",
    ),
    headers_helper=HeadersHelper(
        "headersHelper",
        is_required=False,
        variables=(
            ("CLAUDE_CODE_MCP_SERVER_NAME", "{name}"),
            ("CLAUDE_CODE_MCP_SERVER_URL", "{url}"),
        ),
    ),
    search_order=2,
)
