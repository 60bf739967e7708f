"""What is known of Claude Code."""

from mcpprobe.hosts.dialect import COUNT, OBJECT, STRING_ARRAY, STRING_MAP, TEXT, Dialect
from mcpprobe.hosts.host import (
    STRICT_JSON,
    ConsentFormat,
    DuplicateNamePolicy,
    Host,
    InheritedEnvironment,
    UnsetVariablePolicy,
)
from mcpprobe.hosts.known._claude_code_limits import _LIMITS
from mcpprobe.hosts.known._claude_code_results import _RESULTS
from mcpprobe.hosts.known._claude_code_tools import _TOOLS
from mcpprobe.model.host_behaviour import (
    ANY_DIALECT,
    HostBehaviour,
    Paging,
    TimeLimit,
    ToleratedValue,
)
from mcpprobe.model.provenance import measured, read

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
    limits=_LIMITS,
    tools=_TOOLS,
    results=_RESULTS,
    search_order=2,
)
