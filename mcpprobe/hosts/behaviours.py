from dataclasses import fields

from mcpprobe.model.host_behaviour import HostBehaviour
from mcpprobe.model.provenance import Provenance, measured, read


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
    "codex": _provenance_of_fields("0.177.4"),
    "copilot": _provenance_of_fields("1.0.102"),
    "opencode": _provenance_of_fields("1.19.5", seconds_to_connect="its bundled source"),
}
"""For each host, how each field of its HostBehaviour is known."""
