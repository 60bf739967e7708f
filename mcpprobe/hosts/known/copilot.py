"""What is known of Copilot CLI."""

from mcpprobe.hosts.dialect import NUMBER, STRING_ARRAY, STRING_MAP, TEXT, Dialect
from mcpprobe.hosts.host import ConsentFormat, DuplicateNamePolicy, Host
from mcpprobe.hosts.known._copilot_limits import _LIMITS
from mcpprobe.hosts.known._copilot_results import _RESULTS
from mcpprobe.hosts.known._copilot_tools import _TOOLS
from mcpprobe.model.host_behaviour import HostBehaviour, Paging, TimeLimit, ToleratedValue
from mcpprobe.model.provenance import measured, read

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
    accepts=None,
    unattended_action="decline",
    lists_undeclared_tools=True,
    ignores_unknown_members=True,
    paging=Paging.EVERY_CURSOR,
    seconds_for_discover=10,
    tolerates=(ToleratedValue("*", "null"), ToleratedValue("tools.*.*")),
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
    limits=_LIMITS,
    tools=_TOOLS,
    results=_RESULTS,
    search_order=11,
)
