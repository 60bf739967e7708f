"""What is known of Claude Desktop."""

from mcpprobe.hosts.host import BYTE_ORDER_MARK, STRICT_JSON, Host, StartedFrom
from mcpprobe.hosts.limits import Construct, Limits, ResultCap
from mcpprobe.hosts.provenance import reported

_LIMITS = Limits(
    # From the app's own error, "result exceeds maximum length of 1048576".
    result=ResultCap(
        2**20,
        "content",
        reported("anthropics/claude-code#66519"),
        ", past which it refuses the result",
    ),
    refuses={
        Construct.ODD_NAME: reported("barryw/ImmichMCP#4"),
        Construct.DRAFT_07_OUTPUT: reported("anthropics/claude-code#86142"),
    },
    apis=("anthropic",),
)

HOST = Host(
    "claude-desktop",
    "Claude Desktop",
    (
        "{apps}/Claude/claude_desktop_config.json",
        "{local}/Packages/Claude_*/LocalCache/Roaming/Claude/claude_desktop_config.json",
    ),
    started_from=StartedFrom.DESKTOP,
    refuses=(*STRICT_JSON, BYTE_ORDER_MARK, "url", "cwd"),
    starts_in="/",
    limits=_LIMITS,
    file_is_for_servers=True,
    # Users' logs list these after "Using MCP server command", with the oldest Node first.
    macos_path=(
        "~/.nvm/versions/node/*/bin",
        "/usr/local/bin",
        "/opt/homebrew/bin",
        "~/.local/bin",
        "/usr/bin",
        "/bin",
        "/usr/sbin",
        "/sbin",
    ),
    search_order=1,
)
