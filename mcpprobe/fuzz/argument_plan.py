"""Plans the arguments that one tool is fuzzed with. All of them pass the tool's schema."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, combinations, islice, product
from random import Random

from mcpprobe.fuzz.edge_cases import PRIMARY_BOUNDARIES, EdgeCaseGenerator, Position, interleave
from mcpprobe.schema.validate import TooCostly, Validator, schema_fault
from mcpprobe.text.jsontext import Json, JsonObject, as_list, canonical, dig, dump, format_path

_MOST_BOUNDARIES, _MOST_PAIRED_MEMBERS, _MOST_DRAWS = 2000, 20, 200


class NoArguments(Exception):
    """No arguments can be made for a tool. The message is a clause that says why."""


class ArgumentPlan:
    def __init__(
        self, schema: Json, random: Random, held: JsonObject | None = None, description: str = ""
    ) -> None:
        """`held` is a second schema that all arguments must fit, and `description` is the tool's.

        Raises NoArguments if nothing is found that fits.
        """
        if fault := schema_fault(schema):
            raise NoArguments(f"its schema is invalid at {format_path(fault[0])}: {fault[1]}")
        self._validator, self._generator = Validator(schema), EdgeCaseGenerator(schema, description)
        self._held, self._held_keys = Validator(held or {}), as_list(dig(held, "required"))
        self._leaves, self._random = self._generator.leaves_within(held), random
        self._seen: set[str] = set()
        try:
            self.plain = self._plainest()
        except TooCostly as error:
            raise NoArguments(str(error)) from None

    def boundaries(self) -> Iterator[JsonObject]:
        """Yield the plain arguments, and then arguments with one edge case each."""
        return self._unseen(chain([self.plain], map(self._with_dependencies, self._objects())))

    def generated(self) -> Iterator[JsonObject]:
        """Alternate pairs of boundary values with random values, until no new ones come up."""
        return interleave([self._unseen(self._pairs()), self._unseen_random_objects()])

    def allows(self, arguments: JsonObject) -> bool:
        try:
            return not self._faults(arguments)
        except TooCostly:
            return False

    def simpler(self, arguments: JsonObject) -> Iterator[JsonObject]:
        """Yield valid arguments that are shorter, or have one edge case fewer."""
        changed = self.changed_members(arguments)
        plainer = (arguments | {key: self.plain[key]} for key in changed if key in self.plain)
        shorter = (each for each in _shorter(arguments, self.plain) if each != arguments)
        return filter(self.allows, chain(plainer, shorter))

    def changed_members(self, arguments: JsonObject) -> dict[str, str]:
        """Return the members that differ from the plain arguments, with values as JSON text."""
        return {
            key: dump(value)
            for key, value in arguments.items()
            if key not in self.plain or dump(value) != dump(self.plain[key])
        }

    def _faults(self, arguments: JsonObject) -> list[str]:
        faults = self._validator.violations(arguments, ["the schema cannot be compiled"])
        return faults or self._held.violations(arguments)

    def _objects(self) -> Iterator[JsonObject]:
        by_leaf = (self._generator.objects(leaf, Position()) for leaf in self._leaves)
        return islice(interleave(by_leaf), _MOST_BOUNDARIES)

    def _with_dependencies(self, arguments: JsonObject) -> JsonObject:
        """Add plain members if the arguments are invalid without them."""
        fullest = (
            {key: values[0] for key, values in self._generator.member_boundaries(leaf).items()}
            for leaf in self._leaves[:1]
        )
        filled = (start | arguments for start in chain([{}, self.plain], fullest))
        return next(filter(self.allows, filled), arguments)

    def _random_objects(self) -> Iterator[JsonObject]:
        for _ in range(_MOST_DRAWS if self._leaves else 0):
            yield self._generator.random_object(self._random.choice(self._leaves), self._random)

    def _plainest(self) -> JsonObject:
        faults: list[str] = []
        for arguments in chain(self._objects(), self._random_objects()):
            if not (found := self._faults(arguments)):
                return arguments
            faults = faults or found
        for leaf in self._leaves:
            choices = self._generator.member_boundaries(leaf)
            for key in as_list(leaf.get("required")):
                if key not in choices and key in self._held_keys:
                    raise NoArguments(f"the value given for {key} does not fit")
                if key not in choices:
                    raise NoArguments(f"no harmless value was found that fits {key}")
        raise NoArguments(": ".join(["no arguments were found that fit its schema", *faults[:1]]))

    def _pairs(self) -> Iterator[JsonObject]:
        pairs = [
            pair
            for leaf in self._leaves[:_MOST_PAIRED_MEMBERS]
            for members in combinations(self._primary_boundaries(leaf), 2)
            for pair in product(*members)
        ]
        self._random.shuffle(pairs)
        return (self.plain | dict(pair) for pair in pairs)

    def _primary_boundaries(self, leaf: JsonObject) -> list[list[tuple[str, Json]]]:
        choices = islice(self._generator.member_boundaries(leaf).items(), _MOST_PAIRED_MEMBERS)
        return [[(key, value) for value in values[:PRIMARY_BOUNDARIES]] for key, values in choices]

    def _unseen_random_objects(self) -> Iterator[JsonObject]:
        while (arguments := next(self._unseen(self._random_objects()), None)) is not None:
            yield arguments

    def _unseen(self, candidates: Iterable[JsonObject]) -> Iterator[JsonObject]:
        for arguments in candidates:
            if (text := canonical(arguments)) not in self._seen and self.allows(arguments):
                self._seen.add(text)
                yield arguments


def _shorter(value: Json, plain: Json = None) -> Iterator[Json]:
    """Yield shorter values, the largest cuts first. A value that is plain has none."""
    if plain is not None and dump(value) == dump(plain):
        return
    match value:
        case dict():
            yield from ({k: v for k, v in value.items() if k != key} for key in value)
            for key, member in value.items():
                usual = plain.get(key) if isinstance(plain, dict) else None
                yield from (value | {key: each} for each in _shorter(member, usual))
        case list():
            yield from _cuts(value)
            for index, item in enumerate(value):
                yield from ([*value[:index], each, *value[index + 1 :]] for each in _shorter(item))
        case str() if not re.search(r"[./\\:@]", value):  # A part could name a real host or path.
            yield from _cuts(value)
        case int() | float() if not isinstance(value, bool):
            yield from (each for each in (0, 1, -1, 100) if len(dump(each)) < len(dump(value)))


def _cuts(whole: str | list[Json]) -> Iterator[Json]:
    if half := len(whole) // 2:
        yield from (whole[:half], whole[half:])
    if 2 < len(whole) <= 12:
        yield from (whole[1:], whole[:-1])
