"""What is known of Windsurf, which is now called Devin Desktop."""

from mcpprobe.hosts.host import Host, StartedFrom
from mcpprobe.hosts.limits import Cap, Limits
from mcpprobe.hosts.provenance import UNSTATED, read

_LIMITS = Limits(tools=Cap(100, read(UNSTATED, "https://docs.devin.ai/desktop/cascade/mcp")))

HOST = Host(
    "windsurf",
    "Windsurf",
    # Only third parties give the paths under its new name, so the old one is read too.
    (
        "{home}/.codeium/windsurf/mcp_config.json",
        "{xdg}/devin/mcp_config.json",
        "{apps}/devin/mcp_config.json",
    ),
    (".devin/mcp_config.json",),
    placeholders=("${env:}", "${file:}"),
    started_from=StartedFrom.DESKTOP,
    limits=_LIMITS,
    search_order=5,
)
