"""Tells which official SDK a server is built on, from how it words its refusals."""

import re
from collections.abc import Iterator
from enum import StrEnum

from mcpprobe.model.problem import Problem
from mcpprobe.text.jsontext import JsonObject, as_list, as_text, dig
from mcpprobe.wire.flaws import Refused
from mcpprobe.wire.frames import decode_for_display


class Sdk(StrEnum):
    PYTHON_1 = "the Python SDK 1"
    PYTHON_2 = "the Python SDK 2"
    TYPESCRIPT_1 = "the TypeScript SDK 1"
    TYPESCRIPT_2 = "the TypeScript SDK 2"
    GO = "the Go SDK"


# Each row has an SDK, a probe, and the start of the answer that only this SDK gives to it.
_WORDINGS = (
    (Sdk.GO, "unknown method", r'(-32601 )?(method not found|JSON RPC not handled): "mcpprobe/'),
    (Sdk.PYTHON_1, "unknown method", r"-32602 Invalid request parameters$"),
    (Sdk.PYTHON_2, "unknown method", r"-32601 Method not found mcpprobe/"),
    (Sdk.TYPESCRIPT_2, "missing _meta", r"-32602 Invalid _meta envelope for protocol revision"),
    (Sdk.TYPESCRIPT_1, "unknown tool", r"(-32602 )?MCP error -32602: Tool \S+ not found"),
    (Sdk.TYPESCRIPT_1, "missing resource", r"-32602 MCP error -32602: Resource \S+ not found"),
)


def recognise(probe: str, result: JsonObject | None, problem: Problem | None) -> Iterator[Sdk]:
    """Yield the SDKs that answer a probe with such a result, or such a failure."""
    if problem and (error := problem.error):
        parts = [str(error.code), error.message, as_text(error.data)]
    elif problem and isinstance(problem.flaw, Refused):
        parts = decode_for_display(problem.flaw.response.body[:2000]).split()
    else:
        parts = [as_text(dig(block, "text")) for block in as_list(dig(result, "content"))]
    said = " ".join(filter(None, parts))
    return (sdk for sdk, asked, wording in _WORDINGS if asked == probe and re.match(wording, said))
