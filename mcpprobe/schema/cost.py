"""Bounds the work of validating, so that a cheap check needs no process of its own."""

import math

from mcpprobe.schema.references import References
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object

_MOST_OBJECTS = 1000
"""Compiling recurses along references, and a long enough chain overflows the stack."""
_STEPS_OF_A_PATTERN = 2000
"""The most steps that matching a pattern in this process can take for each byte."""
_UNPREDICTABLE = {"$dynamicRef", "$recursiveRef", "unevaluatedProperties", "unevaluatedItems"}
_ON_THE_VALUE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")
_ON_EACH_MEMBER = ("additionalProperties", "propertyNames", "additionalItems", "contains")


def containers_by_depth(value: Json) -> list[list[Json]]:
    """Return the objects and arrays in a value, in one list for each depth."""
    found = []
    level = [value] if isinstance(value, (dict, list)) else []
    while level:
        found.append(level)
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
    return found


class CostEstimator:
    def __init__(self, schema: JsonObject) -> None:
        self._references = References(schema)
        self._known: dict[tuple[int, int], float] = {}
        objects = [
            each
            for level in containers_by_depth(schema)
            for each in level
            if isinstance(each, dict)
        ]
        self._is_predictable = len(objects) <= _MOST_OBJECTS and not any(
            _UNPREDICTABLE & each.keys() or (each is not schema and _has_own_base(each))
            for each in objects
        )

    def steps_per_byte(self, value: Json) -> float:
        """Return the most steps that any one part of the value can take."""
        if not self._is_predictable:
            return math.inf
        try:
            return self._steps(self._references.root, len(containers_by_depth(value)))
        except RecursionError:
            self._is_predictable = False
            return math.inf

    def _steps(self, schema: Json, depth: int) -> float:
        if not isinstance(schema, dict):
            return 1
        if (key := (id(schema), depth)) not in self._known:
            steps = 1.0 + sum(len(each) for each in schema.values() if isinstance(each, list))
            patterns = as_object(schema.get("patternProperties"))
            steps += _STEPS_OF_A_PATTERN * (len(patterns) + ("pattern" in schema))
            if "$ref" in schema:
                target = self._references.follow(schema, "$ref")
                steps += math.inf if target is None else self._steps(target, depth)
            steps += sum(self._steps(each, depth) for each in _on_the_value(schema))
            if depth:
                for group in _on_members(schema):
                    steps += max(self._steps(each, depth - 1) for each in group)
            self._known[key] = steps
        return self._known[key]


def _has_own_base(schema: JsonObject) -> bool:
    return isinstance(schema.get("$id", schema.get("id")), str)


def _under(schema: JsonObject, *keywords: str) -> list[Json]:
    present = (schema[keyword] for keyword in keywords if keyword in schema)
    return [each for value in present for each in as_list(value) or [value]]


def _on_the_value(schema: JsonObject) -> list[Json]:
    dependent = (as_object(each) for each in _under(schema, "dependentSchemas", "dependencies"))
    return _under(schema, *_ON_THE_VALUE) + [each for part in dependent for each in part.values()]


def _on_members(schema: JsonObject) -> list[list[Json]]:
    """Return the schemas for members and items, grouped so that at most one of a group applies."""
    named = list(as_object(schema.get("properties")).values())
    patterned = as_object(schema.get("patternProperties")).values()
    singles = [[each] for each in (*patterned, *_under(schema, *_ON_EACH_MEMBER))]
    return list(filter(None, [named, _under(schema, "prefixItems", "items"), *singles]))
