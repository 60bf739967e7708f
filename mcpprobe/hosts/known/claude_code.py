"""What is known of Claude Code."""

from mcpprobe.hosts.dialect import COUNT, OBJECT, STRING_ARRAY, STRING_MAP, TEXT, Dialect
from mcpprobe.hosts.host import (
    STRICT_JSON,
    DuplicateNamePolicy,
    Host,
    InheritedEnvironment,
    StartupTimeout,
    UnsetVariablePolicy,
)
from mcpprobe.hosts.known._claude_code_limits import _LIMITS
from mcpprobe.hosts.known._claude_code_results import _RESULTS
from mcpprobe.hosts.known._claude_code_tools import _TOOLS
from mcpprobe.model.host_behaviour import ANY_DIALECT, HostBehaviour, Paging, ToleratedValue
from mcpprobe.model.provenance import measured

_DIALECT = Dialect(
    {"command": TEXT, "args": STRING_ARRAY, "env": STRING_MAP},
    {"url": TEXT, "headers": STRING_MAP, "headersHelper": TEXT, "oauth": OBJECT},
    {"type": TEXT, "timeout": COUNT},
    local_types=(None, "stdio"),
    remote_types=("http", "streamable-http", "sse", "ws"),
)

_BEHAVIOUR = HostBehaviour(
    "Claude Code",
    {
        "name": "claude-code",
        "title": "Claude Code",
        "version": "2.1.358",
        "description": "Anthropic's agentic coding tool",
        "websiteUrl": "https://claude.com/claude-code",
    },
    {"roots": {"listChanged": True}, "elicitation": {"form": {}, "url": {}}},
    seconds_to_connect=30,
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
    startup_timeout=StartupTimeout(30, measured("2.1.358"), variable="MCP_TIMEOUT"),
    once_needed_cmd=True,
    behaviour=_BEHAVIOUR,
    limits=_LIMITS,
    tools=_TOOLS,
    results=_RESULTS,
    search_order=2,
)
