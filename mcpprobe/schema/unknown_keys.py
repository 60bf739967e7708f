"""Finds keys that a schema does not list. JSON Schema lets them pass, and servers ignore them.

Where it is unclear which part of a schema applies, the key is allowed. So every variant of a
union that could apply is consulted, not only the one that was most likely intended.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from mcpprobe.schema import queries
from mcpprobe.schema.references import REFERENCES, References
from mcpprobe.schema.validate import MOST_SECONDS, TooCostly, Validator
from mcpprobe.text.jsontext import Json, JsonObject, JsonPath, as_list, as_object, type_name

_ANY_OTHER_KEY = ("additionalProperties", "unevaluatedProperties")
_EMPTY: JsonObject = {"object": {}, "array": []}
_ANYTHING = {"additionalProperties": True, "items": True}
"""This schema stands in for a reference that cannot be followed."""


@dataclass(frozen=True)
class UnknownKey:
    path: JsonPath
    """The path of the object that has the key."""
    key: str
    listed: list[str]


def first_unknown_key(value: Json, schema: Json) -> UnknownKey | None:
    """Return the first key, at any depth, that the schema does not list. May raise TooCostly."""
    try:
        return next(_UnknownKeySearch(schema).within(value, [schema], ()), None)
    except RecursionError:
        raise TooCostly from None


class _UnknownKeySearch:
    def __init__(self, root: Json) -> None:
        self._references = References(root)
        self._deadline = time.process_time() + MOST_SECONDS
        self._conjuncts: dict[int, list[Json]] = {}
        self._patterns: dict[str, Validator] = {}
        self._fitting: dict[tuple[int, int], bool] = {}

    def within(self, value: Json, schemas: list[Json], path: JsonPath) -> Iterator[UnknownKey]:
        """Yield the unlisted keys in a value, given all the schemas that may apply to it."""
        if not value or not isinstance(value, (dict, list)):
            return
        if time.process_time() > self._deadline:
            raise TooCostly
        self._fitting.clear()
        seen: dict[int, tuple[JsonObject, bool]] = {}
        if not all(
            self._declares_members(each, value, seen)
            for each in self._possible_variants(schemas, value)
        ):
            return
        parts = [part for part, _ in seen.values()]
        if isinstance(value, list):
            for index, item in enumerate(value):
                if isinstance(item, (dict, list)):
                    own = [each for part in parts for each in _item_schemas(part, index)]
                    yield from self.within(item, own, (*path, index))
            return
        listed = {name: None for part in parts for name in as_object(part.get("properties"))}
        for key, member in value.items():
            own = [each for part in parts for each in self._member_schemas(part, key)]
            if own:
                yield from self.within(member, own, (*path, key))
            elif listed and not any(key in _required_keys(part) for part in parts):
                yield UnknownKey(path, key, list(listed))

    def _declares_members(
        self, schema: Json, value: Json, seen: dict[int, tuple[Json, bool]]
    ) -> bool:
        """Say whether every variant declares its members. Parts that apply are added to `seen`."""
        if not isinstance(schema, dict):
            return schema is False
        if id(schema) not in seen:
            seen[id(schema)] = schema, False
            verdicts = [_has_members(schema, value)]
            verdicts += [
                self._declares_members(each, value, seen) for each in self._conjuncts_of(schema)
            ]
            for union in _unions(schema):
                variants = self._without_incomplete(self._possible_variants(union, value), value)
                each_does = [self._declares_members(each, value, seen) for each in variants]
                verdicts.append(all(each_does))
            for each in _conditional(schema):
                self._declares_members(each, value, seen)
            seen[id(schema)] = schema, any(verdicts)
        return seen[id(schema)][1]

    def _possible_variants(self, variants: list[Json], value: Json) -> list[Json]:
        """Return the variants that fit the value or, failing that, those of its type."""
        if len(variants) < 2:
            return variants
        for probe in (value, _EMPTY[type_name(value)]):
            if fitting := [each for each in variants if self._fits(each, probe)]:
                return fitting
        return variants

    def _without_incomplete(self, variants: list[Json], value: Json) -> list[Json]:
        """If the value has the keys that one variant requires, drop those whose keys it lacks."""
        keys = as_object(value).keys()
        needed = [self._needed_keys(as_object(each)) for each in variants]
        if not any(each and each <= keys for each in needed):
            return variants
        return [each for each, own in zip(variants, needed, strict=True) if own <= keys]

    def _needed_keys(self, schema: JsonObject) -> set[str]:
        parts = map(as_object, (schema, *self._conjuncts_of(schema)))
        listed = (key for part in parts for key in as_list(part.get("required")))
        return {key for key in listed if isinstance(key, str)}

    def _fits(self, schema: Json, value: Json) -> bool:
        """Return False if the value's type, or a tag such as `"kind": "dog"`, rules it out."""
        if not isinstance(schema, dict):
            return schema is not False
        if (key := (id(schema), id(value))) not in self._fitting:
            self._fitting[key] = True
            members = as_object(value)
            self._fitting[key] = (
                _allows_type_and_value(schema, value)
                and all(
                    self._fits(own, members[name])
                    for name, own in as_object(schema.get("properties")).items()
                    if name in members and not isinstance(members[name], (dict, list))
                )
                and all(self._fits(each, value) for each in self._conjuncts_of(schema))
                and all(any(self._fits(each, value) for each in union) for union in _unions(schema))
            )
        return self._fitting[key]

    def _conjuncts_of(self, schema: JsonObject) -> list[Json]:
        """Return the schemas that apply wherever this one does."""
        if id(schema) not in self._conjuncts:
            targets = (self._references.follow(schema, key) for key in REFERENCES if key in schema)
            referred = [_ANYTHING if each is None else each for each in targets]
            self._conjuncts[id(schema)] = as_list(schema.get("allOf")) + referred
        return self._conjuncts[id(schema)]

    def _member_schemas(self, part: JsonObject, key: str) -> list[Json]:
        """Return the schemas for a key, if this part lists it or explicitly allows it."""
        listed = as_object(part.get("properties"))
        patterned = as_object(part.get("patternProperties"))
        own = [listed[key]] if key in listed else []
        own += [each for pattern, each in patterned.items() if self._matches(pattern, key)]
        if own:
            return own
        if others := [part[keyword] for keyword in _ANY_OTHER_KEY if keyword in part]:
            return [each for each in others if each is not False]
        return [True] if "propertyNames" in part or (patterned and not listed) else []

    def _matches(self, pattern: str, key: str) -> bool:
        if time.process_time() > self._deadline:
            raise TooCostly
        if pattern not in self._patterns:
            self._patterns[pattern] = Validator({"pattern": pattern})
        return not self._patterns[pattern].violations(key)


def _allows_type_and_value(schema: JsonObject, value: Json) -> bool:
    if not queries.allows_type(schema, value):
        return False
    choices = queries.choices(schema)
    return choices is None or value in choices


def _has_members(schema: JsonObject, value: Json) -> bool:
    if isinstance(value, list):
        return "items" in schema or "prefixItems" in schema
    is_map = any(keyword in schema for keyword in ("patternProperties", *_ANY_OTHER_KEY))
    return is_map or bool(as_object(schema.get("properties")))


def _item_schemas(part: JsonObject, index: int) -> list[Json]:
    own = [part["contains"]] if "contains" in part else []
    return [*own, queries.item_schema(part, index)] if _has_members(part, []) else own


def _unions(schema: JsonObject) -> list[list[Json]]:
    return [union for keyword in ("anyOf", "oneOf") if (union := as_list(schema.get(keyword)))]


def _dependent(schema: JsonObject) -> list[Json]:
    keywords = ("dependentSchemas", "dependentRequired", "dependencies")
    return [each for keyword in keywords for each in as_object(schema.get(keyword)).values()]


def _conditional(schema: JsonObject) -> list[Json]:
    return [schema[key] for key in ("if", "then", "else") if key in schema] + _dependent(schema)


def _required_keys(schema: JsonObject) -> list[Json]:
    return [key for keys in (schema.get("required"), *_dependent(schema)) for key in as_list(keys)]
