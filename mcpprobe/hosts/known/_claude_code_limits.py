from mcpprobe.hosts.limits import Cap, Construct, Limits, NameCap, ResultCap
from mcpprobe.model.provenance import UNSTATED, read, reported

_LIMITS = Limits(
    description=Cap(2048, reported("anthropics/claude-code#81268")),
    name=NameCap(64, "mcp__{server}__", reported("anthropics/claude-code#19882")),
    result=ResultCap(
        "Claude Code",
        50_000,
        "text",
        read(UNSTATED, "https://code.claude.com/docs/en/mcp#raise-the-limit-for-a-specific-tool"),
        ", past which it gives the model a file to read instead",
        raised_by=("anthropic/maxResultSizeChars", 500_000),
        spares_errors_and_images=True,
    ),
    refuses={
        Construct.ROOT_COMBINATOR: reported("anthropics/claude-code#5973"),
        Construct.ODD_PROPERTY_NAME: reported("anthropics/claude-code#79418"),
        Construct.UNRESOLVED_REF: reported("google-gemini/gemini-cli#13326"),
        Construct.TRUE_AS_SCHEMA: reported("anthropics/claude-code#92900"),
    },
)
