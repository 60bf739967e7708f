"""The commands, as the help and Tab list them. Reading this imports none of them.

Each is the function of its name, in a module under `commands`. Its docstring is its own help.
"""

from typing import NamedTuple


class Entry(NamedTuple):
    module: str
    summary: str


HELP_GROUPS = {
    "Look at a server": {
        "tools": Entry("tools", "List the tools, or show some in full."),
        "handshake": Entry("handshake", "Connect, and show what the server says of itself."),
        "resources": Entry("resources", "List the resources and resource templates."),
        "prompts": Entry("prompts", "List the prompts, or show some in full."),
    },
    "Call it": {
        "call": Entry("call", "Call a tool."),
        "read": Entry("call", "Read a resource."),
        "prompt": Entry("call", "Get a prompt."),
        "request": Entry("call", "Send any request, and print its result as JSON."),
        "login": Entry("login", "Sign in to an HTTP server with OAuth."),
        "logout": Entry("login", "Revoke and delete the sign-in for an HTTP server."),
    },
    "Find out why it fails": {
        "doctor": Entry("doctor", "Try the configured servers as their hosts would."),
        "servers": Entry("doctor", "List the configured servers and the open connections."),
        "versions": Entry("handshake", "Try each protocol revision on a fresh connection."),
    },
    "See what the editor said": {
        "record": Entry("record", "Stand in for a server, and record what it and the host say."),
        "show": Entry("show", "Explain a recording or a trace file."),
        "replay": Entry("replay", "Serve a recording as a mock server."),
    },
    "Build one": {
        "shell": Entry("shell", "Take commands on one connection, with Tab completion."),
        "check": Entry("check", "Test a server against the spec and against host limits."),
        "docs": Entry("diff", "Write the server's reference as Markdown."),
    },
    "Test it in CI": {
        "test": Entry("suites", "Run test files against a server."),
        "bench": Entry("bench", "Call a tool under load, and time it."),
        "fuzz": Entry("fuzz", "Call tools with valid, awkward arguments, and report crashes."),
        "snapshot": Entry("diff", "Save the server's interface, for diff."),
        "diff": Entry("diff", "Compare a snapshot with another, or with a live server."),
    },
    "Script it": {
        "open": Entry("kept", "Keep a connection open, for -s @NAME."),
        "close": Entry("kept", "End a kept connection, and its server."),
        "batch": Entry("batch", "Send the requests on stdin, one a line, on one connection."),
        "watch": Entry("watch", "Print list changes, resource updates and logs as they come."),
        "ping": Entry("ping", "Measure round-trip times."),
    },
}

COMMANDS = {name: entry for group in HELP_GROUPS.values() for name, entry in group.items()}
