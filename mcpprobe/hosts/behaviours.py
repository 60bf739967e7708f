"""How each host behaves on a connection. A host that no source confirms has no row."""

from dataclasses import fields

from mcpprobe.model.host_behaviour import HostBehaviour, Paging, ToleratedValue
from mcpprobe.model.provenance import Provenance, measured, read

_ANY_STATUS_BUT_401 = frozenset(range(200, 600)) - {401}
_ANY_DIALECT = ToleratedValue("tools.*.inputSchema.$schema")
# The TypeScript SDK 1.x asks only that these are objects to JavaScript, as arrays are.
_ARRAYS_AS_OBJECTS = tuple(
    ToleratedValue(path, "array")
    for path in (
        "capabilities.logging",
        "capabilities.completions",
        "capabilities.experimental.*",
        "tools.*.inputSchema.properties.*",
    )
)

BEHAVIOURS = {
    "claude-code": HostBehaviour(
        "Claude Code",
        {
            "name": "claude-code",
            "title": "Claude Code",
            "version": "2.1.358",
            "description": "Anthropic's agentic coding tool",
            "websiteUrl": "https://claude.com/claude-code",
        },
        {"roots": {"listChanged": True}, "elicitation": {"form": {}, "url": {}}},
        seconds_to_connect=30,
        paging=Paging.FIRST_PAGE_DECIDES,
        seconds_for_discover=3,
        sse_after=(400, 404, 405, 406, 415),
        tolerates=(
            ToleratedValue("_meta.*"),
            ToleratedValue("nextCursor", "null"),
            ToleratedValue("tools.*", "null"),
            ToleratedValue("tools.*.inputSchema.properties.*"),
            ToleratedValue("tools.*.outputSchema.*"),
            _ANY_DIALECT,
        ),
        drops_bad_tools=True,
    ),
    "gemini": HostBehaviour(
        "Gemini CLI",
        {"name": "gemini-cli-mcp-client", "version": "0.72.0"},
        {"roots": {"listChanged": True}},
        seconds_to_connect=600,
        paging=Paging.FIRST_PAGE,
        seconds_per_request=600,
        seconds_to_be_listed=5,
        sse_after=_ANY_STATUS_BUT_401,
        sse_needs_bare_url=True,
        names_roots=True,
        tolerates=(*_ARRAYS_AS_OBJECTS, _ANY_DIALECT),
        survives_unserved_list=True,
    ),
    "opencode": HostBehaviour(
        "opencode",
        {"name": "opencode", "version": "1.19.5"},
        {"roots": {}},
        seconds_to_connect=30,
        paging=Paging.EVERY_CURSOR,
        sse_after=_ANY_STATUS_BUT_401,
        tolerates=(*_ARRAYS_AS_OBJECTS, _ANY_DIALECT, ToleratedValue("tools.*.outputSchema")),
        compiles_output_schemas=True,
    ),
}


def _provenance_of_fields(version: str, **read_in: str) -> dict[str, Provenance]:
    """A field in `read_in` was read in that source. Others were measured with `mcp list`."""
    facts = (fact.name for fact in fields(HostBehaviour) if fact.name != "title")
    return {
        fact: read(version, read_in[fact]) if fact in read_in else measured(version)
        for fact in facts
        if fact in read_in or fact not in _BEYOND_MCP_LIST
    }


_BEYOND_MCP_LIST = ("seconds_per_request", "seconds_to_be_listed")
# Gemini's `mcp list` greets with a client of its own, and lists no tools.
_OF_A_GEMINI_SESSION = (
    *("client_info", "capabilities", "names_roots", "seconds_to_connect", "seconds_per_request"),
    *(
        "paging",
        "tolerates",
        "drops_bad_tools",
        "compiles_output_schemas",
        "survives_unserved_list",
    ),
    *("sse_after", "sse_needs_bare_url"),
)

BEHAVIOUR_PROVENANCE = {
    "claude-code": _provenance_of_fields("2.1.358"),
    "gemini": _provenance_of_fields(
        "0.72.0",
        seconds_to_be_listed="commands/mcp/list.ts",
        **dict.fromkeys(_OF_A_GEMINI_SESSION, "mcp-client.ts"),
    ),
    "opencode": _provenance_of_fields("1.19.5", seconds_to_connect="its bundled source"),
}
"""For each host, how each field of its HostBehaviour is known."""
