"""Finds everything in a server's tools that one host, or the model's API behind it, refuses.

Tools pass three stages, and each sees only what the one before lets through: the host reads the
list, it rewrites the tools for its model, and the API takes the request. The first two are known
only of a host that was run. For any other, its read limits apply to the tools as they are listed.
"""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from mcpprobe.hosts.behaviour import HostBehaviour
from mcpprobe.hosts.constructs import places_of
from mcpprobe.hosts.host import Host
from mcpprobe.hosts.known_hosts import LIMITS
from mcpprobe.hosts.limits import Construct, Limits
from mcpprobe.hosts.list_caps import exceeded_tool_cap, needs_every_page, pages_read
from mcpprobe.hosts.list_faults import dropped_indexes, intolerable_faults
from mcpprobe.hosts.tools.losses import ToolLoss, ToolLossKind
from mcpprobe.hosts.tools.model_tools import ModelTool, model_tools
from mcpprobe.model.spec import LEGACY, MODERN, TOOLS
from mcpprobe.text.jsontext import Json, JsonObject, JsonPath, as_list, as_text, dig, dump


class ListFault(Enum):
    """Why a host does not read all of a list."""

    WRONG_TYPE = auto()
    BOOLEAN_SCHEMA = auto()
    UNREAD_PAGE = auto()
    TOO_MANY_PAGES = auto()
    TOO_MANY_TOOLS = auto()


class Effect(Enum):
    LOSES_SERVER = auto()
    DROPS_TOOL = auto()
    ALTERS = auto()
    """The model gets the tool or the instructions, but not as the server wrote them."""
    REFUSED = auto()
    """A source says that it is refused, but no run shows what is lost."""


RefusalKind = Construct | ListFault | ToolLossKind


class ToolRefusal(NamedTuple):
    kind: RefusalKind
    effect: Effect
    tool: str | None = None
    """The server's name for the tool, or None for the whole list or the instructions."""
    path: JsonPath = ()
    """From the top of the tool's definition."""
    details: tuple[str, ...] = ()
    limit: int | None = None
    is_confirmed: bool = True
    """Whether a run or a current source shows that it still holds."""
    api: str | None = None
    """The API that refuses it, if the host itself does not."""

    @property
    def is_minor(self) -> bool:
        """Whether the model may well get the tool all the same."""
        # A host reserves a name only while its own tool of that name is denied.
        is_occasional = self.kind is ToolLossKind.RESERVED_NAME
        is_cut = self.kind in (ToolLossKind.LONG_DESCRIPTION, ToolLossKind.LONG_INSTRUCTIONS)
        is_rewritten = self.effect is Effect.ALTERS and not is_cut
        return is_occasional or is_rewritten or not self.is_confirmed


# Hosts do these to nearly every server, or because the server asks for it.
ROUTINE_LOSSES = (
    ToolLossKind.HIDDEN_FROM_MODEL,
    ToolLossKind.RENAMED,
    ToolLossKind.INSTRUCTIONS_NOT_SENT,
    ToolLossKind.KEYWORDS_REMOVED,
    ToolLossKind.KEYWORDS_MOVED,
    ToolLossKind.TYPE_GUESSED,
)

_NamedTools = list[tuple[str, JsonObject]]
"""Each definition, with the name that the server gave the tool."""


def refusals(
    host: Host,
    pages: Sequence[JsonObject],
    server_name: str,
    revision: str = LEGACY[-1],
    instructions: str | None = None,
) -> list[ToolRefusal]:
    """Judge the results of `tools/list`. One page is enough: `[{"tools": tools}]`."""
    found: list[ToolRefusal] = []
    if host.behaviour:
        tools, found = _read_list(host.behaviour, pages, revision)
    else:
        tools = [tool for page in pages for tool in as_list(page.get(TOOLS.key))]
    # Nothing is lost if a host drops an exact repeat, as when a cursor leads back to a page.
    definitions = list({dump(tool): tool for tool in tools if isinstance(tool, dict)}.values())
    sent = [(as_text(tool.get("name")), tool) for tool in definitions]
    found += _past_limits(host.limits, sent, server_name)
    if host.tools:
        model = model_tools(host.tools, definitions, server_name, instructions)
        found += (_from_loss(loss) for loss in model.losses if loss.kind not in ROUTINE_LOSSES)
        sent = [(each.source, _definition(each)) for each in model.tools]
    for api in host.limits.apis:
        found += (each._replace(api=api) for each in _past_limits(LIMITS[api], sent, server_name))
    return found


def _read_list(
    behaviour: HostBehaviour, pages: Sequence[JsonObject], revision: str
) -> tuple[list[Json], list[ToolRefusal]]:
    """Return the tools that the host reads, and its refusals.

    Tools are returned even if the whole server is lost, so that their other faults are found too.
    """
    tools: list[Json] = []
    found: list[ToolRefusal] = []
    most_pages = pages_read(behaviour, len(pages))
    if unread := pages[most_pages:]:
        pages = pages[:most_pages]
        if needs_every_page(behaviour):
            found.append(
                ToolRefusal(ListFault.TOO_MANY_PAGES, Effect.LOSES_SERVER, limit=most_pages)
            )
        else:
            read = set(_names(pages))
            found += (
                ToolRefusal(ListFault.UNREAD_PAGE, Effect.DROPS_TOOL, name, limit=most_pages)
                for name in _names(unread)
                if name not in read
            )
    # The types differ between the eras, and a host never gets the list of one that it lacks.
    knows_types = revision != MODERN or behaviour.seconds_for_discover is not None
    for page in pages:
        items = as_list(page.get(TOOLS.key))
        faults = intolerable_faults(behaviour, TOOLS.method, page, revision) if knows_types else []
        dropped = dropped_indexes(behaviour, faults, len(items))
        tools += (item for index, item in enumerate(items) if index not in dropped)
        for fault in faults:
            name, path, kind = None, fault.path, ListFault.WRONG_TYPE
            if path[:1] == (TOOLS.key,) and path[1:]:
                item, path = items[int(path[1])], path[2:]
                name = as_text(dig(item, "name"))
                if path[1:-1] == ("properties",) and isinstance(dig(item, *map(str, path)), bool):
                    kind = ListFault.BOOLEAN_SCHEMA
            effect = Effect.DROPS_TOOL if dropped else Effect.LOSES_SERVER
            found.append(ToolRefusal(kind, effect, name, path, (fault.expected, fault.found)))
    if most := exceeded_tool_cap(behaviour, len(tools)):
        found.append(ToolRefusal(ListFault.TOO_MANY_TOOLS, Effect.LOSES_SERVER, limit=most))
    return tools, found


def _names(pages: Sequence[JsonObject]) -> list[str]:
    return [as_text(dig(tool, "name")) for page in pages for tool in as_list(page.get(TOOLS.key))]


def _definition(tool: ModelTool) -> JsonObject:
    return {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema}


def _from_loss(loss: ToolLoss) -> ToolRefusal:
    effect = Effect.DROPS_TOOL if loss.drops_tool else Effect.ALTERS
    return ToolRefusal(loss.kind, effect, loss.tool, loss.path, loss.details, loss.limit)


def _past_limits(limits: Limits, tools: _NamedTools, server_name: str) -> Iterator[ToolRefusal]:
    if (cap := limits.tools) and len(tools) > cap.most:
        kind = ListFault.TOO_MANY_TOOLS
        yield ToolRefusal(kind, Effect.REFUSED, limit=cap.most, is_confirmed=cap.is_confirmed)
    room = limits.name.room(server_name) if limits.name else None
    for name, tool in tools:
        if limits.name and room is not None and len(as_text(tool.get("name"))) > room:
            yield ToolRefusal(ToolLossKind.LONG_NAME, Effect.REFUSED, name, limit=limits.name.most)
        if (cap := limits.description) and len(as_text(tool.get("description"))) > cap.most:
            long = ToolRefusal(
                ToolLossKind.LONG_DESCRIPTION, Effect.REFUSED, name, ("description",)
            )
            yield long._replace(limit=cap.most, is_confirmed=cap.is_confirmed)
        for construct in limits.refuses:
            is_confirmed = construct not in limits.unconfirmed
            for path in places_of(construct, tool):
                yield ToolRefusal(construct, Effect.REFUSED, name, path, is_confirmed=is_confirmed)
