"""What is known of Cline."""

from mcpprobe.hosts.dialect import ANYTHING, FLAG, STRING_ARRAY, STRING_MAP, TEXT, Dialect
from mcpprobe.hosts.host import BYTE_ORDER_MARK, STRICT_JSON, Host, StartedFrom

# Its resolveMcpTimeoutSeconds takes the default in place of a malformed timeout.
_DIALECT = Dialect(
    {"command": TEXT, "args": STRING_ARRAY, "env": STRING_MAP, "cwd": TEXT},
    {"url": TEXT, "headers": STRING_MAP},
    {
        "type": TEXT,
        "transport": ANYTHING,
        "disabled": FLAG,
        "timeout": ANYTHING,
        "transportType": TEXT,
    },
    local_types=(None, "stdio"),
    remote_types=(None, "sse", "streamableHttp"),
    bad_entry_blocks_all=True,
)

HOST = Host(
    "cline",
    "Cline",
    ("{CLINE_DATA_DIR|~/.cline/data}/settings/cline_mcp_settings.json",),
    # Cline 4 copies this once: cline/cline#11818.
    former_files=(
        "{apps}/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
    ),
    placeholders=("${env:}",),
    started_from=StartedFrom.DESKTOP_WITH_LOGIN_SHELL,
    refuses=(*STRICT_JSON, BYTE_ORDER_MARK),
    dialect=_DIALECT,
    bare_url="sse",
    once_needed_cmd=True,
    search_order=9,
)
