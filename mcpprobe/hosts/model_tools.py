"""Applies a host's rules to a list of tools, to give what its model gets and what was lost."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from mcpprobe.hosts.tool_rules import ToolRules
from mcpprobe.text.jsontext import Json, JsonObject, JsonPath, as_text


class ToolLossKind(Enum):
    INVALID_SCHEMA = auto()
    TUPLE_ITEMS = auto()
    ODD_PROPERTY_NAME = auto()
    LONG_NAME = auto()
    RESERVED_NAME = auto()
    NAME_CLASH = auto()
    HIDDEN_FROM_MODEL = auto()
    RENAMED = auto()
    LONG_DESCRIPTION = auto()
    LONG_INSTRUCTIONS = auto()
    INSTRUCTIONS_NOT_SENT = auto()
    KEYWORDS_REMOVED = auto()
    KEYWORDS_MOVED = auto()
    ROOT_COMBINATOR = auto()
    LARGE_SCHEMA = auto()


class ToolLoss(NamedTuple):
    """One thing that the model does not get as the server wrote it."""

    kind: ToolLossKind
    tool: str | None
    """The server's name for the tool, or None for the instructions."""
    drops_tool: bool = False
    path: JsonPath = ()
    """From the top of the tool's definition."""
    details: tuple[str, ...] = ()
    """The keywords, the new name or the other tool, as the kind has them."""
    limit: int | None = None


class ModelTool(NamedTuple):
    name: str
    source: str
    description: str
    input_schema: Json


class ModelTools(NamedTuple):
    tools: list[ModelTool]
    instructions: str | None
    is_deferred: bool
    losses: list[ToolLoss]


def model_tools(
    rules: ToolRules, tools: Sequence[JsonObject], server_name: str, instructions: str | None = None
) -> ModelTools:
    sent = [
        ModelTool(name, name, as_text(tool.get("description")), tool.get("inputSchema"))
        for tool in tools
        if (name := as_text(tool.get("name")))
    ]
    return ModelTools(sent, instructions, False, [])
