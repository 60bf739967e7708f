from mcpprobe.hosts.limits import Limits

_LIMITS = Limits(apis=("anthropic",))
