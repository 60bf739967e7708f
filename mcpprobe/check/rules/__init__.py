"""The rules, by group. Importing this package registers them, in the order of the reference.

A MUST is an error and a SHOULD a warning, with two exceptions that each rule states: what an
official SDK does on the author's behalf is never an error, and what nearly every server does is
a note.
"""

# isort: off
from mcpprobe.check.rules import jsonrpc
from mcpprobe.check.rules import lifecycle
from mcpprobe.check.rules import stateless
from mcpprobe.check.rules import utilities
from mcpprobe.check.rules import definitions
from mcpprobe.check.rules import descriptions
from mcpprobe.check.rules import tool_schemas
from mcpprobe.check.rules import apps
from mcpprobe.check.rules import transports
from mcpprobe.check.rules import http_sessions
from mcpprobe.check.rules import authorization
from mcpprobe.check.rules import host_limits

__all__ = [
    "apps",
    "authorization",
    "definitions",
    "descriptions",
    "host_limits",
    "http_sessions",
    "jsonrpc",
    "lifecycle",
    "stateless",
    "tool_schemas",
    "transports",
    "utilities",
]
