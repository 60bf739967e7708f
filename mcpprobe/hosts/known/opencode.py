"""What is known of opencode."""

from mcpprobe.hosts.behaviour import (
    ANY_DIALECT,
    ANY_STATUS_BUT_401,
    ARRAYS_AS_OBJECTS,
    HostBehaviour,
    Paging,
    TimeLimit,
    ToleratedValue,
)
from mcpprobe.hosts.dialect import ANYTHING, COUNT, FLAG, STRING_ARRAY, STRING_MAP, TEXT, Dialect
from mcpprobe.hosts.host import (
    DuplicateNamePolicy,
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
    KeepLines,
    PartKind,
    ResultRules,
    SizeLimit,
    StructurePolicy,
    Unit,
)
from mcpprobe.hosts.tools.rules import CompleteRoot, NameClash, NameRules, ToolRules

_DIALECT = Dialect(
    {"command": STRING_ARRAY, "environment": STRING_MAP, "cwd": TEXT},
    {"url": TEXT, "headers": STRING_MAP, "oauth": ANYTHING},
    {"type": TEXT, "enabled": FLAG, "disabled": FLAG, "timeout": COUNT},
    local_types=("local",),
    remote_types=("remote",),
    bad_entry_blocks_all=True,
    isolating_flag="enabled",
)

_BEHAVIOUR = HostBehaviour(
    {"name": "opencode", "version": "1.19.5"},
    {"roots": {}},
    source=measured("1.19.5"),
    other_sources={"most_pages": read("1.19.5", "its bundled source")},
    start_limit=TimeLimit(30, measured("1.19.5"), (("timeout", 0.001),)),
    call_limit=TimeLimit(60, measured("1.19.5"), (("timeout", 0.001),), restarts_on_progress=True),
    most_pages=1000,
    paging=Paging.EVERY_CURSOR,
    always_opens_stream=True,
    sse_after=ANY_STATUS_BUT_401,
    tolerates=(*ARRAYS_AS_OBJECTS, ANY_DIALECT, ToleratedValue("tools.*.outputSchema")),
    compiles_output_schemas=True,
)

_TOOLS = ToolRules(
    measured("1.19.5"),
    "claude-sonnet-4-5",
    NameRules("{server}_", "_-", NameClash.LAST_STAYS),
    (CompleteRoot({"properties": {}}, {"type": "object", "additionalProperties": False}),),
)

_RESULTS = ResultRules(
    measured("1.19.5"),
    success=Delivery(
        dict.fromkeys((PartKind.TEXT, PartKind.RESOURCE_TEXT), BlockForm.TEXT)
        | dict.fromkeys((PartKind.IMAGE, PartKind.IMAGE_BLOB), BlockForm.PICTURE),
        StructurePolicy.SENT_IF_NO_CONTENT,
        (SizeLimit(51_200, Unit.BYTES, KeepLines(2000), saves_file=True),),
        joins_with="\n\n",
        attached_types=("application/pdf",),
        names_files=True,
    ),
    error=Delivery({PartKind.TEXT: BlockForm.TEXT}, StructurePolicy.DROPPED, joins_with="\n\n"),
    refuses=(
        *TYPESCRIPT_SDK_DEFECTS,
        Defect.OUTPUT_MISMATCH,
        Defect.OUTPUT_MISMATCH_IN_ERROR,
        Defect.TASK_REQUIRED,
    ),
    picture_types=(*COMMON_PICTURE_TYPES, "image/bmp"),
)

HOST = Host(
    "opencode",
    "opencode",
    ("{xdg}/opencode/config.json", "{xdg}/opencode/opencode.json", "{xdg}/opencode/opencode.jsonc"),
    ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"),
    keys=("mcp", "mcp.servers"),
    placeholders=("{env:}", "{file:}"),
    environment=InheritedEnvironment.ALL,
    source=measured("1.19.5"),
    launch_source=measured("1.19.5"),
    dialect=_DIALECT,
    layering=DuplicateNamePolicy.MERGE,
    needs_every_file=True,
    when_unset=UnsetVariablePolicy.EMPTY,
    added_variables=(("OPENCODE", "1"), ("OPENCODE_PID", "{pid}"), ("AGENT", "1")),
    behaviour=_BEHAVIOUR,
    limits=Limits(apis=("anthropic",)),
    tools=_TOOLS,
    results=_RESULTS,
    oauth=OAuthFields(
        "oauth.clientId",
        "oauth.clientSecret",
        "oauth.scope",
        "oauth.redirectUri",
        "oauth.callbackPort",
        "http://127.0.0.1:{port}/mcp/oauth/callback",
    ),
    search_order=10,
)
