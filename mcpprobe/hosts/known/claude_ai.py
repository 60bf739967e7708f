"""What is known of Claude.ai."""

from mcpprobe.hosts.host import Host
from mcpprobe.hosts.limits import Limits, ResultCap
from mcpprobe.hosts.provenance import UNSTATED, read

_LIMITS = Limits(
    result=ResultCap(150_000, "text", read(UNSTATED, "https://claude.com/docs/connectors/building"))
)

HOST = Host("claude-ai", "Claude.ai", limits=_LIMITS)
