"""Reads a branch's limits on size or value exactly, whichever keywords spell them."""

from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from fractions import Fraction
from typing import NamedTuple, TypeGuard

from mcpprobe.diff.branches import Branch
from mcpprobe.text.jsontext import Json, dump
from mcpprobe.text.numbers import exact

_SIZES = {"string": "Length", "array": "Items", "object": "Properties"}
_BOUND_KEYWORDS = {
    "minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum",
    *(end + size for end in ("min", "max") for size in _SIZES.values()),
}  # fmt: skip
_NO_LIMIT = Decimal("-Infinity")
_MOST_DIGITS = 4000
"""No arithmetic is done on longer numbers: 1e999999999 would be expanded in memory."""


class Bound(NamedTuple):
    name: str
    strictness: tuple[Decimal, bool]
    """A sort key in which greater is stricter: the limit, negated for a maximum, and exclusiveness.
    """
    shown: str | None
    """None if there is no limit."""
    keywords: tuple[str, ...]
    """The keywords that the bound was read from."""


def _bounds(branch: Branch) -> Iterator[Bound]:
    """Yield the branch's bounds, which come in the same order for all branches of one type."""
    if branch.type == "number":
        yield _value_bound(branch, "minimum", "exclusiveMinimum", 1)
        yield _value_bound(branch, "maximum", "exclusiveMaximum", -1)
    elif size := _SIZES.get(branch.type):
        for name, sign, loosest in (f"min{size}", 1, Decimal(0)), (f"max{size}", -1, _NO_LIMIT):
            if _is_number(limit := branch.keywords.get(name)):
                yield Bound(name, (_signed(limit, sign), False), dump(limit), (name,))
            else:
                yield Bound(name, (loosest, False), None, ())


def bound_pairs(old: Branch, new: Branch) -> list[tuple[Bound, Bound]]:
    if _BOUND_KEYWORDS.isdisjoint(old.keywords) and _BOUND_KEYWORDS.isdisjoint(new.keywords):
        return []
    return list(zip(_bounds(old), _bounds(new), strict=True))


def is_within(number: float, branch: Branch) -> bool:
    step = branch.keywords.get("multipleOf")
    return (step is None or is_multiple(number, step) is True) and all(
        (_signed(number, sign), False) >= bound.strictness
        for sign, bound in zip((1, -1), _bounds(branch), strict=True)
    )


def is_multiple(number: Json, step: Json) -> bool | None:
    """Return whether the number is a multiple of the step, or None if that cannot be computed."""
    if step and all(_is_number(each) and _is_computable(exact(each)) for each in (number, step)):
        return Fraction(exact(number)) % Fraction(exact(step)) == 0
    return None


def _value_bound(branch: Branch, name: str, exclusive_name: str, sign: int) -> Bound:
    exclusive = branch.keywords.get(exclusive_name)
    excludes = {name: exclusive is True, exclusive_name: True}  # In draft 4 it is a flag.
    limits = {
        (_signed(branch.keywords[word], sign), is_exclusive): word
        for word, is_exclusive in excludes.items()
        if _is_number(branch.keywords.get(word))
    }
    read = (*limits.values(), *([exclusive_name] if isinstance(exclusive, bool) else []))
    if not limits:
        return Bound(name, (_NO_LIMIT, False), None, read)
    limit, is_exclusive = max(limits)
    shown = dump(branch.keywords[limits[limit, is_exclusive]]) + " (exclusive)" * is_exclusive
    if branch.is_integer and branch.values is None and _is_computable(limit):
        whole = int(limit.to_integral_value(ROUND_FLOOR if is_exclusive else ROUND_CEILING))
        limit, is_exclusive = Decimal(whole + is_exclusive), False
    return Bound(name, (limit, is_exclusive), shown, read)


def _is_number(value: Json) -> TypeGuard[float]:
    return (
        isinstance(value, int | float) and not isinstance(value, bool) and exact(value).is_finite()
    )


def _is_computable(number: Decimal) -> bool:
    return abs(number.adjusted()) < _MOST_DIGITS


def _signed(number: float, sign: int) -> Decimal:
    """Apply a sign without multiplying, which would round the number."""
    return exact(number) if sign > 0 else exact(number).copy_negate()
