"""Compares what two branches ask of a value itself: its choices, its limits and its pattern."""

from enum import Enum

from mcpprobe.diff.bounds import Bound, bound_pairs, is_multiple, is_within
from mcpprobe.diff.branches import KEYWORDS_BY_TYPE, Branch
from mcpprobe.diff.change import Change, Changes, Impact, describe_change, value_change
from mcpprobe.schema.queries import is_safe_integer_bound
from mcpprobe.schema.validate import violations
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, dump

_RESTRICTIONS = ("pattern", "format", "multipleOf", "uniqueItems")


class Direction(Enum):
    """Whether a schema is an input, which may safely widen, or an output, which may narrow."""

    INPUT = "accepts"
    OUTPUT = "returns"

    @property
    def narrower(self) -> Impact:
        return Impact.BREAKING if self is Direction.INPUT else Impact.COMPATIBLE

    @property
    def wider(self) -> Impact:
        return Impact.COMPATIBLE if self is Direction.INPUT else Impact.BREAKING


def constraint_keywords(old: Branch, new: Branch) -> set[str]:
    """Return the keywords that `constraint_changes` judges for this pair."""
    return set(_RESTRICTIONS).union(
        *(bound.keywords for pair in bound_pairs(old, new) for bound in pair)
    )


def constraint_changes(old: Branch, new: Branch, direction: Direction) -> Changes:
    yield from _values(old, new, direction)
    source, target = (old, new) if direction is Direction.INPUT else (new, old)
    for change in _limits(old, new, direction):
        is_harmless = change.level is Impact.BREAKING and _admits_all(target, source)
        yield change._replace(level=Impact.COMPATIBLE) if is_harmless else change


def _values(old: Branch, new: Branch, direction: Direction) -> Changes:
    verb, narrower, wider = direction.value, direction.narrower, direction.wider
    if old.values is not None and new.values is not None:
        for level, when, ours, theirs in (
            (narrower, "no longer", old.values, new.values),
            (wider, "now also", new.values, old.values),
        ):
            if not ours.keys() <= theirs.keys():
                only = ", ".join(dump(value) for key, value in ours.items() if key not in theirs)
                yield Change(level, "", f"{when} {verb} {words.clip(only, 200)}")
        return
    if new.values is not None:
        yield Change(narrower, "", f"now {verb} only {words.brief([*new.values.values()])}")
    elif old.values is not None:
        yield Change(wider, "", f"is no longer limited to {words.brief([*old.values.values()])}")
    if old.is_integer != new.is_integer:
        level = narrower if new.is_integer else wider
        yield Change(level, "", f"type changed from {old.label} to {new.label}")


def _limits(old: Branch, new: Branch, direction: Direction) -> Changes:
    for before, after in bound_pairs(old, new):
        if before.strictness == after.strictness:
            continue
        message = describe_change(before.name, before.shown, after.shown)
        if _is_no_real_limit(before, old) and _is_no_real_limit(after, new):
            yield Change(Impact.COMPATIBLE, "", message, is_boilerplate=True)
        else:
            level = direction.narrower if after.strictness > before.strictness else direction.wider
            yield Change(level, "", message)
    for keyword in _RESTRICTIONS:
        was, now = (each.keywords.get(keyword) for each in (old, new))
        if was is not now:
            yield from _restriction(keyword, was, now, direction)


def _is_no_real_limit(bound: Bound, branch: Branch) -> bool:
    """Return whether a bound is absent, or only keeps to the integers that JavaScript can hold."""
    return all(is_safe_integer_bound(each, branch.keywords[each]) for each in bound.keywords)


def _restriction(keyword: str, old: Json, new: Json, direction: Direction) -> Changes:
    old, new = (None if each is False else each for each in (old, new))
    level = direction.narrower if old is None else direction.wider if new is None else Impact.REVIEW
    if keyword == "multipleOf":
        match is_multiple(old, new), is_multiple(new, old):
            case True, False:
                level = direction.wider
            case False, True:
                level = direction.narrower
            case False, False:
                level = Impact.BREAKING
    if keyword == "format":  # A validator may or may not enforce a format.
        level = min(level, Impact.REVIEW)
    return value_change(level, "", keyword, old, new)


def _admits_all(target: Branch, source: Branch) -> bool:
    """Return whether the source lists its values, and each is within the target's limits."""
    if source.values is None or source.type not in ("string", "number"):
        return False
    if source.type == "number":
        return all(is_within(each, target) for each in source.values.values())
    limits = {k: v for k, v in target.keywords.items() if k in KEYWORDS_BY_TYPE["string"]}
    return not violations([*source.values.values()], {"items": limits}, otherwise=["unknown"])
