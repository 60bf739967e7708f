"""The rules, by group. Importing this package registers them, in the order of the reference.

A MUST is an error and a SHOULD a warning, with two exceptions that each rule states: what an
official SDK does on the author's behalf is never an error, and what nearly every server does is
a note.
"""

# isort: off
from mcpprobe.check.rules import jsonrpc, lifecycle, stateless, utilities, definitions
from mcpprobe.check.rules import transports, authorization, hosts

__all__ = [
    "authorization",
    "definitions",
    "hosts",
    "jsonrpc",
    "lifecycle",
    "stateless",
    "transports",
    "utilities",
]
