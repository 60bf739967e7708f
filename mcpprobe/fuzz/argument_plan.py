"""The arguments that one tool is fuzzed with. Each has passed the tool's whole schema."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, combinations, islice, product
from random import Random

from mcpprobe.schema.validate import TooCostly, Validator, schema_fault
from mcpprobe.schema.variants import FOREMOST, ValueMaker, in_turns
from mcpprobe.text.jsontext import Json, JsonObject, as_list, canonical, dump, format_path

_MOST_BOUNDARIES, _MOST_PAIRED_MEMBERS, _MOST_DRAWS_IN_VAIN = 2000, 20, 200


class NoArguments(Exception):
    """The message is a clause that says why a tool cannot be served."""


class ArgumentPlan:
    def __init__(self, schema: Json, random: Random) -> None:
        """Raises NoArguments."""
        if fault := schema_fault(schema):
            raise NoArguments(f"its schema is invalid at {format_path(fault[0])}: {fault[1]}")
        self._validator, self._variants = Validator(schema), ValueMaker(schema)
        self._leaves, self._random = self._variants.leaves(schema), random
        self._seen: set[str] = set()
        try:
            self.plain = self._plainest()
        except TooCostly as error:
            raise NoArguments(str(error)) from None

    def boundaries(self) -> Iterator[JsonObject]:
        """Those with one awkward value each."""
        return self._unseen(chain([self.plain], map(self._completed, self._objects())))

    def generated(self) -> Iterator[JsonObject]:
        """Pairs of boundaries in turns with random values, until no new one comes up."""
        return in_turns([self._unseen(self._pairs()), self._drawn()])

    def allows(self, arguments: JsonObject) -> bool:
        try:
            return not self._faults(arguments)
        except TooCostly:
            return False

    def simpler(self, arguments: JsonObject) -> Iterator[JsonObject]:
        """Each is shorter, or has a plain value in place of an awkward one."""
        odd = self.oddities(arguments)
        plainer = (arguments | {key: self.plain[key]} for key in odd if key in self.plain)
        shorter = (each for each in _shorter(arguments, self.plain) if each != arguments)
        return filter(self.allows, chain(plainer, shorter))

    def oddities(self, arguments: JsonObject) -> dict[str, str]:
        """The members that differ from the plain arguments, with their values spelled."""
        return {
            key: dump(value)
            for key, value in arguments.items()
            if key not in self.plain or dump(value) != dump(self.plain[key])
        }

    def _faults(self, arguments: JsonObject) -> list[str]:
        return self._validator.violations(arguments, ["the schema cannot be compiled"])

    def _objects(self) -> Iterator[JsonObject]:
        return islice(in_turns(map(self._variants.objects, self._leaves)), _MOST_BOUNDARIES)

    def _completed(self, arguments: JsonObject) -> JsonObject:
        """With the members that its own depend on, if it lacks some."""
        fullest = (
            {key: values[0] for key, values in self._variants.choices(leaf).items()}
            for leaf in self._leaves[:1]
        )
        filled = (start | arguments for start in chain([{}, self.plain], fullest))
        return next(filter(self.allows, filled), arguments)

    def _draws(self) -> Iterator[JsonObject]:
        for _ in range(_MOST_DRAWS_IN_VAIN if self._leaves else 0):
            yield self._variants.random_object(self._random.choice(self._leaves), self._random)

    def _plainest(self) -> JsonObject:
        faults: list[str] = []
        for arguments in chain(self._objects(), self._draws()):
            if not (found := self._faults(arguments)):
                return arguments
            faults = faults or found
        for leaf in self._leaves:
            choices = self._variants.choices(leaf)
            for key in as_list(leaf.get("required")):
                if key not in choices:
                    raise NoArguments(f"no harmless value was found that fits {key}")
        raise NoArguments(": ".join(["no arguments were found that fit its schema", *faults[:1]]))

    def _pairs(self) -> Iterator[JsonObject]:
        pairs = [
            pair
            for leaf in self._leaves[:_MOST_PAIRED_MEMBERS]
            for members in combinations(self._foremost(leaf), 2)
            for pair in product(*members)
        ]
        self._random.shuffle(pairs)
        return (self.plain | dict(pair) for pair in pairs)

    def _foremost(self, leaf: JsonObject) -> list[list[tuple[str, Json]]]:
        choices = islice(self._variants.choices(leaf).items(), _MOST_PAIRED_MEMBERS)
        return [[(key, value) for value in values[:FOREMOST]] for key, values in choices]

    def _drawn(self) -> Iterator[JsonObject]:
        while (arguments := next(self._unseen(self._draws()), None)) is not None:
            yield arguments

    def _unseen(self, candidates: Iterable[JsonObject]) -> Iterator[JsonObject]:
        for arguments in candidates:
            if (spelled := canonical(arguments)) not in self._seen and self.allows(arguments):
                self._seen.add(spelled)
                yield arguments


def _shorter(value: Json, plain: Json = None) -> Iterator[Json]:
    """The boldest cuts first. A value that is plain already is left alone."""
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
