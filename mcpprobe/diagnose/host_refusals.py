"""Describes what a host, or the API behind it, refuses in a server's tools."""

from mcpprobe.hosts.limits import Construct
from mcpprobe.hosts.refusals import Effect, ListFault, RefusalKind, ToolRefusal
from mcpprobe.hosts.tools.losses import ToolLossKind
from mcpprobe.text import words

_ODD_PROPERTY_NAME = "its name is not 1 to 64 letters, digits, _, . and -"
_AT_THE_ROOT = "is at the top level of the schema"
_TOO_LONG = "is over {limit:,} characters"

_FAULTS: dict[RefusalKind, str] = {
    Construct.ODD_NAME: "its name is not 1 to 64 letters, digits, _ and -",
    Construct.ODD_PROPERTY_NAME: _ODD_PROPERTY_NAME,
    Construct.ROOT_COMBINATOR: _AT_THE_ROOT,
    Construct.ROOT_ENUM_OR_NOT: _AT_THE_ROOT,
    Construct.ARRAY_WITHOUT_ITEMS: "is an array with no items",
    Construct.ARRAY_IN_UNION_WITHOUT_ITEMS: "is an array with no items",
    Construct.ROOT_WITHOUT_PROPERTIES: "has no properties",
    Construct.LOOKAROUND: "has a lookahead or lookbehind",
    Construct.UNRESOLVED_REF: "points nowhere",
    Construct.DRAFT_07_OUTPUT: "is draft-07",
    Construct.NUMERIC_ENUM: "has numbers",
    Construct.TYPE_LIST: "is a list of types",
    Construct.STRING_FORMAT: "is a format other than date-time",
    Construct.EMPTY_DESCRIPTION: "is empty",
    ListFault.WRONG_TYPE: "expected {details[0]}, got {details[1]}",
    ListFault.BOOLEAN_SCHEMA: "has a boolean as its schema",
    ListFault.UNREAD_PAGE: "comes after page {limit:,}",
    ListFault.TOO_MANY_PAGES: "has over {limit:,} pages",
    ListFault.TOO_MANY_TOOLS: "has over {limit:,} tools",
    ToolLossKind.INVALID_SCHEMA: "is not a schema that the host can read",
    ToolLossKind.TUPLE_ITEMS: "is a list of schemas",
    ToolLossKind.ODD_PROPERTY_NAME: _ODD_PROPERTY_NAME,
    ToolLossKind.LONG_NAME: "its name is too long if the server is called {server}",
    ToolLossKind.LONG_SERVER_NAME: "is long, and the server's name has over {limit:,} characters",
    ToolLossKind.EMPTY_NAME: "is empty",
    ToolLossKind.RESERVED_PROPERTY: "has the name of a property that the host adds",
    ToolLossKind.VALUES_NORMALIZED: "has a key or a choice that Unicode normalisation changes",
    ToolLossKind.RESERVED_NAME: "is that of one of the host's own tools",
    ToolLossKind.NAME_CLASH: "is the same as another tool's once the host has renamed them",
    ToolLossKind.LONG_DESCRIPTION: _TOO_LONG,
    ToolLossKind.LONG_INSTRUCTIONS: _TOO_LONG,
    ToolLossKind.ROOT_COMBINATOR: _AT_THE_ROOT,
    ToolLossKind.LARGE_SCHEMA: "is over {limit:,} bytes",
}
_EFFECTS = {
    Effect.LOSES_SERVER: ", so the whole server is lost",
    Effect.DROPS_TOOL: ", so the tool is dropped",
    Effect.ALTERS: ", so the model does not get it as written",
    Effect.REFUSED: "",
}


def describe_refusal(refusal: ToolRefusal, server_name: str) -> str:
    """Say what is wrong and what follows, in words that come after the name of the place."""
    fault = _FAULTS[refusal.kind].format(server=words.brief(server_name), **refusal._asdict())
    return fault + _EFFECTS[refusal.effect]
