"""How a host behaves on a connection: what it says of itself, and what it puts up with."""

from collections.abc import Container
from dataclasses import dataclass
from enum import Enum, auto

from mcpprobe.model.spec import DRAFT, LEGACY
from mcpprobe.text.jsontext import JsonObject


class Paging(Enum):
    FIRST_PAGE = auto()
    """It never asks for a second."""
    FIRST_PAGE_DECIDES = auto()
    """It counts a server as connected once the first page is in."""
    EVERY_CURSOR = auto()
    """It follows even an empty cursor, and needs every page."""


@dataclass(frozen=True)
class ToleratedValue:
    """Values that do not fit the protocol's types, and that a host takes all the same."""

    path: str
    """From the top of a result, with `*` for any key or index. What lies below is covered too."""
    json_type: str | None = None
    """Only a value of this type. `null` is only for a member that may be left out."""


ANY_STATUS_BUT_401 = frozenset(range(200, 600)) - {401}
ANY_DIALECT = ToleratedValue("tools.*.inputSchema.$schema")
# The TypeScript SDK 1.x asks only that these are objects to JavaScript, as arrays are.
ARRAYS_AS_OBJECTS = tuple(
    ToleratedValue(path, "array")
    for path in (
        "capabilities.logging",
        "capabilities.completions",
        "capabilities.experimental.*",
        "tools.*.inputSchema.properties.*",
    )
)


@dataclass(frozen=True)
class HostBehaviour:
    title: str
    """What messages call the host."""
    client_info: JsonObject
    capabilities: JsonObject
    seconds_to_connect: float
    paging: Paging
    seconds_per_request: float | None = None
    seconds_for_discover: float | None = None
    """It sends `server/discover` first, and waits this long. None lacks 2026-07-28."""
    seconds_to_be_listed: float | None = None
    """Its `mcp list` calls a slower server disconnected, though a session would wait on."""
    asks_for: str = LEGACY[-1]
    accepts: tuple[str, ...] = (DRAFT, *LEGACY)
    """In answer to `initialize`."""
    sse_after: Container[int] = ()
    """The statuses of a failed POST after which it tries the transport of 2024-11-05."""
    sse_needs_bare_url: bool = False
    """It falls back only where no transport is named, and never in its `mcp list`."""
    names_roots: bool = False
    tolerates: tuple[ToleratedValue, ...] = ()
    drops_bad_tools: bool = False
    """It keeps the other tools of the page, if there are any. Otherwise one fails the list."""
    compiles_output_schemas: bool = False
    """One that is no valid JSON Schema fails the list."""
    survives_unserved_list: bool = False
    """To it, "method not found" is an empty list."""
