"""What is known of Copilot CLI."""

from mcpprobe.hosts.dialect import NUMBER, STRING_ARRAY, STRING_MAP, TEXT, Dialect
from mcpprobe.hosts.host import DuplicateNamePolicy, Host
from mcpprobe.hosts.known._copilot_limits import _LIMITS
from mcpprobe.hosts.known._copilot_results import _RESULTS
from mcpprobe.hosts.known._copilot_tools import _TOOLS
from mcpprobe.model.host_behaviour import HostBehaviour, Paging, ToleratedValue
from mcpprobe.model.provenance import measured, read

_DIALECT = Dialect(
    {"command": TEXT, "args": STRING_ARRAY, "env": STRING_MAP, "cwd": TEXT},
    {"url": TEXT, "headers": STRING_MAP},
    {"type": TEXT, "timeout": NUMBER},
    local_types=(None, "local", "stdio"),
    remote_types=(None, "http", "streamable-http", "sse"),
)

_BEHAVIOUR = HostBehaviour(
    "Copilot CLI",
    {"name": "copilot-cli", "version": "1.0.102"},
    {"sampling": {}, "elicitation": {"form": {}, "url": {}}},
    seconds_to_connect=30,
    paging=Paging.EVERY_CURSOR,
    seconds_for_discover=10,
    tolerates=(
        ToleratedValue("nextCursor", "null"),
        ToleratedValue("tools.*", "null"),
        ToleratedValue("tools.*.description"),
        ToleratedValue("tools.*.inputSchema"),
        ToleratedValue("tools.*.outputSchema"),
    ),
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
    behaviour=_BEHAVIOUR,
    limits=_LIMITS,
    tools=_TOOLS,
    results=_RESULTS,
    search_order=11,
)
