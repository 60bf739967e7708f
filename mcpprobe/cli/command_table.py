"""The commands, as the help and Tab list them. Reading this imports none of them.

Each is the function of its name, in a module under `commands`. Its docstring is its own help.
"""

from typing import NamedTuple


class CommandInfo(NamedTuple):
    module: str
    summary: str


HELP_GROUPS = {
    "Look at a server": {
        "tools": CommandInfo("tools", "List the tools, or show some in full."),
        "handshake": CommandInfo("handshake", "Connect, and show what the server says of itself."),
        "resources": CommandInfo("resources", "List the resources and resource templates."),
        "prompts": CommandInfo("prompts", "List the prompts, or show some in full."),
    },
    "Call it": {
        "call": CommandInfo("call", "Call a tool."),
        "read": CommandInfo("call", "Read a resource."),
        "prompt": CommandInfo("call", "Get a prompt."),
        "request": CommandInfo("call", "Send any request, and print its result as JSON."),
        "login": CommandInfo("login", "Sign in to an HTTP server with OAuth."),
        "logout": CommandInfo("login", "Revoke and delete the sign-in for an HTTP server."),
    },
    "Find out why it fails": {
        "doctor": CommandInfo("doctor", "Try the configured servers as their hosts would."),
        "servers": CommandInfo("doctor", "List the configured servers and the open connections."),
        "versions": CommandInfo("handshake", "Try each protocol revision on a fresh connection."),
    },
    "See what the editor said": {
        "record": CommandInfo(
            "record", "Stand in for a server, and record what it and the host say."
        ),
        "show": CommandInfo("show", "Explain a recording or a trace file."),
        "replay": CommandInfo("replay", "Serve a recording as a mock server."),
    },
    "Build one": {
        "shell": CommandInfo("shell", "Take commands on one connection, with Tab completion."),
        "check": CommandInfo("check", "Test a server against the spec and against host limits."),
        "docs": CommandInfo("diff", "Write the server's reference as Markdown."),
    },
    "Test it in CI": {
        "test": CommandInfo("suites", "Run test files against a server."),
        "bench": CommandInfo("bench", "Call a tool under load, and time it."),
        "fuzz": CommandInfo(
            "fuzz", "Call tools with valid, awkward arguments, and report crashes."
        ),
        "snapshot": CommandInfo("diff", "Save the server's interface, for diff."),
        "diff": CommandInfo("diff", "Compare a snapshot with another, or with a live server."),
    },
    "Script it": {
        "open": CommandInfo("kept", "Keep a connection open, for -s @NAME."),
        "close": CommandInfo("kept", "End a kept connection, and its server."),
        "batch": CommandInfo("batch", "Send the requests on stdin, one a line, on one connection."),
        "watch": CommandInfo(
            "watch", "Print list changes, resource updates and logs as they come."
        ),
        "ping": CommandInfo("ping", "Measure round-trip times."),
    },
}

COMMANDS = {name: entry for group in HELP_GROUPS.values() for name, entry in group.items()}
