"""Generates values from a schema.

The generator reads the schema, and a subclass supplies the set of values: plain examples for a
command line, or edge cases for `fuzz`. Only the keywords that hold no schema are checked here,
since a reference needs the root, so the caller validates the whole value.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from typing import ClassVar, Generic, TypeVar

from mcpprobe.schema import queries
from mcpprobe.schema.validate import Validator
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, dump, parse, type_name

BOUNDS = ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum")
LARGEST_COUNT = 5000
_LOCAL_KEYWORDS = (
    *BOUNDS, "type", "enum", "const", "multipleOf", "pattern", "minLength", "maxLength",
    "minItems", "maxItems", "not",
)  # fmt: skip

_Context = TypeVar("_Context")
"""What a subclass needs to know about the place for which it makes a value."""


class ValueGenerator(ABC, Generic[_Context]):
    booleans: ClassVar[tuple[bool, bool]]
    default_types: ClassVar[tuple[str, ...]]
    """The types to generate for a schema that neither states nor implies any."""

    def __init__(self, root: Json) -> None:
        self._root = queries.document(root)

    @abstractmethod
    def texts(self, leaf: JsonObject, context: _Context, /) -> Iterable[str]: ...

    @abstractmethod
    def numbers(self, leaf: JsonObject, context: _Context, /, is_whole: bool) -> Iterable[Json]: ...

    @abstractmethod
    def arrays(self, leaf: JsonObject, context: _Context, /) -> Iterable[list[Json]]: ...

    @abstractmethod
    def objects(self, leaf: JsonObject, context: _Context, /) -> Iterable[JsonObject]: ...

    def leaves(self, schema: Json) -> list[JsonObject]:
        """Return the plain schemas that a value may fit, with those for null last."""
        return sorted(self._alternatives(schema), key=lambda leaf: queries.types(leaf) == ["null"])

    def _alternatives(self, schema: Json) -> list[JsonObject]:
        return [] if schema is False else queries.alternatives(schema or True, self._root)

    def _candidates_by_type(self, leaf: JsonObject, context: _Context) -> Iterator[Iterable[Json]]:
        """Yield one series of values for each type that the leaf allows, with null last."""
        implied = (
            ["array"] if queries.tuple_items(leaf) else ["object"] if "required" in leaf else []
        )
        kinds = queries.types(leaf) or implied or self.default_types
        for kind in sorted(kinds, key=lambda kind: kind == "null"):
            match kind:
                case "integer" | "number":
                    yield self.numbers(leaf, context, is_whole=kind == "integer")
                case "boolean":
                    yield self.booleans
                case "null":
                    yield [None]
                case "array":
                    yield self.arrays(leaf, context)
                case "object":
                    yield self.objects(leaf, context)
                case _:
                    yield self.texts(leaf, context)

    def _item_schema(self, leaf: JsonObject, index: int) -> Json:
        own = True if (stated := queries.item_schema(leaf, index)) is None else stated
        must_contain = "contains" in leaf and index >= len(queries.tuple_items(leaf))
        return self._root.both(own, leaf["contains"]) if must_contain else own

    def _member_schemas(self, leaf: JsonObject) -> dict[str, Json]:
        """Return the schema of each member that the leaf names, with the required ones first."""
        listed = {key: own for key, (own, _) in queries.properties(leaf, self._root).items()}
        return dict.fromkeys(required_keys(leaf), unlisted_member_schema(leaf)) | listed


def distinct_fitting(leaf: JsonObject, candidates: Iterable[Json]) -> Iterator[Json]:
    """Yield, once each, the candidates that pass those keywords of the leaf that hold no schema."""
    validator = Validator({key: leaf[key] for key in _LOCAL_KEYWORDS if key in leaf})
    seen: set[str] = set()
    for value in candidates:
        if (text := dump(value)) not in seen and not validator.violations(value):
            yield value
        seen.add(text)


def required_keys(leaf: JsonObject) -> list[str]:
    return list(dict.fromkeys(key for key in as_list(leaf.get("required")) if isinstance(key, str)))


def unlisted_member_schema(leaf: JsonObject) -> Json:
    patterned = as_object(leaf.get("patternProperties"))
    return next(iter(patterned.values()), leaf.get("additionalProperties", True))


def usual_array_length(leaf: JsonObject) -> int:
    """Return the least length that the leaf allows, but with every tuple item, and at least 1."""
    counts = (stated_count(leaf, keyword) for keyword in ("minItems", "minContains"))
    return max(*counts, len(queries.tuple_items(leaf)), 1)


def stated_count(leaf: JsonObject, keyword: str, otherwise: int = 0) -> int:
    stated: Json = leaf.get(keyword)
    return int(min(stated, LARGEST_COUNT)) if is_number(stated) and stated >= 0 else otherwise


def is_number(value: Json) -> bool:
    return type_name(value) in ("integer", "number")


def numbers_near_bounds(leaf: JsonObject, nth: int, *, is_whole: bool) -> Iterator[Json]:
    """Yield numbers around 1 and around each bound. A larger `nth` yields more of them.

    They are computed in decimal, so that a multiple of 0.1 is exact.
    """
    stated = {
        key: Decimal(dump(leaf[key]))
        for key in (*BOUNDS, "multipleOf")
        if is_number(leaf.get(key)) and abs(leaf[key]) < math.inf
    }
    step = stated.pop("multipleOf", None) or Decimal(1)
    bounds = list(stated.values())
    with suppress(ArithmeticError, ValueError):
        if is_whole:
            step = Decimal(step.as_integer_ratio()[0])
        near = [
            (math.ceil(start / step) + offset) * step
            for start in (Decimal(1), *bounds)
            for offset in (*range(nth + 2), *range(-1, -nth - 3, -1))
        ]
        between = [bounds[0] + (bounds[-1] - bounds[0]) / n for n in range(2, nth + 3) if bounds]
        yield from (parse(f"{each.normalize():f}") for each in near + between)
