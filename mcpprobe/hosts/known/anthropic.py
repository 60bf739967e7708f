"""What is known of Anthropic's API."""

from mcpprobe.hosts.host import Host
from mcpprobe.hosts.limits import Construct, Limits
from mcpprobe.hosts.provenance import reported

_LIMITS = Limits(
    refuses={
        Construct.ROOT_COMBINATOR: reported("anthropics/claude-code#5973"),
        Construct.ODD_PROPERTY_NAME: reported("anthropics/claude-code#79418"),
    }
)

HOST = Host("anthropic", "Anthropic's API", limits=_LIMITS)
