"""Finds example arguments, which stand in a command line until the user replaces them.

Each attempt is validated, so an example is never wrong, though one may not be found.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from random import Random

from mcpprobe.model.problem import UsageError
from mcpprobe.schema import queries
from mcpprobe.schema.arguments import check_arguments
from mcpprobe.schema.generator import (
    LARGEST_COUNT,
    ValueGenerator,
    distinct_fitting,
    numbers_near_bounds,
    required_keys,
    stated_count,
    unlisted_member_schema,
    usual_array_length,
)
from mcpprobe.schema.pattern_texts import texts_like
from mcpprobe.schema.validate import TooCostly, Validator
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, as_text

_MOST_ATTEMPTS = 30
_MOST_STEPS = 3000
_DEEPEST = 30
_FORMATS = {
    "date-time": "2025-01-31T12:00:00Z", "date": "2025-01-31", "time": "12:00:00Z",
    "duration": "PT1H", "email": "ada@host.invalid", "idn-email": "ada@host.invalid",
    "hostname": "host.invalid", "idn-hostname": "host.invalid",
    "ipv4": "192.0.2.1", "ipv6": "2001:db8::1", "json-pointer": "/a", "relative-json-pointer": "0",
    **dict.fromkeys(("uuid", "uuid4"), "123e4567-e89b-42d3-a456-426614174000"),
    **dict.fromkeys(("uri", "url", "iri", "uri-reference", "iri-reference"), "https://host.invalid/"),
    **dict.fromkeys(("byte", "base64", "base64url"), "YWJj"),
}  # fmt: skip


class _DeadEnd(Exception):
    """No value fits with the choices that were made so far."""


def example_arguments(schema: Json) -> JsonObject | None:
    """Return arguments that pass the checks of `call`, or None if none were found."""
    root, validator = queries.document(schema), Validator(schema)
    with suppress(TooCostly):
        for attempt in range(_MOST_ATTEMPTS):
            with suppress(_DeadEnd, UsageError):
                generator = _ExampleGenerator(root, Random(attempt) if attempt else None)
                arguments = generator.arguments(schema)
                if not validator.violations(arguments):
                    check_arguments(arguments, schema, "", "")
                    return arguments
    return None


class _ExampleGenerator(ValueGenerator[int]):
    """Generates the plainest value that fits.

    Without `random`, it takes the first of all choices and only the required members. The context
    is a number, `nth`: different numbers give different values, which `uniqueItems` needs.
    """

    booleans = (True, False)
    default_types = ("string",)

    def __init__(self, root: Json, random: Random | None) -> None:
        super().__init__(root)
        self._random = random
        self._steps = 0
        self._enclosing_leaves: list[int] = []

    def arguments(self, schema: Json) -> JsonObject:
        for leaf in self.leaves(schema):
            for arguments in self.objects(leaf, 0):
                return arguments
        raise _DeadEnd

    def leaves(self, schema: Json) -> list[JsonObject]:
        if not self._random:
            return super().leaves(schema)
        leaves = self._alternatives(schema)
        return self._random.sample(leaves, len(leaves))

    def texts(self, leaf: JsonObject, nth: int) -> Iterator[str]:
        least = stated_count(leaf, "minLength")
        if known := _FORMATS.get(as_text(leaf.get("format"))):
            yield known
            if (
                nth == 0
                and "pattern" not in leaf
                and least <= len(known)
                and "maxLength" not in leaf
            ):
                return
        if pattern := as_text(leaf.get("pattern")):
            yield from texts_like(pattern, least)
        for stem in ("...", *(f"a{number}" for number in range(1, nth + 3)), *"abc"):
            yield stem.ljust(least, stem[0])[: stated_count(leaf, "maxLength", LARGEST_COUNT)]

    def numbers(self, leaf: JsonObject, nth: int, is_whole: bool) -> Iterator[Json]:
        return numbers_near_bounds(leaf, nth, is_whole=is_whole)

    def arrays(self, leaf: JsonObject, nth: int) -> Iterator[list[Json]]:
        length = usual_array_length(leaf)
        items: list[Json] = []
        with suppress(_DeadEnd):  # An array that ends too soon is refused by its `minItems`.
            for index in range(min(length, stated_count(leaf, "maxItems", length))):
                item_nth = nth + index if leaf.get("uniqueItems") else nth
                items.append(self._value(self._item_schema(leaf, index), item_nth))
        yield items

    def objects(self, leaf: JsonObject, nth: int) -> Iterator[JsonObject]:
        schemas, unlisted = self._member_schemas(leaf), unlisted_member_schema(leaf)
        with suppress(_DeadEnd):
            keys = self._choose_keys(leaf, schemas)
            yield {key: self._value(schemas.get(key, unlisted), nth) for key in keys}

    def _choose_keys(self, leaf: JsonObject, schemas: dict[str, Json]) -> list[str]:
        keys = dict.fromkeys(required_keys(leaf))
        optional = [key for key in schemas if key not in keys]
        if random := self._random:
            share = random.random()
            keys |= dict.fromkeys(key for key in optional if random.random() < share)
        pattern = next(iter(as_object(leaf.get("patternProperties"))), "^key[a-z]*$")
        names = leaf.get("propertyNames") or {"pattern": pattern}
        while len(keys) < stated_count(leaf, "minProperties"):
            self._count_step()
            keys[optional.pop(0) if optional else str(self._value(names, len(keys)))] = None
        return list(keys)

    def _value(self, schema: Json, nth: int) -> Json:
        self._count_step()
        for leaf in self.leaves(schema):
            # If a recursive schema has any value, it has one that does not nest the same leaf.
            if id(leaf) in self._enclosing_leaves:
                continue
            self._enclosing_leaves.append(id(leaf))
            try:
                with suppress(_DeadEnd):
                    skip = nth + (self._random.randrange(3) if self._random else 0)
                    candidates = self._counted(self._candidates(leaf, nth))
                    if found := list(islice(distinct_fitting(leaf, candidates), skip + 1)):
                        return found[-1]
            finally:
                self._enclosing_leaves.pop()
        raise _DeadEnd

    def _candidates(self, leaf: JsonObject, nth: int) -> Iterator[Json]:
        suggested = [leaf.get("default"), *as_list(leaf.get("examples"))]
        yield from (each for each in suggested if each is not None)
        if (listed := queries.choices(leaf)) is not None:
            yield from sorted(listed, key=lambda each: each is None)
        else:
            yield from chain.from_iterable(self._candidates_by_type(leaf, nth))

    def _counted(self, candidates: Iterator[Json]) -> Iterator[Json]:
        for value in candidates:
            self._count_step()
            yield value

    def _count_step(self) -> None:
        self._steps += 1
        if self._steps > _MOST_STEPS or len(self._enclosing_leaves) > _DEEPEST:
            raise _DeadEnd
