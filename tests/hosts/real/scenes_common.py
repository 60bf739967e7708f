"""The same faulty servers, given to each host that connects."""

from tests.hosts.real.scenes_configs import claude, gemini, opencode
from tests.hosts.real.stage import command, entry, local

HANDSHAKES = {
    "modern-only": command(modern=True),
    "noise": command(stdout="Starting\n"),
    "earliest": command(greeting={"protocolVersion": "2024-10-07"}),
    "future": command(greeting={"protocolVersion": "2099-01-01"}),
    "nameless": command(greeting={"serverInfo": {"name": "x"}}),
    "discover-kills": command(dies_on="server/discover"),
}
LISTS = {
    "list-fails": command(replies={"tools/list": {"error": {"code": -32603, "message": "down"}}}),
    "list-null-description": command(tool={"description": None}),
    "list-string-schema": command(tool={"inputSchema": {"type": "string"}}),
    "list-boolean-property": command(
        tool={"inputSchema": {"type": "object", "properties": {"a": True}}}
    ),
}
SCENES = [
    claude("faults", {name: entry(words) for name, words in (HANDSHAKES | LISTS).items()}),
    # Its `mcp list` lists no tools, so it has no verdict on a list.
    gemini("faults", {name: entry(words) for name, words in HANDSHAKES.items()}),
    opencode("faults", {name: local(words) for name, words in (HANDSHAKES | LISTS).items()}),
]
