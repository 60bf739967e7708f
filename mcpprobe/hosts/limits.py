"""What each host, or model API behind one, refuses or cuts short, though the spec allows it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Literal

from mcpprobe.hosts.provenance import Provenance


class Construct(Enum):
    """Something in the definition of a tool that a host may refuse."""

    ODD_NAME = auto()
    ODD_PROPERTY_NAME = auto()
    ROOT_COMBINATOR = auto()
    ROOT_ENUM_OR_NOT = auto()
    ARRAY_WITHOUT_ITEMS = auto()
    ARRAY_IN_UNION_WITHOUT_ITEMS = auto()
    ROOT_WITHOUT_PROPERTIES = auto()
    LOOKAROUND = auto()
    UNRESOLVED_REF = auto()
    DRAFT_07_OUTPUT = auto()
    NUMERIC_ENUM = auto()
    TYPE_LIST = auto()
    STRING_FORMAT = auto()
    EMPTY_DESCRIPTION = auto()


@dataclass(frozen=True)
class Cap:
    most: int
    provenance: Provenance
    is_confirmed: bool = True
    """Whether a source shows that it still holds."""


@dataclass(frozen=True)
class NameCap:
    """The longest name of a tool, including the prefix that the host gives it."""

    most: int
    prefix: str
    provenance: Provenance
    longest_prefix: int | None = None

    def room(self, server: str) -> int:
        return self.most - len(self.prefix.format(server=server)[: self.longest_prefix])


@dataclass(frozen=True)
class ResultCap:
    """The largest result of a tool that a host takes."""

    characters: int
    of: Literal["text", "content"]
    """`content` counts base64 too."""
    provenance: Provenance
    effect: str = ""


@dataclass(frozen=True)
class Limits:
    """The limits of one host. None means that it is not known, not that there is no limit."""

    tools: Cap | None = None
    description: Cap | None = None
    name: NameCap | None = None
    result: ResultCap | None = None
    refuses: Mapping[Construct, Provenance] = field(default_factory=dict, hash=False)
    unconfirmed: tuple[Construct, ...] = ()
    """Those of `refuses` that no current source confirms."""
    apis: tuple[str, ...] = ()
    """The names of the model APIs behind it. Their limits apply to the tools as it sends them."""
