"""Builds matchers from an expected value, as a test file writes it.

Matchers are recognised before `$$` and `${name}` are filled in, so neither can spell one.
"""

import re
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal

from mcpprobe.suites import matchers
from mcpprobe.suites.ineffective_checks import matches_any_text
from mcpprobe.suites.variables import fill_in, fill_text, lone_name
from mcpprobe.text import numbers, words
from mcpprobe.text.jsontext import Json, JsonObject, as_text, canonical

MATCHER_NAMES = (
    "$unordered", "$includes", "$matches", "$approx", "$between", "$length", "$type", "$absent",
    "$except", "$exactly",
)  # fmt: skip
TYPE_NAMES = ("string", "number", "integer", "boolean", "object", "array", "null")

_TOLERANCE, _ENDLESS = Decimal("1e-6"), Decimal("Infinity")
_ANY_MAGNITUDE = Context(Emax=MAX_EMAX, Emin=MIN_EMIN, traps=[])


class InvalidMatcher(Exception):
    """A matcher that is malformed or cannot fail."""


def matcher_name(value: Json) -> str | None:
    is_lone = isinstance(value, dict) and len(value) == 1
    return next((key for key in value if key in MATCHER_NAMES), None) if is_lone else None


def looks_like_matcher(key: str) -> bool:
    return bool(re.match(r"\$\w", key))


def unknown_matcher(value: Json) -> str:
    """Name the matchers if the value has a lone key that looks like one, and is none."""
    key = next(iter(value)) if isinstance(value, dict) and len(value) == 1 else ""
    if not looks_like_matcher(key) or key in MATCHER_NAMES:
        return ""
    return f"{key} is no matcher. The matchers are {', '.join(MATCHER_NAMES)}."


def check_operand(name: str, operand: Json) -> None:
    match name:
        case "$unordered" | "$includes" if not isinstance(operand, list):
            raise InvalidMatcher(f"{name} takes a list, not {words.brief(operand)}.")
        case "$includes" if not operand:
            raise InvalidMatcher("Every array includes an empty list, so it cannot fail.")
        case "$approx" if isinstance(operand, str):
            raise InvalidMatcher(
                f"$approx takes a number, not {words.brief(operand)}. "
                "A value in quotes or from --var is text."
            )
        case "$approx" if not matchers.has_type(operand, "number"):
            raise InvalidMatcher(f"$approx takes a number, not {words.brief(operand)}.")
        case "$between":
            _range(operand)
        case "$length" if remark := unknown_matcher(operand):
            raise InvalidMatcher(remark)
        case "$length" if matcher_name(operand) == "$except":
            if not lone_name(as_text(operand["$except"])):
                check_operand(name, operand["$except"])
        case "$length" if not (matcher_name(operand) or _is_length(operand)):
            said = words.brief(operand)
            raise InvalidMatcher(f"$length takes a whole number or a matcher, not {said}.")
        case "$type" if operand not in TYPE_NAMES:
            nearest = words.did_you_mean(str(operand), TYPE_NAMES)
            raise InvalidMatcher(f"$type takes one of {', '.join(TYPE_NAMES)}. {nearest}")
        case "$absent" if operand is not True:
            raise InvalidMatcher("$absent takes only true. To require a member, give its $type.")


def _is_length(value: Json) -> bool:
    return matchers.has_type(value, "integer") and value >= 0


def _range(ends: Json) -> tuple[Decimal, Decimal]:
    is_pair = isinstance(ends, list) and len(ends) == 2 and ends != [None, None]
    if not (is_pair and all(end is None or matchers.has_type(end, "number") for end in ends)):
        said = words.brief(ends)
        raise InvalidMatcher(f"$between takes two numbers, of which one may be null, not {said}.")
    low, high = (None if end is None else numbers.exact(end) for end in ends)
    if low is not None and high is not None and low > high:
        raise InvalidMatcher("$between takes the lower number first.")
    return -_ENDLESS if low is None else low, _ENDLESS if high is None else high


def compile_pattern(source: str) -> re.Pattern[str]:
    try:
        pattern = re.compile(source)
    except (re.error, OverflowError, RecursionError) as error:
        raise InvalidMatcher(f"That is not a regular expression: {error}.") from None
    if matches_any_text(pattern):
        raise InvalidMatcher("That pattern matches any text, so it cannot fail.")
    return pattern


def build_matcher(
    value: Json, saved: JsonObject | None, *, is_exact: bool = False
) -> matchers.Matcher:
    """Build the matcher for a value that the loader has checked. With no `saved`, it is data.

    Raise InvalidMatcher if a saved value does not suit the matcher in which it stands.
    """
    if saved is not None and isinstance(value, str):
        value, saved = fill_in(value, saved), None
    if saved is not None and (name := matcher_name(value)):
        return _named_matcher(name, value[name], saved, is_exact=is_exact)
    if isinstance(value, list):
        items = tuple(build_matcher(each, saved, is_exact=is_exact) for each in value)
        return matchers.Ordered([each.written for each in items], items)
    if not isinstance(value, dict):
        return matchers.Equals(value, canonical(value))
    written, required, absent = {}, [], []
    for spelled, each in value.items():
        key = spelled if saved is None else fill_text(spelled, saved)
        if saved is not None and matcher_name(each) == "$absent":
            written[key] = each
            absent.append(key)
        else:
            member = build_matcher(each, saved, is_exact=is_exact)
            written[key] = member.written
            required.append((key, member))
    remark = "" if saved is None else unknown_matcher(value)
    allows_more = bool(value) and not is_exact  # Or else `{}` would hold for every object.
    return matchers.Members(written, tuple(required), tuple(absent), allows_more, remark)


def _named_matcher(
    name: str, operand: Json, saved: JsonObject, *, is_exact: bool
) -> matchers.Matcher:
    if name == "$exactly":
        return build_matcher(operand, saved, is_exact=True)
    if name == "$matches":
        source = fill_text(operand, saved, re.escape)
        return matchers.Matches({name: source}, compile_pattern(source))
    if name == "$except" or (name == "$length" and matcher_name(operand)):
        inner = build_matcher(operand, saved, is_exact=is_exact)
        kind = matchers.Except if name == "$except" else matchers.Length
        return kind({name: inner.written}, inner)
    filled = fill_in(operand, saved)
    check_operand(name, filled)
    if name == "$length":
        return matchers.Length({name: filled}, build_matcher(filled, None))
    if name == "$between":
        return matchers.Between({name: filled}, *_range(filled))
    if name == "$type":
        return matchers.OfType({name: filled}, filled)
    if name == "$approx":
        centre = numbers.exact(filled)
        margin = _ANY_MAGNITUDE.multiply(centre.copy_abs(), _TOLERANCE)
        low, high = _ANY_MAGNITUDE.subtract(centre, margin), _ANY_MAGNITUDE.add(centre, margin)
        return matchers.Between({name: filled}, low, high)
    listed, names = (operand, saved) if isinstance(operand, list) else (filled, None)
    items = tuple(build_matcher(each, names, is_exact=is_exact) for each in listed)
    return matchers.Unordered({name: filled}, items, allows_more=name == "$includes")
