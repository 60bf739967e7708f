"""Explains why a value fails a schema. Of a union, only the intended variant is explained."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from json import dumps

from jsonschema_rs import ValidationError
from jsonschema_rs import ValidationErrorKind as ErrorKind

from mcpprobe.schema import queries
from mcpprobe.schema.compiler import MOST_FAULTS, Faults
from mcpprobe.schema.variants import UnionVariant, describe_variant, intended_variants
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonObject, JsonPath, as_object, format_path

_LONGEST_QUOTE = 200
_LONGEST_ALTERNATIVE = 1000
_MOST_ALTERNATIVES = 5
_DEEPEST_UNION = 50


@dataclass(frozen=True)
class Violation:
    path: JsonPath
    text: str
    values: Sequence[Json] = ()
    types: Sequence[str] = ()
    """If the value is refused as a whole, `values` and `types` say what is allowed instead."""
    allows_nothing: bool = False
    """The schema allows no value at all."""


@dataclass(frozen=True)
class _FailedVariant:
    variant: UnionVariant
    refusals: list[Violation]


def explain(errors: Iterable[ValidationError], schema: Json) -> Faults:
    explainer = _ErrorExplainer(schema)
    found = ((each.path, each.text) for error in errors for each in explainer.refusals(error))
    return list(islice(found, MOST_FAULTS))


class _ErrorExplainer:
    def __init__(self, schema: Json) -> None:
        self._schema, self._root = schema, queries.document(schema)
        self._variants: dict[int, UnionVariant] = {}

    def refusals(self, error: ValidationError, depth: int = 0) -> list[Violation]:
        path, kind = tuple(error.instance_path), error.kind
        if isinstance(kind, ErrorKind.AnyOf | ErrorKind.OneOfNotValid):
            if depth > _DEEPEST_UNION:
                return [Violation(path, "it is nested too deep to say what is wrong")]
            variants = [
                _FailedVariant(
                    self._variant(_schema_at(self._schema, [*error.schema_path, index])),
                    [each for inner in errors for each in self.refusals(inner, depth + 1)],
                )
                for index, errors in enumerate(kind.context)
            ]
            return _explain_union(path, error.instance, variants)
        if isinstance(kind, ErrorKind.PropertyNames):
            return [
                Violation(path, f"the key {each.text}") for each in self.refusals(kind.error, depth)
            ]
        if isinstance(kind, ErrorKind.Enum):
            schema = as_object(_schema_at(self._schema, error.schema_path[:-1]))
            # An option that the type beside it rules out would be refused in its turn.
            listed = queries.choices(schema) or []
            usable = [each for each in listed if queries.allows_type(schema, each)]
            return [_not_allowed(path, error.instance, usable or kind.options)]
        if isinstance(kind, ErrorKind.Constant):
            return [_not_allowed(path, error.instance, [kind.expected_value])]
        if isinstance(kind, ErrorKind.Type):
            return [_not_allowed(path, error.instance, [], kind.types)]
        # zod writes `undefined` as {"not": {}}.
        allows_nothing = isinstance(kind, ErrorKind.FalseSchema) or (
            isinstance(kind, ErrorKind.Not) and kind.schema in ({}, True)
        )
        return [
            Violation(
                path, words.clip(error.message, _LONGEST_QUOTE), allows_nothing=allows_nothing
            )
        ]

    def _variant(self, schema: Json) -> UnionVariant:
        if id(schema) not in self._variants:
            self._variants[id(schema)] = describe_variant(schema, self._root)
        return self._variants[id(schema)]


def _schema_at(schema: Json, path: Iterable[str | int]) -> Json:
    with suppress(LookupError, TypeError, ValueError):
        for step in path:
            schema = schema[int(step) if isinstance(schema, list) else str(step)]
        return schema
    return None


def _explain_union(path: JsonPath, value: Json, variants: list[_FailedVariant]) -> list[Violation]:
    whole_value_refusals: list[Violation] = []
    likely: list[_FailedVariant] = []
    for variant in variants:
        if variant.variant.is_unsatisfiable:
            continue
        own = (each for each in variant.refusals if each.path == path)
        if whole := [each for each in own if each.values or each.types or each.allows_nothing]:
            whole_value_refusals.append(max(whole, key=lambda each: bool(each.values)))
        else:
            likely.append(variant)
    if not likely:
        return [_merged(path, value, whole_value_refusals)]
    if not isinstance(value, dict):
        # A word that fails a pattern may have been meant as one of the listed words.
        same_type = [each for each in whole_value_refusals if type(value) in map(type, each.values)]
        fewest = min(len(variant.refusals) for variant in likely)
        nearest = [variant.refusals for variant in likely if len(variant.refusals) == fewest]
        return _explain_alternatives(
            path, nearest + ([[_merged(path, value, same_type)]] if same_type else [])
        )
    variants_left = [each.variant for each in likely]
    known = [{key: value[key] for key in each.choices if key in value} for each in variants_left]
    indices, tag = intended_variants(variants_left, known, lambda i: _distance(likely[i], known[i]))
    if tag is None:
        return _explain_alternatives(path, [likely[index].refusals for index in indices])
    if tag.key in value:
        return [_not_allowed((*path, tag.key), value[tag.key], tag.allowed)]
    return [Violation(path, f"{_shown(tag.key)} is a required property: {_one_of(tag.allowed)}")]


def _distance(failed: _FailedVariant, known: JsonObject) -> tuple[int, int, int]:
    """Measure how far an object is from a variant that it failed.

    Wrong constants weigh most, then keys that the variant does not list, then its faults.
    """
    choices = failed.variant.choices
    wrong = sum(
        len(choices[key]) == 1 and value not in choices[key] for key, value in known.items()
    )
    return wrong, -len(known), len(failed.refusals)


def _explain_alternatives(path: JsonPath, alternatives: list[list[Violation]]) -> list[Violation]:
    """Return the refusals that all alternatives share, or else one that lists those of each."""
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
    return [Violation(path, f"fix one of these: {'; or '.join(shown)}")]


def _merged(path: JsonPath, value: Json, refusals: list[Violation]) -> Violation:
    values = [each for refusal in refusals for each in refusal.values]
    return _not_allowed(
        path, value, values, [each for refusal in refusals for each in refusal.types]
    )


def _not_allowed(
    path: JsonPath, value: Json, values: Sequence[Json], types: Sequence[str] = ()
) -> Violation:
    if values and "null" in types:
        values, types = [*values, None], [each for each in types if each != "null"]
    wanted = [_one_of(values)] if values else []
    if types:
        wanted.append("of type " + " or ".join(map(_shown, dict.fromkeys(types))))
    text = f"{_shown(value, 72)} is not {', nor '.join(wanted) or 'allowed'}"
    if isinstance(value, str) and value in map(_shown, values):
        text = f"the string {text}"  # Quotes alone hardly tell "1" from 1.
    return Violation(path, text, values, types, allows_nothing=not wanted)


def _one_of(values: Sequence[Json]) -> str:
    shown = dict.fromkeys(map(_shown, values))
    return "one of " * (len(shown) > 1) + ", ".join(shown)


def _shown(value: Json, length: int = _LONGEST_QUOTE) -> str:
    """Write a value as JSON. The validator returns exact numbers as decimals."""
    is_exact = isinstance(value, Decimal)
    text = str(value) if is_exact else dumps(value, ensure_ascii=False, default=float)
    return words.clip(text, length)
