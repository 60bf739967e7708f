"""Compares a JSON value with what a test expects of it, and says where they differ."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice, takewhile
from re import Pattern

from mcpprobe.suites.pairing import Keys, RowIndex, pair_off
from mcpprobe.text import numbers, words
from mcpprobe.text.jsontext import Json, JsonPath, canonical, dump, format_path, type_name

LONGEST_SHOWN = 400
_FEW_ROWS = 8
_MOST_DIFFERENCES_COUNTED = 50

Mismatch = tuple[str, str]
"""What was expected and what came, ready for display."""


@dataclass(frozen=True)
class Matcher(ABC):
    """What one value must be. Matchers that compare equal hold for the same values."""

    written: Json = field(compare=False)
    """The expectation as a failure shows it."""

    @abstractmethod
    def holds(self, found: Json) -> bool: ...

    def mismatches(self, found: Json, path: JsonPath) -> Iterator[Mismatch]:
        if not self.holds(found):
            expected, got = side_by_side(self.written, found)
            yield f"{format_path(path)} = {expected}", f"{format_path(path)} = {got}"

    def parts(self, keys: Keys) -> Iterator[tuple[Keys, "Matcher"]]:
        """Yield the innermost matchers, each of which must hold somewhere under its keys."""
        yield keys, self


@dataclass(frozen=True)
class Equals(Matcher):
    """Holds for one string, number, boolean or null, which is given as canonical JSON."""

    spelling: str

    def holds(self, found: Json) -> bool:
        return not isinstance(found, dict | list) and canonical(found) == self.spelling


@dataclass(frozen=True)
class Matches(Matcher):
    pattern: Pattern[str]

    def holds(self, found: Json) -> bool:
        return isinstance(found, str) and bool(self.pattern.search(found))


@dataclass(frozen=True)
class Between(Matcher):
    low: Decimal
    high: Decimal

    def holds(self, found: Json) -> bool:
        return has_type(found, "number") and self.low <= numbers.exact(found) <= self.high


@dataclass(frozen=True)
class OfType(Matcher):
    name: str

    def holds(self, found: Json) -> bool:
        return has_type(found, self.name)


@dataclass(frozen=True)
class Length(Matcher):
    length: Matcher

    def holds(self, found: Json) -> bool:
        return isinstance(found, str | list | dict) and self.length.holds(len(found))

    def mismatches(self, found: Json, path: JsonPath) -> Iterator[Mismatch]:
        length = f", of length {len(found):,}" if isinstance(found, str | list | dict) else ""
        yield from ((expected, got + length) for expected, got in super().mismatches(found, path))


@dataclass(frozen=True)
class Except(Matcher):
    unwanted: Matcher

    def holds(self, found: Json) -> bool:
        return not self.unwanted.holds(found)


@dataclass(frozen=True)
class Members(Matcher):
    required: tuple[tuple[str, Matcher], ...]
    absent: tuple[str, ...]
    allows_more: bool
    remark: str = field(default="", compare=False)
    """A sentence to add to each mismatch, such as that a key only looks like a matcher."""

    def holds(self, found: Json) -> bool:
        return (
            isinstance(found, dict)
            and all(key in found and each.holds(found[key]) for key, each in self.required)
            and not self._unwanted(found)
        )

    def _unwanted(self, found: Json) -> list[str]:
        if self.allows_more:
            return [key for key in self.absent if key in found]
        required = dict(self.required)
        return [key for key in found if key in self.absent or key not in required]

    def mismatches(self, found: Json, path: JsonPath) -> Iterator[Mismatch]:
        for expected, got in self._mismatches(found, path):
            yield expected, f"{got}. {self.remark}" if self.remark else got

    def _mismatches(self, found: Json, path: JsonPath) -> Iterator[Mismatch]:
        if not isinstance(found, dict):
            yield from super().mismatches(found, path)
            return
        for key, each in self.required:
            if key in found:
                yield from each.mismatches(found[key], (*path, key))
            else:
                expected = f"{format_path((*path, key))} = {shown(each.written)}"
                yield expected, f"no {key} in {shown(found)}"
        for key in self._unwanted(found):
            where = format_path((*path, key))
            yield f"no {where}", f"{where} = {shown(found[key])}"

    def parts(self, keys: Keys) -> Iterator[tuple[Keys, Matcher]]:
        for key, each in self.required:
            yield from each.parts((*keys, key))


@dataclass(frozen=True)
class _Items(Matcher):
    items: tuple[Matcher, ...]

    def parts(self, keys: Keys) -> Iterator[tuple[Keys, Matcher]]:
        for each in self.items:
            yield from each.parts(keys)


@dataclass(frozen=True)
class Ordered(_Items):
    def holds(self, found: Json) -> bool:
        return (
            isinstance(found, list)
            and len(found) == len(self.items)
            and all(each.holds(row) for each, row in zip(self.items, found, strict=True))
        )

    def mismatches(self, found: Json, path: JsonPath) -> Iterator[Mismatch]:
        if not isinstance(found, list):
            yield from super().mismatches(found, path)
            return
        differences = (
            mismatch
            for at, (each, row) in enumerate(zip(self.items, found, strict=False))
            for mismatch in each.mismatches(row, (*path, at))
        )
        if len(found) == len(self.items):
            yield from differences
            return
        # After a missing or added item every later one differs, so only the first is shown.
        at = min(len(found), len(self.items))
        if first := next(differences, None):
            expected, got = first
        elif at < len(found):
            expected, got = "no more", f"{format_path((*path, at))} = {shown(found[at])}"
        else:
            expected = f"{format_path((*path, at))} = {shown(self.items[at].written)}"
            got = "no more"
        yield (
            f"{words.count(len(self.items), 'item')} in {format_path(path)}, and {expected}",
            f"{words.count(len(found), 'item')}, and {got}",
        )


@dataclass(frozen=True)
class Unordered(_Items):
    allows_more: bool

    def holds(self, found: Json) -> bool:
        return (
            isinstance(found, list)
            and (self.allows_more or len(found) == len(self.items))
            and len(self._pairs(found)) == len(self.items)
        )

    def _pairs(self, rows: list[Json]) -> dict[int, int]:
        index = RowIndex(rows)
        candidates = {each: _candidates(each, index, len(rows)) for each in set(self.items)}
        return pair_off(
            [candidates[each] for each in self.items],
            lambda item, row: self.items[item].holds(rows[row]),
        )

    def mismatches(self, found: Json, path: JsonPath) -> Iterator[Mismatch]:
        if not isinstance(found, list):
            yield from super().mismatches(found, path)
            return
        item_of, where = self._pairs(found), format_path(path)
        spare = [row for row in range(len(found)) if row not in item_of]
        unpaired = sorted(set(range(len(self.items))).difference(item_of.values()))
        for item in (self.items[at] for at in unpaired):
            expected = f"an item {shown(item.written)} in {where}"
            yield expected, _why_unpaired(item, found, spare, path)
        if not self.allows_more and len(found) > len(self.items):
            expected = f"{words.count(len(self.items), 'item')} in {where}"
            extra = f"{format_path((*path, spare[0]))} = {shown(found[spare[0]])}"
            yield expected, f"{words.count(len(found), 'item')}, and no partner for {extra}"


def _candidates(item: Matcher, index: RowIndex, row_count: int) -> set[int]:
    """Return a set that has every row which fits the item, and few others."""
    parts = list(item.parts(()))
    equal = [index.equal_to(keys, p.spelling) for keys, p in parts if isinstance(p, Equals)]
    rows = set.intersection(*sorted(equal, key=len)) if equal else None
    for keys, part in parts:
        if rows is not None and len(rows) <= _FEW_ROWS:
            break
        if isinstance(part, Between):
            fitting = index.between(keys, part.low, part.high)
        elif isinstance(part, Matches):
            fitting = index.matching(keys, part.pattern)
        else:
            continue
        rows = set(fitting) if rows is None else rows & fitting
    return set(range(row_count)) if rows is None else rows


def _why_unpaired(item: Matcher, rows: list[Json], spare: list[int], path: JsonPath) -> str:
    if fitting := sum(map(item.holds, rows)):
        return f"only {words.count(fitting, 'such item')}, which other expected items need"
    if not spare:
        return f"none among {words.count(len(rows), 'item')}, and no item is left over"

    def distance(row: int) -> tuple[bool, int]:
        differences = islice(item.mismatches(rows[row], ()), _MOST_DIFFERENCES_COUNTED)
        is_other_kind = isinstance(item, Members) and not isinstance(rows[row], dict)
        return is_other_kind, sum(1 for _ in differences)

    nearest = min(spare, key=distance)
    differences = islice(item.mismatches(rows[nearest], (*path, nearest)), 3)
    told = "; ".join(f"{got} (expected {expected})" for expected, got in differences)
    return f"none. The nearest has {told}"


def has_type(value: Json, name: str) -> bool:
    return type_name(value) in ((name, "integer") if name == "number" else (name,))


def side_by_side(wanted: Json, found: Json) -> Mismatch:
    """Format two values for display. Long ones start just before their first difference."""
    one, other = dump(wanted), dump(found)
    shared = sum(1 for _ in takewhile(bool, map(str.__eq__, one, other)))
    if shared > LONGEST_SHOWN // 2:
        one, other = (f"...{each[shared - 40 :]}" for each in (one, other))
    return words.clip(one, LONGEST_SHOWN), words.clip(other, LONGEST_SHOWN)


def shown(value: Json) -> str:
    return words.brief(value, LONGEST_SHOWN)
