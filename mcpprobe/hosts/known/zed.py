"""What is known of Zed."""

from mcpprobe.hosts.host import Host, InheritedEnvironment, StartedFrom

HOST = Host(
    "zed",
    "Zed",
    ("{xdg}/zed/settings.json", "{apps}/Zed/settings.json"),
    (".zed/settings.json",),
    keys=("context_servers",),
    started_from=StartedFrom.DESKTOP_WITH_LOGIN_SHELL,
    environment=InheritedEnvironment.ALL,
    search_order=8,
)
