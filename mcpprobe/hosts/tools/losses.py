"""What a model does not get of a server's tools, as typed facts."""

from enum import Enum, auto
from typing import NamedTuple

from mcpprobe.text.jsontext import JsonPath


class ToolLossKind(Enum):
    INVALID_SCHEMA = auto()
    TUPLE_ITEMS = auto()
    ODD_PROPERTY_NAME = auto()
    LONG_NAME = auto()
    LONG_SERVER_NAME = auto()
    EMPTY_NAME = auto()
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
    RESERVED_PROPERTY = auto()
    TYPE_GUESSED = auto()
    VALUES_NORMALIZED = auto()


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


class ToolDropped(Exception):
    def __init__(self, loss: ToolLoss) -> None:
        self.loss = loss._replace(drops_tool=True)
