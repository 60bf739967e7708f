"""What is known of Cursor."""

from mcpprobe.hosts.host import EDITOR_PLACEHOLDERS, Host, OAuthFields, StartedFrom
from mcpprobe.hosts.limits import Cap, Limits, NameCap
from mcpprobe.hosts.provenance import read, reported

_LIMITS = Limits(
    tools=Cap(
        40, read("2025", "https://gitlab.com/fforster/gitlab-mcp/-/issues/36"), is_confirmed=False
    ),
    name=NameCap(60, "{server}", reported("anthropics/claude-code#19882")),
)

HOST = Host(
    "cursor",
    "Cursor",
    ("{home}/.cursor/mcp.json",),
    (".cursor/mcp.json",),
    placeholders=EDITOR_PLACEHOLDERS,
    started_from=StartedFrom.DESKTOP,
    limits=_LIMITS,
    oauth=OAuthFields("auth.CLIENT_ID", "auth.CLIENT_SECRET", "auth.scopes"),
    search_order=3,
)
