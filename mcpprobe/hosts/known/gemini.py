"""What is known of Gemini CLI."""

from mcpprobe.hosts.dialect import ANYTHING, STRING_MAP_OR_NULL, TEXT, Dialect
from mcpprobe.hosts.host import (
    BYTE_ORDER_MARK,
    ConsentFormat,
    DuplicateNamePolicy,
    Host,
    InheritedEnvironment,
    SystemFile,
    UnsetVariablePolicy,
)
from mcpprobe.hosts.known._gemini_limits import _LIMITS
from mcpprobe.hosts.known._gemini_results import _RESULTS
from mcpprobe.hosts.known._gemini_tools import _TOOLS
from mcpprobe.model.host_behaviour import (
    ANY_DIALECT,
    ANY_STATUS_BUT_401,
    ARRAYS_AS_OBJECTS,
    HostBehaviour,
    Paging,
    TimeLimit,
)
from mcpprobe.model.provenance import measured, read

# Gemini complains of any departure from its schema, and then tries the entry all the same.
_DIALECT = Dialect(
    {"command": TEXT, "args": ANYTHING, "env": STRING_MAP_OR_NULL, "cwd": ANYTHING},
    {"url": TEXT, "httpUrl": TEXT, "headers": STRING_MAP_OR_NULL},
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
        "seconds_to_be_listed": read("0.72.0", "commands/mcp/list.ts"),
        **dict.fromkeys(("sse_after", "sse_needs_bare_url", "survives_unserved_list"), _CLIENT),
    },
    start_limit=_TIME_LIMIT,
    call_limit=_TIME_LIMIT,
    paging=Paging.FIRST_PAGE,
    seconds_to_be_listed=5,
    sse_after=ANY_STATUS_BUT_401,
    sse_needs_bare_url=True,
    names_roots=True,
    tolerates=(*ARRAYS_AS_OBJECTS, ANY_DIALECT),
    survives_unserved_list=True,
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
    limits=_LIMITS,
    tools=_TOOLS,
    results=_RESULTS,
    search_order=6,
)
