"""An input schema while a host rewrites it. No step changes the server's own objects."""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field
from typing import NoReturn

from mcpprobe.hosts.tools.losses import ToolDropped, ToolLoss, ToolLossKind
from mcpprobe.schema.queries import is_safe_integer_bound
from mcpprobe.schema.references import children
from mcpprobe.text.jsontext import Json, JsonObject, JsonPath

COMBINATORS = ("anyOf", "oneOf", "allOf")
DEFINITIONS = ("$defs", "definitions")
_BOOKKEEPING = ("$schema", "$id", "$comment", "title", *DEFINITIONS)


@dataclass
class SchemaDraft:
    tool: str
    schema: JsonObject
    preface: str = ""
    """What the host puts before the tool's description."""
    losses: list[ToolLoss] = field(default_factory=list)

    def lose(
        self,
        kind: ToolLossKind,
        path: JsonPath = (),
        details: Iterable[str] = (),
        limit: int | None = None,
    ) -> None:
        place = ("inputSchema", *path)
        self.losses.append(ToolLoss(kind, self.tool, False, place, tuple(details), limit))

    def lose_keywords(self, kind: ToolLossKind, places: dict[str, JsonPath]) -> None:
        """Record one loss for all the keywords, at the place of the first."""
        if places:
            self.lose(kind, next(iter(places.values())), places)

    def drop(self, kind: ToolLossKind, path: JsonPath, *details: str) -> NoReturn:
        raise ToolDropped(ToolLoss(kind, self.tool, True, ("inputSchema", *path), details))


def informative(
    schema: JsonObject, keywords: Iterable[str], path: JsonPath = ()
) -> dict[str, JsonPath]:
    """Return the places of those keywords that tell a model something.

    SDKs write the others on every schema, so an author could do nothing about their loss.
    """
    return {
        keyword: (*path, keyword)
        for keyword in keywords
        if keyword not in _BOOKKEEPING
        and schema[keyword] is not None
        and not is_safe_integer_bound(keyword, schema[keyword])
        and (keyword, schema[keyword]) != ("propertyNames", {"type": "string"})
    }


def without(schema: JsonObject, keywords: Container[str]) -> JsonObject:
    return {keyword: value for keyword, value in schema.items() if keyword not in keywords}


def map_children(schema: JsonObject, change: Callable[[Json, JsonPath], Json]) -> JsonObject:
    """Return a copy in which each schema directly inside has been changed."""
    copy = dict(schema)
    for steps, child in children(schema):
        keyword = str(steps[0])
        if len(steps) == 1:
            copy[keyword] = change(child, steps)
        else:
            if copy[keyword] is schema[keyword]:
                copy[keyword] = schema[keyword].copy()
            copy[keyword][steps[1]] = change(child, steps)
    return copy
