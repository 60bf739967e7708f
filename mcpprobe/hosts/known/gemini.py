"""What is known of Gemini CLI."""

from mcpprobe.hosts.behaviour import (
    ANY_DIALECT,
    ANY_STATUS_BUT_401,
    ARRAYS_AS_OBJECTS,
    HostBehaviour,
    Paging,
    TimeLimit,
)
from mcpprobe.hosts.dialect import ANYTHING, STRING_MAP_OR_NULL, TEXT, Dialect
from mcpprobe.hosts.host import (
    BYTE_ORDER_MARK,
    ConsentFormat,
    DuplicateNamePolicy,
    Host,
    InheritedEnvironment,
    OAuthFields,
    SystemFile,
    ToolFilter,
    UnsetVariablePolicy,
)
from mcpprobe.hosts.limits import Limits
from mcpprobe.hosts.provenance import measured, read
from mcpprobe.hosts.results.rules import (
    TYPESCRIPT_SDK_DEFECTS,
    BlockForm,
    Defect,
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
    LongName,
    MarkNullable,
    NameClash,
    NameRules,
    ReserveProperty,
    ToolRules,
)

# Gemini complains of any departure from its schema, and then tries the entry all the same.
_DIALECT = Dialect(
    {"command": TEXT, "args": ANYTHING, "env": STRING_MAP_OR_NULL, "cwd": ANYTHING},
    {"url": TEXT, "httpUrl": TEXT, "headers": STRING_MAP_OR_NULL, "oauth": ANYTHING},
    {"type": ANYTHING, "timeout": ANYTHING},
    prefers_url=True,
)

_CLIENT = read("0.72.0", "mcp-client.ts")
_TIME_LIMIT = TimeLimit(600, _CLIENT, (("timeout", 0.001),))

_BEHAVIOUR = HostBehaviour(
    {"name": "gemini-cli-mcp-client", "version": "0.72.0"},
    {"roots": {"listChanged": True}},
    source=measured("0.72.0"),
    other_sources={
        "pings_when_listing": read("0.72.0", "commands/mcp/list.ts"),
        "seconds_to_be_listed": read("0.72.0", "commands/mcp/list.ts"),
        **dict.fromkeys(("sse_after", "sse_needs_bare_url", "survives_unserved_list"), _CLIENT),
    },
    start_limit=_TIME_LIMIT,
    call_limit=_TIME_LIMIT,
    paging=Paging.FIRST_PAGE,
    seconds_to_be_listed=5,
    # Only older releases mind a failed ping: google-gemini/gemini-cli#25599.
    pings_when_listing=True,
    always_opens_stream=True,
    sse_after=ANY_STATUS_BUT_401,
    sse_needs_bare_url=True,
    names_roots=True,
    tolerates=(*ARRAYS_AS_OBJECTS, ANY_DIALECT),
    survives_unserved_list=True,
)

# Under `-p` it denies its own tools of these names, and a server's with them.
_DENIED_TOOLS = (
    "write_file", "replace", "run_shell_command", "web_fetch", "ask_user", "activate_skill",
    "write_todos", "exit_plan_mode", "list_background_processes", "read_background_output",
)  # fmt: skip

_TOOLS = ToolRules(
    measured("0.72.0"),
    "gemini-2.5-pro",
    NameRules(
        "{server}_",
        "_.:-",
        NameClash.LAST_STAYS,
        marker="mcp_",
        limit=63,
        when_long=LongName.MIDDLE_CUT,
        needs_whole_prefix=True,
        drops_empty=True,
        reserved=_DENIED_TOOLS,
    ),
    (MarkNullable(), CompleteRoot({"properties": {}}), ReserveProperty("wait_for_previous")),
)

_RESULTS = ResultRules(
    measured("0.72.0"),
    success=Delivery(
        dict.fromkeys((PartKind.TEXT, PartKind.RESOURCE_TEXT, PartKind.LINK), BlockForm.TEXT)
        | dict.fromkeys((PartKind.IMAGE, PartKind.IMAGE_BLOB, PartKind.BLOB), BlockForm.PICTURE),
        StructurePolicy.DROPPED,
        # Each text is wrapped in a tag of 41 characters, which counts towards both limits.
        (
            SizeLimit(
                39_959,
                Unit.CHARACTERS,
                KeepEnds(7980, 31_979),
                ResultTrait.ONE_PART,
                saves_file=True,
            ),
            SizeLimit(
                65_537,
                Unit.BYTES,
                KeepWhatFits(mark_size=190),
                saves_file=True,
                added_to_each_text=42,
            ),
        ),
    ),
    error=Delivery(
        dict.fromkeys(PartKind, BlockForm.JSON) | {PartKind.TEXT: BlockForm.TEXT},
        StructurePolicy.APPENDED,
    ),
    refuses=(
        *TYPESCRIPT_SDK_DEFECTS,
        Defect.NON_OBJECT_JSON_TEXT,
        Defect.OUTPUT_MISMATCH,
        Defect.OUTPUT_MISMATCH_IN_ERROR,
        Defect.TASK_REQUIRED,
    ),
    parses_first_text=True,
    link_members=("title|name", "uri"),
)

HOST = Host(
    "gemini",
    "Gemini CLI",
    ("{GEMINI_CLI_HOME|~}/.gemini/settings.json",),
    (".gemini/settings.json",),
    placeholders=("${}", "$"),
    environment=InheritedEnvironment.ALL_BUT_SECRETS,
    refuses=("trailing commas", BYTE_ORDER_MARK),
    source=measured("0.72.0"),
    launch_source=measured("0.72.0"),
    dialect=_DIALECT,
    layering=DuplicateNamePolicy.REPLACE,
    needs_every_file=True,
    stray_files=(".gemini/mcp.json",),
    system_file=SystemFile(
        "GEMINI_CLI_SYSTEM_SETTINGS_PATH",
        linux="/etc/gemini-cli/settings.json",
        macos="/Library/Application Support/GeminiCli/settings.json",
        windows="C:/ProgramData/gemini-cli/settings.json",
    ),
    when_unset=UnsetVariablePolicy.EMPTY_IN_TABLES,
    env_files=(".gemini/.env", ".env"),
    added_variables=(("GEMINI_CLI", "1"),),
    consent=ConsentFormat.FOLDER_RULES,
    behaviour=_BEHAVIOUR,
    limits=Limits(apis=("gemini-api",)),
    tools=_TOOLS,
    results=_RESULTS,
    oauth=OAuthFields("oauth.clientId", "oauth.clientSecret", "oauth.scopes", "oauth.redirectUri"),
    # This was read in the extension manager of 0.72.0.
    extension_files=("{GEMINI_CLI_HOME|~}/.gemini/extensions/*/gemini-extension.json",),
    tool_filter=ToolFilter("includeTools", "excludeTools", _CLIENT),
    search_order=6,
)
