"""What a host can do to a list of tools before its model gets it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from mcpprobe.hosts.provenance import Provenance
from mcpprobe.text.jsontext import Json, dig


class LongName(Enum):
    """What becomes of a tool whose name is past the limit."""

    DROPPED = auto()
    HASHED = auto()
    """A hash takes the place of its end."""
    MIDDLE_CUT = auto()
    END_CUT = auto()
    """A number tells apart names that the cut made equal."""


class NameClash(Enum):
    """What becomes of tools whose names are equal once they are rewritten."""

    FIRST_STAYS = auto()
    LAST_STAYS = auto()
    LAST_IN_SORTED_ORDER_STAYS = auto()
    ALL_HASHED = auto()


@dataclass(frozen=True)
class NameRules:
    prefix: str
    """What goes before a tool's name. It holds `{server}`."""
    punctuation: str
    """The characters that a name may hold besides ASCII letters and digits."""
    clash: NameClash
    replacement: str = "_"
    replaces_utf16_units: bool = True
    """A character such as an emoji is replaced twice."""
    uses_punycode: bool = False
    marker: str = ""
    """What goes before the prefix, unless that starts with it already."""
    prefix_is_namespace: bool = False
    """The prefix counts towards the limit, but the model calls the name without it."""
    limit: int | None = None
    when_long: LongName = LongName.DROPPED
    needs_whole_prefix: bool = False
    """A tool is dropped if the cut reaches into its prefix."""
    drops_empty: bool = False
    reserved: tuple[str, ...] = ()
    """Tools of these names are dropped."""


@dataclass(frozen=True)
class RequireObject:
    """Drops the tool unless the root's type is `object`. Null members of the root are removed."""


@dataclass(frozen=True)
class RequirePropertyNames:
    """Drops the tool if the name of a root property does not match."""

    pattern: str


@dataclass(frozen=True)
class RequireValid:
    """Drops the tool if its schema is invalid and names this dialect, or none."""

    dialect: str


@dataclass(frozen=True)
class FlattenRoot:
    """Makes one object of the root's combinators, and states the choice in the tool's description.

    Properties whose names do not match are left out.
    """

    property_names: str
    kept: tuple[str, ...]
    """The root's other keywords that stay."""


@dataclass(frozen=True)
class DescribeRoot:
    """Merges the root's `allOf`, and writes its `anyOf` and `oneOf` into its description."""

    removed: tuple[str, ...]
    """The root's keywords that go without trace."""


@dataclass(frozen=True)
class CompleteRoot:
    """Gives the root the keywords that it lacks, and overwrites others."""

    defaults: Mapping[str, Json]
    overrides: Mapping[str, Json] = field(default_factory=dict)


@dataclass(frozen=True)
class ReserveProperty:
    """Puts a parameter of the host's own in place of the root property of this name."""

    name: str


@dataclass(frozen=True)
class MarkNullable:
    """Writes the type `[T, "null"]` as `T` with `nullable`."""


@dataclass(frozen=True)
class KeepKeywords:
    """Removes all other keywords and unused definitions, and infers each missing type.

    The tool is dropped if a kept keyword has the wrong shape.
    """

    keywords: tuple[str, ...]


@dataclass(frozen=True)
class MoveKeywords:
    """Writes these keywords into the description of the schema that has them."""

    keywords: tuple[str, ...]


@dataclass(frozen=True)
class Shrink:
    """Removes descriptions, definitions, deep levels and then unions, until the schema fits."""

    most_bytes: int
    deepest_level: int


SchemaStep = (
    RequireObject
    | RequirePropertyNames
    | RequireValid
    | FlattenRoot
    | DescribeRoot
    | CompleteRoot
    | ReserveProperty
    | MarkNullable
    | KeepKeywords
    | MoveKeywords
    | Shrink
)


@dataclass(frozen=True)
class ToolRules:
    """Lengths of texts are in UTF-16 units."""

    source: Provenance
    model: str
    """The name of the model that the rules hold for."""
    names: NameRules
    schema_steps: tuple[SchemaStep, ...] = ()
    """What is done to an input schema, in order."""
    normalizes_text: bool = False
    """Every string and key gets NFKC, and loses its format, private and unassigned characters."""
    honours_visibility: bool = False
    """A tool is left out if its `_meta.ui.visibility` lacks `model`."""
    description_limit: int | None = None
    defers: bool = False
    """The model gets a tool's definition only once it has searched for it."""
    always_load_key: str | None = None
    """The member of a tool's `_meta` that exempts it from being deferred."""
    always_loaded_description_limit: int | None = None
    sends_instructions: bool = True
    instructions_limit: int | None = None

    def is_always_loaded(self, tool: Json) -> bool:
        return (key := self.always_load_key) is not None and dig(tool, "_meta", key) is True

    def is_deferred(self, tool: Json) -> bool:
        return self.defers and not self.is_always_loaded(tool)
