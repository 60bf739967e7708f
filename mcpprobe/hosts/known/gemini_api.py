"""What is known of Gemini's API."""

from mcpprobe.hosts.host import Host
from mcpprobe.hosts.limits import Cap, Construct, Limits
from mcpprobe.hosts.provenance import reported

_BEYOND_ITS_SUBSET = (Construct.NUMERIC_ENUM, Construct.TYPE_LIST, Construct.STRING_FORMAT)

_LIMITS = Limits(
    tools=Cap(512, reported("google-gemini/gemini-cli#19083")),
    refuses={
        Construct.ARRAY_WITHOUT_ITEMS: reported("rootlyhq/rootly-mcp-server#82"),
        Construct.ARRAY_IN_UNION_WITHOUT_ITEMS: reported("rootlyhq/rootly-mcp-server#82"),
        Construct.UNRESOLVED_REF: reported("google-gemini/gemini-cli#13326"),
        **dict.fromkeys(_BEYOND_ITS_SUBSET, reported("google-gemini/gemini-cli#3178", "2025")),
    },
    unconfirmed=_BEYOND_ITS_SUBSET,
)

HOST = Host("gemini-api", "Gemini's API", limits=_LIMITS)
