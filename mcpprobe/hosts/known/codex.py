"""What is known of Codex."""

from mcpprobe.hosts.dialect import AMOUNT, ARRAY, FLAG, STRING_ARRAY, STRING_MAP, TEXT, Dialect
from mcpprobe.hosts.host import DuplicateNamePolicy, Host, InheritedEnvironment, StartupTimeout
from mcpprobe.hosts.known._codex_limits import _LIMITS
from mcpprobe.hosts.known._codex_results import _RESULTS
from mcpprobe.hosts.known._codex_tools import _TOOLS
from mcpprobe.model.host_behaviour import HostBehaviour, Paging, ToleratedValue
from mcpprobe.model.provenance import measured, read

_DIALECT = Dialect(
    {"command": TEXT, "args": STRING_ARRAY, "env": STRING_MAP, "env_vars": ARRAY, "cwd": TEXT},
    {
        "url": TEXT,
        "bearer_token_env_var": TEXT,
        "http_headers": STRING_MAP,
        "env_http_headers": STRING_MAP,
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
    "Codex",
    {"name": "codex-mcp-client", "title": "Codex", "version": "0.177.4"},
    {
        "experimental": {"codex/auth-change": {}},
        "extensions": {"codex/connection-lease": {}},
        "elicitation": {"form": {}, "url": {}},
    },
    seconds_to_connect=30,
    paging=Paging.EVERY_CURSOR,
    seconds_for_discover=10,
    asks_for="2025-06-18",
    tolerates=(
        ToleratedValue("nextCursor", "null"),
        ToleratedValue("tools.*", "null"),
        ToleratedValue("tools.*.inputSchema.*"),
        ToleratedValue("tools.*.outputSchema.*"),
    ),
)

HOST = Host(
    "codex",
    "Codex",
    ("{CODEX_HOME|~/.codex}/config.toml",),
    (".codex/config.toml",),
    keys=("mcp_servers",),
    environment=InheritedEnvironment.CODEX_LIST,
    source=measured("0.177.4"),
    dialect=_DIALECT,
    layering=DuplicateNamePolicy.MERGE,
    needs_every_file=True,
    stray_files=(".codex/config.json", ".codex/mcp.json"),
    startup_timeout=StartupTimeout(
        30,
        read("December 2026", "DEFAULT_STARTUP_TIMEOUT in its source"),
        (("startup_timeout_sec", 1), ("startup_timeout_ms", 0.001)),
    ),
    bare_url="http",
    once_needed_cmd=True,
    behaviour=_BEHAVIOUR,
    limits=_LIMITS,
    tools=_TOOLS,
    results=_RESULTS,
    search_order=7,
)
