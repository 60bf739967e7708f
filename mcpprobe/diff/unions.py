"""Chooses which branches of an old and a new union to compare with each other."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace

from mcpprobe.diff.branches import Branch, BranchIndex, Requirement
from mcpprobe.text import words
from mcpprobe.text.jsontext import canonical

_MOST_TRIED_IN_FULL = 8
"""In a union with more targets, a source is tried only against those with its outline, if any."""
_MOST_TAG_VALUES = 100


class UnionMatcher:
    """Proposes which branches of two unions of one type to compare with each other.

    The branches are first split so that each has one value of the discriminating tag. Then an
    object with `{"kind": ["a", "b"]}` is compared with each of two objects that replaced it.
    """

    def __init__(self, sources: list[Branch], targets: list[Branch]) -> None:
        self._tag = _discriminating_tag(sources, targets)
        sides = sources, targets
        by_value = any(sum(each.values is not None for each in side) > 1 for side in sides)
        self.sources, self.targets = (
            [piece for each in side for piece in self._split(each, by_value)] for side in sides
        )
        self._source_index = BranchIndex(self.sources)
        self._target_index = BranchIndex(self.targets)
        self._aspects = ["value"] if self._tag is None else ["value", f".{self._tag}"]
        self._by_outline: dict[object, deque[Branch]] = defaultdict(deque)
        for target in self.targets:
            self._by_outline[_outline(target)].append(target)

    def candidates(self, source: Branch) -> Iterator[Branch]:
        """Yield the targets that might accept the source's values, the likeliest first."""
        lookalikes = self._by_outline[_outline(source)]
        lookalikes.rotate(-1)  # Alternatives mostly keep their order, so each is first in turn.
        if lookalikes:
            yield lookalikes[-1]
        is_enough = lookalikes and len(self.targets) > _MOST_TRIED_IN_FULL
        others = (
            lookalikes if is_enough else self._target_index.candidates(self._requirements(source))
        )
        yield from (each for each in others if not (lookalikes and each is lookalikes[-1]))

    def is_disjoint_from_sources(self, target: Branch) -> bool:
        """Return whether it is certain that no source has any of the target's values."""
        return not self._source_index.has_candidates(self._requirements(target))

    def _requirements(self, branch: Branch) -> list[Requirement]:
        return [
            (each, branch.restrictions[each])
            for each in self._aspects
            if each in branch.restrictions
        ]

    def describe(self, branch: Branch) -> str:
        if branch.values is not None:
            return words.clip(", ".join(branch.values), 200)
        if self._tag in branch.tags:
            tag = words.clip(" or ".join(branch.tags[self._tag]))
            return f"the {branch.label} with {self._tag} {tag}"
        names = words.clip(", ".join(branch.required or branch.properties))
        return f"one kind of {branch.label}" + (f", with {names}" if names else "")

    def _split(self, branch: Branch, by_value: bool) -> list[Branch]:
        if by_value and branch.values:
            return [replace(branch, values={key: each}) for key, each in branch.values.items()]
        name = self._tag
        if name is None or not 1 < len(branch.tags.get(name, ())) <= _MOST_TAG_VALUES:
            return [branch]
        pieces = []
        for spelling, value in branch.tags[name].items():
            narrowed = {name: {"allOf": [branch.properties[name]], "const": value}}
            keywords = branch.keywords | {"properties": branch.properties | narrowed}
            pieces.append(
                replace(branch, keywords=keywords, tags=branch.tags | {name: {spelling: value}})
            )
        return pieces


def _discriminating_tag(*sides: list[Branch]) -> str | None:
    """Return the property whose values tell the most branches of one side apart."""
    kinds = defaultdict(set)
    for index, side in enumerate(sides):
        for branch in side:
            for name, values in branch.tags.items():
                kinds[index, name].add(frozenset(values))
    best = max(kinds, key=lambda key: len(kinds[key]), default=None)
    return best[1] if best and len(kinds[best]) > 1 else None


def _outline(branch: Branch) -> object:
    """Return a key made of what a branch says itself, leaving out its subschemas."""
    plain = {k: v for k, v in branch.keywords.items() if not isinstance(v, dict | list)}
    listed = frozenset(
        (aspect, frozenset(options)) for aspect, options in branch.restrictions.items()
    )
    return canonical(plain), frozenset(branch.properties), frozenset(branch.required), listed
