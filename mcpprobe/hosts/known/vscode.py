"""What is known of VS Code."""

from mcpprobe.hosts.host import (
    EDITOR_PLACEHOLDERS,
    Host,
    InheritedEnvironment,
    OAuthFields,
    StartedFrom,
    UnsetVariablePolicy,
)
from mcpprobe.hosts.limits import Cap, Construct, Limits, NameCap
from mcpprobe.hosts.provenance import reported

_LIMITS = Limits(
    tools=Cap(128, reported("microsoft/vscode-copilot-release#9375")),
    name=NameCap(64, "mcp_{server}_", reported("anthropics/claude-code#19882"), longest_prefix=18),
    refuses={Construct.ARRAY_WITHOUT_ITEMS: reported("rootlyhq/rootly-mcp-server#82")},
)

HOST = Host(
    "vscode",
    "VS Code",
    tuple(
        f"{folder}/User/{profile}mcp.json"
        for folder in (
            "{apps}/Code",
            "{apps}/Code - Insiders",
            "{home}/.vscode-server/data",
            "{home}/.vscode-server-insiders/data",
        )
        for profile in ("", "profiles/*/")
    ),
    (".vscode/mcp.json",),
    keys=("servers",),
    borrowed_files=(".mcp.json",),
    placeholders=(
        *EDITOR_PLACEHOLDERS,
        "${input:}",
        "~",
        "${workspace}",
        "${config:}",
        "${editor}",
    ),
    when_unset=UnsetVariablePolicy.EMPTY,
    started_from=StartedFrom.DESKTOP_WITH_LOGIN_SHELL,
    environment=InheritedEnvironment.ALL,
    limits=_LIMITS,
    appends_to_path=True,
    has_vscode_env_syntax=True,
    oauth=OAuthFields("oauth.clientId"),
    # These were read in extHostMcp.ts and extHostMcpNode.ts.
    sse_after=tuple(status for status in range(400, 500) if status not in (401, 403)),
    socket_schemes=("unix:", "pipe:"),
    search_order=4,
)
