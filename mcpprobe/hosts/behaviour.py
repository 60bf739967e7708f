"""How a host behaves on a connection: what it says of itself, and what it puts up with."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from mcpprobe.hosts.provenance import Provenance
from mcpprobe.model.spec import DRAFT, LEGACY
from mcpprobe.text.jsontext import JsonObject


class Paging(Enum):
    FIRST_PAGE = auto()
    """It never asks for a second."""
    FIRST_PAGE_DECIDES = auto()
    """It counts a server as connected once the first page is in, and keeps what it has read."""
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
class TimeLimit:
    """How long a host waits, unless its user changes a setting."""

    seconds: float
    source: Provenance
    fields: tuple[tuple[str, float], ...] = ()
    """The fields of an entry that change the limit, each with its unit in seconds."""
    variable: str | None = None
    """The environment variable that changes the limit, in milliseconds."""
    restarts_on_progress: bool = False

    @property
    def setting(self) -> str | None:
        return self.variable or (f'"{self.fields[0][0]}" in the entry' if self.fields else None)


@dataclass(frozen=True)
class HostBehaviour:
    client_info: JsonObject
    capabilities: JsonObject
    source: Provenance
    """How each fact is known that has no source of its own."""
    start_limit: TimeLimit
    call_limit: TimeLimit
    paging: Paging
    other_sources: Mapping[str, Provenance] = field(default_factory=dict)
    """The facts that are known in another way, by the name of their field."""
    title: str = ""
    """The Host fills in its own title, for the layers that cannot see it."""
    most_pages: int | None = None
    most_tools: int | None = None
    """One more fails the list."""
    seconds_for_discover: float | None = None
    """It sends `server/discover` first, and waits this long. None lacks 2026-07-28."""
    restarts_after_discover: bool = True
    """It starts the server again if `server/discover` ends it."""
    seconds_to_be_listed: float | None = None
    """Its `mcp list` calls a slower server disconnected, though a session would wait on."""
    pings_when_listing: bool = False
    """Its `mcp list` sends `ping`. Only older releases call a server disconnected if that fails."""
    asks_for: str = LEGACY[-1]
    accepts: tuple[str, ...] | None = (DRAFT, *LEGACY)
    """The revisions that it takes in answer to `initialize`. None takes any text."""
    sse_after: Container[int] = ()
    """The statuses of a failed POST after which it tries the transport of 2024-11-05."""
    sse_needs_bare_url: bool = False
    """It falls back only where no transport is named, and never in its `mcp list`."""
    always_opens_stream: bool = False
    """Over HTTP it sends a GET after the handshake, even if it was given no session."""
    names_roots: bool = False
    unattended_action: str | None = None
    """Its answer to a form when no user is there to fill it in."""
    lists_undeclared_tools: bool = False
    ignores_unknown_members: bool = False
    """It reads a reply that has a member which JSON-RPC lacks."""
    tolerates: tuple[ToleratedValue, ...] = ()
    drops_bad_tools: bool = False
    """It keeps the other tools of the page, if there are any. Otherwise one fails the list."""
    compiles_output_schemas: bool = False
    """One that is no valid JSON Schema fails the list."""
    survives_unserved_list: bool = False
    """To it, "method not found" is an empty list."""

    def source_of(self, fact: str) -> Provenance:
        """Return how the field of this name is known."""
        value = getattr(self, fact)
        is_limit = isinstance(value, TimeLimit)
        return value.source if is_limit else self.other_sources.get(fact, self.source)
