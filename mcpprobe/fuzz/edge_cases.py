"""Generates the values that `fuzz` sends: the boundary values of a schema, and random ones."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, zip_longest
from random import Random
from typing import NamedTuple, TypeVar

from mcpprobe.fuzz.addresses import address_kind, sentences_about
from mcpprobe.fuzz.edge_scalars import edge_numbers, edge_texts, random_number, random_text
from mcpprobe.schema import queries
from mcpprobe.schema.generator import (
    ValueGenerator,
    distinct_fitting,
    required_keys,
    stated_count,
    unlisted_member_schema,
    usual_array_length,
)
from mcpprobe.text.jsontext import Json, JsonObject, as_object, dump

PRIMARY_BOUNDARIES = 7
"""The first so many boundary values are the likeliest to matter together with another value."""
_DEEPEST_VARIED, _DEEPEST = 7, 30
_MOST_VALUES, _MOST_VALUES_OF_AN_EMPTY_SCHEMA = 400, 24
_MOST_CHARACTERS = 200_000
_NUMBERS = (int, float)
_GAP = object()
_T = TypeVar("_T")


def interleave(sequences: Iterable[Iterable[_T]]) -> Iterator[_T]:
    """Yield the first item of each sequence, then the second of each, and so on."""
    rounds: Iterator[Json] = chain.from_iterable(zip_longest(*sequences, fillvalue=_GAP))
    return (each for each in rounds if each is not _GAP)


class Position(NamedTuple):
    """Says where in the arguments a value goes."""

    name: str = ""
    """The key of the nearest enclosing member, or the kind of address that it is described as."""
    depth: int = 0


class EdgeCaseGenerator(ValueGenerator[Position]):
    booleans = (False, True)
    default_types = ("string", "number", "null", "boolean", "array", "object")

    def __init__(self, root: Json, tool_description: str = "") -> None:
        super().__init__(root)
        self._root_schema, self._tool_description = root, tool_description
        self._names: dict[tuple[str, int], tuple[Json, str]] = {}
        # Each entry holds its schema, so that no other object can reuse the schema's id.
        self._boundaries: dict[tuple[int, str, int], tuple[Json, list[Json]]] = {}

    def leaves_within(self, constraint: JsonObject | None) -> list[JsonObject]:
        """Return the leaves of the root, narrowed to what also fits the constraint."""
        root = self._root_schema
        return self.leaves(self._root.both(root, constraint) if constraint else root)

    def boundaries(self, schema: Json, name: str, depth: int = 1) -> list[Json]:
        """Return a plain value and then edge cases, or at a great depth only the shortest."""
        key = id(schema), name, depth
        if key not in self._boundaries:
            leaves = self.leaves(schema) if depth < _DEEPEST else []
            values = list(
                interleave(self._leaf_boundaries(leaf, Position(name, depth)) for leaf in leaves)
            )
            if depth >= _DEEPEST_VARIED:
                values = sorted(values, key=lambda value: len(dump(value)))[:1]
            self._boundaries[key] = schema, values
        return self._boundaries[key][1]

    def texts(self, leaf: JsonObject, position: Position) -> Iterator[str]:
        return edge_texts(leaf, position.name)

    def numbers(self, leaf: JsonObject, _: Position, is_whole: bool) -> Iterator[Json]:
        return edge_numbers(leaf, is_whole=is_whole)

    def arrays(self, leaf: JsonObject, position: Position) -> Iterator[list[Json]]:
        name, depth = position
        if not leaf:
            yield []
            return

        def item_values(index: int) -> list[Json]:
            return self.boundaries(self._item_schema(leaf, index), name, depth + 1)

        def array(length: int, *, varied: bool = bool(leaf.get("uniqueItems"))) -> list[Json]:
            items: list[Json] = []
            with suppress(ZeroDivisionError):  # An item that has no value ends the array.
                for index in range(length):
                    values = item_values(index)
                    items.append(values[index * varied % len(values)])
            return items

        least, fixed = stated_count(leaf, "minItems"), len(queries.tuple_items(leaf))
        if depth >= _DEEPEST_VARIED:
            yield array(max(least, "contains" in leaf))
            return
        plain = array(usual_array_length(leaf))
        yield from (plain, array(least), array(len(plain) + 1), array(len(plain) + 1, varied=True))
        yield from (array(stated_count(leaf, "maxItems", 20)), array(3, varied=True)[::-1])
        for index, value in interleave(
            [(index, each) for each in item_values(index)] for index in range(max(fixed, 1))
        ):
            yield [*plain[:index], value, *plain[index + 1 :]]

    def objects(self, leaf: JsonObject, position: Position) -> Iterator[JsonObject]:
        """Yield the smallest and the fullest object, then each with one member changed."""
        choices, needed = self.member_boundaries(leaf, position.depth), required_keys(leaf)
        if not all(key in choices for key in needed):
            return
        full = {key: values[0] for key, values in choices.items()}
        least = dict(islice(full.items(), max(len(needed), stated_count(leaf, "minProperties"))))
        yield from (least, full)
        for key, value in interleave([(key, each) for each in choices[key]] for key in choices):
            yield least | {key: value}
        for absent in [key for key in full if key not in needed]:
            yield {key: value for key, value in full.items() if key != absent}

    def member_boundaries(self, leaf: JsonObject, depth: int = 0) -> dict[str, list[Json]]:
        """Return the boundary values of each member that has any."""
        needed = required_keys(leaf)
        found = {
            key: self.boundaries(own, self._name(key, own), depth + 1)
            for key, own in self._members(leaf).items()
            if key in needed or depth < _DEEPEST_VARIED or "minProperties" in leaf
        }
        return {key: values for key, values in found.items() if values}

    def _name(self, key: str, schema: Json) -> str:
        """Return the kind of address that a member takes, or else its key."""
        if (key, id(schema)) not in self._names:
            about = self._tool_description
            if list(queries.properties(self._root_schema, self._root)) != [key]:
                about = sentences_about(key, about)
            described = [schema, *self.leaves(schema)]
            kinds = (address_kind(key, each, about) for each in described)
            self._names[key, id(schema)] = schema, next(filter(None, kinds), key)
        return self._names[key, id(schema)][1]

    def _members(self, leaf: JsonObject) -> dict[str, Json]:
        """Return the schema of each member to generate. A map gets a few made-up keys."""
        members, other = self._member_schemas(leaf), unlisted_member_schema(leaf)
        patterned = as_object(leaf.get("patternProperties"))
        is_map = patterned or isinstance(other, dict) or "minProperties" in leaf
        if is_map and not queries.properties(leaf, self._root):
            names = {"type": "string"} | as_object(leaf.get("propertyNames"))
            names |= {"pattern": next(iter(patterned))} if patterned else {}
            keys = [key for key in self.boundaries(names, "") if isinstance(key, str)]
            members |= dict.fromkeys(keys[: max(4, stated_count(leaf, "minProperties"))], other)
        return members

    def random_object(self, leaf: JsonObject, random: Random, depth: int = 0) -> JsonObject:
        needed, share = required_keys(leaf), random.choice((0.3, 0.7, 1))
        made: JsonObject = {}
        for key, own in self._members(leaf).items():
            is_wanted = key in needed or random.random() < share / (1 + depth / 2)
            if is_wanted and self.boundaries(own, name := self._name(key, own), depth + 1):
                value = self._random_value(own, name, random, depth + 1)
                # Equal numbers, as in an empty range, would hardly ever come up by chance.
                earlier_numbers = [
                    each for each in made.values() if type(each) is type(value) in _NUMBERS
                ]
                made[key] = (
                    random.choice(earlier_numbers)
                    if earlier_numbers and random.random() < 0.15
                    else value
                )
        return made

    def _random_value(self, schema: Json, name: str, random: Random, depth: int) -> Json:
        known = self.boundaries(schema, name, depth)
        leaf = random.choice(self.leaves(schema))
        kind = random.choice(queries.types(leaf) or ["null"])
        is_free = queries.choices(leaf) is None and depth < _DEEPEST_VARIED
        if is_free and kind == "object" and random.random() < 0.8:
            return self.random_object(leaf, random, depth)
        if is_free and random.random() < 0.4:
            if kind in ("integer", "number"):
                return random_number(leaf, random, is_whole=kind == "integer")
            if kind == "string" and (text := random_text(leaf, name, random)):
                return text
            if kind == "array":
                length = stated_count(leaf, "minItems") + random.randrange(max(6 - depth, 2))
                schemas = [self._item_schema(leaf, index) for index in range(length)]
                if all(self.boundaries(each, name, depth + 1) for each in schemas):
                    return [self._random_value(each, name, random, depth + 1) for each in schemas]
        return random.choice(known[:PRIMARY_BOUNDARIES] if random.random() < 0.5 else known)

    def _leaf_boundaries(self, leaf: JsonObject, position: Position) -> list[Json]:
        candidates: Iterable[Json] | None = queries.choices(leaf)
        if candidates is None:
            most = _MOST_VALUES if leaf else _MOST_VALUES_OF_AN_EMPTY_SCHEMA
            made = islice(interleave(self._candidates_by_type(leaf, position)), most)
            candidates = (value for value in made if len(dump(value)) <= _MOST_CHARACTERS)
        return list(distinct_fitting(leaf, candidates))
