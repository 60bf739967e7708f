"""What is known of Amazon Bedrock."""

from mcpprobe.hosts.host import Host
from mcpprobe.hosts.limits import Construct, Limits
from mcpprobe.hosts.provenance import reported

_LIMITS = Limits(
    refuses={
        Construct.ODD_NAME: reported("barryw/ImmichMCP#4"),
        Construct.EMPTY_DESCRIPTION: reported("aws-samples/bedrock-access-gateway#214"),
    }
)

HOST = Host("bedrock", "Amazon Bedrock", limits=_LIMITS)
