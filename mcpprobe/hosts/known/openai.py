"""What is known of OpenAI's API."""

from mcpprobe.hosts.host import Host
from mcpprobe.hosts.limits import Cap, Construct, Limits
from mcpprobe.hosts.provenance import reported

_LIMITS = Limits(
    description=Cap(1024, reported("modelcontextprotocol/servers#799", "2025"), is_confirmed=False),
    refuses={
        Construct.ROOT_COMBINATOR: reported("anthropics/claude-code#5973"),
        Construct.ROOT_ENUM_OR_NOT: reported("anthropics/claude-code#5973"),
        Construct.ARRAY_WITHOUT_ITEMS: reported("rootlyhq/rootly-mcp-server#82"),
        Construct.ARRAY_IN_UNION_WITHOUT_ITEMS: reported("rootlyhq/rootly-mcp-server#82"),
        Construct.ROOT_WITHOUT_PROPERTIES: reported("bnb-chain/bnbchain-mcp#68"),
        Construct.LOOKAROUND: reported("diegosouzapw/OmniRoute#7100"),
    },
)

HOST = Host("openai", "OpenAI's API", limits=_LIMITS)
