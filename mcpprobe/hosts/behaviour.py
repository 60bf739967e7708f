"""How a host behaves on a connection: what it says of itself, and what it puts up with."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from mcpprobe.hosts.provenance import Provenance
from mcpprobe.model.spec import LEGACY
from mcpprobe.text.jsontext import JsonObject


class Paging(Enum):
    FIRST_PAGE = auto()
    """The host never asks for a second page."""
    FIRST_PAGE_DECIDES = auto()
    """The host needs only the first page, and keeps what it has if a later one fails."""
    EVERY_CURSOR = auto()
    """The host follows even an empty cursor, and fails if any page does."""


@dataclass(frozen=True)
class ToleratedValue:
    """Values that do not fit the protocol's types, and that a host takes all the same."""

    path: str
    """The path in a result, with `*` for any key or index. It covers nested values too."""
    json_type: str | None = None
    """If set, only this type is tolerated. `null` applies only to optional members."""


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
    """How the facts here are known, unless `other_sources` or a limit says otherwise."""
    start_limit: TimeLimit
    call_limit: TimeLimit
    paging: Paging
    other_sources: Mapping[str, Provenance] = field(default_factory=dict)
    """The facts that are known in another way, by the name of their field."""
    title: str = ""
    """The host's title, copied here for the layers that cannot import `Host`."""
    most_pages: int | None = None
    most_tools: int | None = None
    """The most tools that the host takes. A longer list fails as a whole."""
    seconds_for_discover: float | None = None
    """Seconds to wait for `server/discover`, or None if the host never sends it."""
    restarts_after_discover: bool = True
    """Whether the host restarts a server that exits on `server/discover`."""
    seconds_to_be_listed: float | None = None
    """Seconds after which the host's `mcp list` says disconnected. A session waits longer."""
    pings_when_listing: bool = False
    """Whether the host's `mcp list` sends `ping`. Only older releases need it to succeed."""
    asks_for: str = LEGACY[-1]
    accepts_any_revision: bool = False
    """Whether the host takes any text for the revision in the reply to `initialize`."""
    sse_after: Container[int] = ()
    """The statuses of a failed POST after which it tries the transport of 2024-11-05."""
    sse_needs_bare_url: bool = False
    """Whether the host tries SSE only if the entry names no transport, and never in `mcp list`."""
    always_opens_stream: bool = False
    """Whether the host sends a GET after the handshake even if it was given no session."""
    names_roots: bool = False
    unattended_action: str | None = None
    """The host's answer to a form when no user is there to fill it in."""
    lists_undeclared_tools: bool = False
    ignores_unknown_members: bool = False
    """Whether the host accepts a reply with a member that JSON-RPC does not define."""
    tolerates: tuple[ToleratedValue, ...] = ()
    drops_bad_tools: bool = False
    """Whether the host drops an invalid tool and keeps the rest, instead of failing the list."""
    compiles_output_schemas: bool = False
    """Whether an output schema that is not valid JSON Schema fails the list."""
    survives_unserved_list: bool = False
    """Whether the host takes "method not found" for an empty list."""

    def source_of(self, fact: str) -> Provenance:
        """Return how the field of this name is known."""
        value = getattr(self, fact)
        is_limit = isinstance(value, TimeLimit)
        return value.source if is_limit else self.other_sources.get(fact, self.source)
