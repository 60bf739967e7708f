"""Pairs expected items with the rows of an array, one to one, in as many pairs as there can be."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from itertools import compress
from re import Pattern

from mcpprobe.text import numbers
from mcpprobe.text.jsontext import Json, canonical, type_name

Keys = tuple[str, ...]
"""The keys that lead to a value in a row. Positions in arrays are left out."""


class RowIndex:
    """Finds rows by the scalars in them, so that an item need not be tried on every row."""

    def __init__(self, rows: Sequence[Json]) -> None:
        self._by_value: defaultdict[tuple[Keys, str], set[int]] = defaultdict(set)
        self._numbers: defaultdict[Keys, list[tuple[Decimal, int]]] = defaultdict(list)
        self._texts: defaultdict[Keys, tuple[list[str], list[int]]] = defaultdict(lambda: ([], []))
        self._by_pattern: dict[tuple[Keys, Pattern[str]], set[int]] = {}
        for row, value in enumerate(rows):
            self._add(row, (), value)
        for each in self._numbers.values():
            each.sort()

    def _add(self, row: int, keys: Keys, value: Json) -> None:
        if isinstance(value, dict):
            for key, each in value.items():
                self._add(row, (*keys, key), each)
        elif isinstance(value, list):
            for each in value:
                self._add(row, keys, each)
        else:
            self._by_value[keys, canonical(value)].add(row)
            if isinstance(value, str):
                self._texts[keys][0].append(value)
                self._texts[keys][1].append(row)
            elif type_name(value) in ("integer", "number"):
                self._numbers[keys].append((numbers.exact(value), row))

    def equal_to(self, keys: Keys, spelling: str) -> set[int]:
        return self._by_value[keys, spelling]

    def between(self, keys: Keys, low: Decimal, high: Decimal) -> set[int]:
        ordered = self._numbers[keys]
        start = bisect_left(ordered, low, key=lambda each: each[0])
        end = bisect_right(ordered, high, key=lambda each: each[0])
        return {row for _, row in ordered[start:end]}

    def matching(self, keys: Keys, pattern: Pattern[str]) -> set[int]:
        if (keys, pattern) not in self._by_pattern:
            texts, rows = self._texts[keys]
            self._by_pattern[keys, pattern] = set(compress(rows, map(pattern.search, texts)))
        return self._by_pattern[keys, pattern]


def pair_off(candidates: Sequence[set[int]], fits: Callable[[int, int], bool]) -> dict[int, int]:
    """Return the item that each paired row has, in a maximum bipartite matching.

    `candidates` has the rows that each item may fit. Equal items may share one set, and a row that
    does not fit is taken out of it. An item whose rows are all taken searches, breadth first, for
    a chain of items that can each move to another row.
    """
    item_of: dict[int, int] = {}
    row_of: dict[int, int] = {}
    free = set[int]().union(*{id(each): each for each in candidates}.values())
    settled: set[int] = set()  # No chain through the rows of a failed search can ever succeed.

    def confirm(item: int, row: int) -> bool:
        if not (does_fit := fits(item, row)):
            candidates[item].discard(row)
        return does_fit

    def movable(start: int, wanted_by: dict[int, int]) -> Iterator[int]:
        """Yield the item, then each one whose move would make room. Equal items count once."""
        yield start
        seen = {id(candidates[start])}
        for item in (queue := [start]):
            for taken in candidates[item].difference(wanted_by) - settled:
                if id(candidates[other := item_of[taken]]) not in seen and confirm(item, taken):
                    seen.add(id(candidates[other]))
                    wanted_by[taken] = item
                    queue.append(other)
                    yield other

    for start in sorted(range(len(candidates)), key=lambda item: len(candidates[item])):
        wanted_by: dict[int, int] = {}
        for item in movable(start, wanted_by):
            row = next((each for each in candidates[item] & free if confirm(item, each)), None)
            if row is not None:
                free.remove(row)
                wanted_by[row] = item
                while row is not None:
                    item_of[row] = mover = wanted_by[row]
                    row_of[mover], row = row, row_of.get(mover)
                break
        else:
            settled.update(wanted_by)
    return item_of
