from mcpprobe.hosts.limits import Cap, Construct, Limits
from mcpprobe.model.provenance import read, reported

_LIMITS = Limits(
    tools=Cap(512, reported("google-gemini/gemini-cli#19083")),
    refuses={
        Construct.ARRAY_WITHOUT_ITEMS: reported("rootlyhq/rootly-mcp-server#82"),
        Construct.UNRESOLVED_REF: reported("google-gemini/gemini-cli#13326"),
        Construct.BEYOND_GEMINI_SUBSET: reported("google-gemini/gemini-cli#3178", "2025"),
        Construct.SECOND_PAGE: read("0.72.0", "mcp-client.ts"),
    },
)
