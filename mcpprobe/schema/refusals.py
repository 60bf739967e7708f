"""Why a value fails a schema. Of a union, only the variant that was meant is explained."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from json import dumps

from jsonschema_rs import ValidationError
from jsonschema_rs import ValidationErrorKind as FrameKind

from mcpprobe.schema import walk
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonPath, format_path

_LONGEST_QUOTE = 200
_LONGEST_ALTERNATIVE = 1000
_MOST_ALTERNATIVES = 5
_DEEPEST_UNION = 50


@dataclass(frozen=True)
class Refusal:
    path: JsonPath
    text: str
    values: Sequence[Json] = ()
    types: Sequence[str] = ()
    """With `values`, what would do instead, where the value is refused as a whole."""
    is_final: bool = False
    """No value at all would do."""


@dataclass(frozen=True)
class _Variant:
    refusals: list[Refusal]
    members: dict[str, list[Json] | None]
    """The keys that it lists, each with its values if only some are allowed."""
    required: set[str]


class Refusals:
    def __init__(self, schema: Json) -> None:
        self._schema, self._root = schema, walk.document(schema)
        self._outlines: dict[int, _Variant] = {}

    def of(self, error: ValidationError, depth: int = 0) -> list[Refusal]:
        path, kind = tuple(error.instance_path), error.kind
        if isinstance(kind, FrameKind.AnyOf | FrameKind.OneOfNotValid):
            if depth > _DEEPEST_UNION:
                return [Refusal(path, "it is nested too deep to say what is wrong")]
            variants = [
                replace(
                    self._outline(_at(self._schema, [*error.schema_path, index])),
                    refusals=[each for inner in errors for each in self.of(inner, depth + 1)],
                )
                for index, errors in enumerate(kind.context)
            ]
            return _of_union(path, error.instance, variants)
        if isinstance(kind, FrameKind.PropertyNames):
            return [Refusal(path, f"the key {each.text}") for each in self.of(kind.error, depth)]
        if isinstance(kind, FrameKind.Enum):
            return [_none_of(path, error.instance, kind.options)]
        if isinstance(kind, FrameKind.Constant):
            return [_none_of(path, error.instance, [kind.expected_value])]
        if isinstance(kind, FrameKind.Type):
            return [_none_of(path, error.instance, [], kind.types)]
        # zod writes `undefined` as {"not": {}}.
        is_final = isinstance(kind, FrameKind.FalseSchema) or (
            isinstance(kind, FrameKind.Not) and kind.schema in ({}, True)
        )
        return [Refusal(path, words.clip(error.message, _LONGEST_QUOTE), is_final=is_final)]

    def _outline(self, schema: Json) -> _Variant:
        if id(schema) not in self._outlines:
            listed = walk.properties(schema, self._root)
            members = {key: self._choices(own) for key, (own, _) in listed.items()}
            required = {key for key, (_, is_needed) in listed.items() if is_needed}
            self._outlines[id(schema)] = _Variant([], members, required)
        return self._outlines[id(schema)]

    def _choices(self, schema: Json) -> list[Json] | None:
        listed = [walk.choices(leaf) for leaf in walk.alternatives(schema, self._root)]
        return None if None in listed else [value for each in listed for value in each or ()]


def _at(schema: Json, path: Iterable[str | int]) -> Json:
    with suppress(LookupError, TypeError, ValueError):
        for step in path:
            schema = schema[int(step) if isinstance(schema, list) else str(step)]
        return schema
    return None


def _of_union(path: JsonPath, value: Json, variants: list[_Variant]) -> list[Refusal]:
    outright: list[Refusal] = []
    likely: list[_Variant] = []
    for variant in variants:
        own = (each for each in variant.refusals if each.path == path)
        if whole := [each for each in own if each.values or each.types or each.is_final]:
            outright.append(max(whole, key=lambda each: bool(each.values)))
        else:
            likely.append(variant)
    if not likely:
        return [_merged(path, value, outright)]
    if not isinstance(value, dict):
        # A word that fails a pattern may have been meant as one of the listed words.
        akin = [each for each in outright if type(value) in map(type, each.values)]
        fewest = min(len(variant.refusals) for variant in likely)
        nearest = [variant.refusals for variant in likely if len(variant.refusals) == fewest]
        return _either(path, nearest + ([[_merged(path, value, akin)]] if akin else []))
    for tag in _tags(likely):
        allowed = [each for variant in likely for each in variant.members[tag] or ()]
        if tag in value:
            likely = [variant for variant in likely if value[tag] in (variant.members[tag] or ())]
            if not likely:
                return [_none_of((*path, tag), value[tag], allowed)]
        elif all(tag in variant.required for variant in likely):
            return [Refusal(path, f"{_shown(tag)} is a required property: {_one_of(allowed)}")]
    distances = [_distance(value, variant) for variant in likely]
    least = min(distances)
    pairs = zip(likely, distances, strict=True)
    return _either(path, [variant.refusals for variant, far in pairs if far == least])


def _tags(variants: list[_Variant]) -> list[str]:
    """The keys whose value tells the variants apart, those that do it best first."""
    sorts = {
        key: len({repr(variant.members[key]) for variant in variants})
        for key in variants[0].members
        if all(variant.members.get(key) for variant in variants)
    }
    return sorted((key for key in sorts if sorts[key] > 1), key=lambda key: -sorts[key])


def _distance(value: dict[str, Json], variant: _Variant) -> tuple[int, int, int]:
    """Wrong constants weigh most, then keys that the variant does not list, then its faults."""
    known = {key: choices for key, choices in variant.members.items() if key in value}
    wrong = sum(len(each) == 1 and each != [value[key]] for key, each in known.items() if each)
    return wrong, -len(known), len(variant.refusals)


def _either(path: JsonPath, alternatives: list[list[Refusal]]) -> list[Refusal]:
    """Of variants that are equally near: what they all refuse, or else what each does."""
    said = [{(each.path, each.text) for each in refusals} for refusals in alternatives]
    shared = set.intersection(*said)
    if common := [each for each in alternatives[0] if (each.path, each.text) in shared]:
        return common
    texts = [
        " and ".join(
            ": ".join(filter(None, (format_path(each.path[len(path) :]), each.text)))
            for each in refusals[:_MOST_ALTERNATIVES]
        )
        for refusals in alternatives
    ]
    texts = list(dict.fromkeys(texts))
    shown = [words.clip(text, _LONGEST_ALTERNATIVE) for text in texts[:_MOST_ALTERNATIVES]]
    if rest := texts[_MOST_ALTERNATIVES:]:
        shown.append(words.count(len(rest), "more variant"))
    return [Refusal(path, f"mend one of these: {'; or '.join(shown)}")]


def _merged(path: JsonPath, value: Json, refusals: list[Refusal]) -> Refusal:
    values = [each for refusal in refusals for each in refusal.values]
    return _none_of(path, value, values, [each for refusal in refusals for each in refusal.types])


def _none_of(
    path: JsonPath, value: Json, values: Sequence[Json], types: Sequence[str] = ()
) -> Refusal:
    if values and "null" in types:
        values, types = [*values, None], [each for each in types if each != "null"]
    wanted = [_one_of(values)] if values else []
    if types:
        wanted.append("of type " + " or ".join(map(_shown, dict.fromkeys(types))))
    text = f"{_shown(value, 72)} is not {', nor '.join(wanted) or 'allowed'}"
    return Refusal(path, text, values, types, is_final=not wanted)


def _one_of(values: Sequence[Json]) -> str:
    shown = dict.fromkeys(map(_shown, values))
    return "one of " * (len(shown) > 1) + ", ".join(shown)


def _shown(value: Json, length: int = _LONGEST_QUOTE) -> str:
    """The library is given decimals for exact numbers, and gives them back."""
    is_exact = isinstance(value, Decimal)
    text = str(value) if is_exact else dumps(value, ensure_ascii=False, default=float)
    return words.clip(text, length)
