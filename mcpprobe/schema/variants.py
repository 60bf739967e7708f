"""Decides which variants of a union an object was meant to fit.

A tag is a key, such as `kind`, for which every variant lists its values, and not all the same
ones. Tags decide first, and the caller's measure of distance decides among what they leave.
"""

from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

from mcpprobe.schema import queries
from mcpprobe.schema.normal_form import Document
from mcpprobe.text.jsontext import Json, JsonObject


class UnionVariant(NamedTuple):
    choices: dict[str, list[Json]]
    """Each key that the variant lists, with its values if only some are allowed."""
    required: set[str]
    is_unsatisfiable: bool = False
    """Its type rules out every value that it lists."""


class UnmatchedTag(NamedTuple):
    """A tag that is required but absent, or whose value no variant allows."""

    key: str
    allowed: list[Json]


def describe_variant(schema: Json, root: Document) -> UnionVariant:
    listed = queries.properties(schema, root)
    return UnionVariant(
        {key: _allowed_values(own, root) for key, (own, _) in listed.items()},
        {key for key, (_, is_required) in listed.items() if is_required},
        all(map(_contradicts_itself, queries.alternatives(schema, root))),
    )


def _contradicts_itself(leaf: JsonObject) -> bool:
    listed = queries.choices(leaf)
    if not listed or any(queries.allows_type(leaf, each) for each in listed):
        return False
    # A number such as 1.0 is an integer in most dialects, so it is left to the validator.
    has_number = any(isinstance(each, float | Decimal) for each in listed)
    return not (has_number and queries.allows_type(leaf, 0))


def intended_variants(
    variants: list[UnionVariant],
    known_members: list[JsonObject],
    distance: Callable[[int], tuple[int, ...]],
) -> tuple[list[int], UnmatchedTag | None]:
    """Return the indices of the closest variants, and the first tag that could not choose any.

    `known_members` holds, for each variant, those members of the object that the variant knows.
    `distance` says how far the object is from the variant at an index.
    """

    def is_wrong(index: int, key: str) -> bool:
        known = known_members[index]
        return key in known and known[key] not in variants[index].choices[key]

    indices, unmatched = list(range(len(variants))), None
    for tag in _tags(variants):
        matching = [index for index in indices if not is_wrong(index, tag)]
        is_missing = all(
            tag in variants[i].required and tag not in known_members[i] for i in indices
        )
        if not unmatched and (is_missing or not matching):
            allowed = [value for index in indices for value in variants[index].choices[tag]]
            unmatched = UnmatchedTag(tag, allowed)
        indices = matching or indices
    distances = {index: distance(index) for index in indices}
    least = min(distances.values())
    return [index for index in indices if distances[index] == least], unmatched


def _tags(variants: list[UnionVariant]) -> list[str]:
    """Return the tags, starting with the one that tells the most variants apart."""
    groups = {
        key: len({repr(variant.choices[key]) for variant in variants})
        for key in variants[0].choices
        if all(variant.choices.get(key) for variant in variants)
    }
    return sorted((key for key in groups if groups[key] > 1), key=lambda key: -groups[key])


def _allowed_values(schema: Json, root: Document) -> list[Json]:
    listed = [queries.choices(leaf) for leaf in queries.alternatives(schema, root)]
    return [] if None in listed else [value for each in listed for value in each or ()]
