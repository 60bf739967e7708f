"""The graph that comparing two schemas builds, and how its changes are listed.

A node holds the changes of one pair of subschemas, and edges to the pairs inside them. A shared
definition is one node, so each of its changes is listed once, with all the places that lead to it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from mcpprobe.diff.branches import TooComplexToCompare
from mcpprobe.diff.change import MOST_PLACES, Change, Impact, merge_repeated

_LOOKAHEAD = 100
_TOO_COMPLEX = "is too complex to compare"


class Edge(NamedTuple):
    """A link from a pair of schemas to a pair of their subschemas."""

    step: str
    node: "ComparisonNode"
    reference: str = ""
    """The `$ref` that the edge follows, if any."""
    under: str = ""
    """A keyword such as `not`, below which every change is for review."""
    is_partial: bool = False
    """Whether several branches were merged into one, as when two enums are joined.

    What the merged branch has beyond one of them may come from another, and then is not new.
    """


ChangesAndEdges = Iterator[Change | Edge]


class ChangeCounts(NamedTuple):
    """Numbers of changes, in an order that makes the less harmful of two compare as smaller."""

    breaking: int
    review: int
    compatible: int
    text: int


class ComparisonNode:
    """The changes and edges of one pair of schemas. A change's `where` is relative to the pair."""

    def __init__(self, items: Iterable[Change | Edge]) -> None:
        self._pending: Iterable[Change | Edge] | None = items
        self._items: list[Change | Edge] = []

    def read(self) -> list[Change | Edge]:
        """Work out the node on first use. A recursive call meanwhile gets an empty list."""
        if self._pending is not None:
            pending, self._pending = self._pending, None
            try:
                self._items = list(pending)
            except (TooComplexToCompare, RecursionError):
                self._items = [Change(Impact.REVIEW, "", _TOO_COMPLEX, topic=_TOO_COMPLEX)]
        return self._items

    def count_changes(self) -> ChangeCounts:
        """Count the changes in this node and those near it, in order to choose a pairing."""
        counts = dict.fromkeys(reversed(Impact), 0)
        near, seen = [self], {self}
        for node in islice(near, _LOOKAHEAD):
            for item in islice(node.read(), _LOOKAHEAD):
                if isinstance(item, Change):
                    counts[item.level] += 1
                elif item.node not in seen:
                    seen.add(item.node)
                    near.append(item.node)
        return ChangeCounts(*counts.values())


class _Visit(NamedTuple):
    """A node, with what the edges that led to it imply for its verdicts."""

    node: ComparisonNode
    under: str = ""
    is_partial: bool = False

    def edges_out(self) -> list[tuple[Edge, "_Visit"]]:
        edges = (each for each in self.node.read() if isinstance(each, Edge))
        return [(edge, self._follow(edge)) for edge in edges]

    def _follow(self, edge: Edge) -> "_Visit":
        return _Visit(edge.node, self.under or edge.under, self.is_partial or edge.is_partial)

    def changes(self) -> Iterator[Change]:
        for change in self.node.read():
            if not isinstance(change, Change):
                continue
            if self.under and not change.texts:
                yield change._replace(
                    level=Impact.REVIEW, message=f"under {self.under}: {change.message}"
                )
            elif not (self.is_partial and change.level is Impact.COMPATIBLE):
                yield change


def list_changes(root: ComparisonNode, where: str) -> list[Change]:
    """List the changes that can be reached from the root, each with its places under `where`."""
    places: dict[_Visit, dict[str, None]] = defaultdict(dict, {_Visit(root): {where: None}})
    definition: dict[_Visit, str] = defaultdict(str)
    listed = []
    for visit, edges_out in reversed(_leading_to_changes(_Visit(root)).items()):
        here, within = places.pop(visit), definition[visit]
        for change in visit.changes():
            first, *others = (place + change.where for place in here)
            topic = f"{within}{change.where} {change.message}" if within else ""
            listed.append(
                change._replace(
                    where=first, other_places=tuple(others), topic=change.topic or topic
                )
            )
        for edge, inner in edges_out:
            room = MOST_PLACES - len(places[inner])
            places[inner] |= dict.fromkeys(place + edge.step for place in islice(here, room))
            if not definition[inner]:
                definition[inner] = edge.reference or (within and within + edge.step)
    return merge_repeated(listed)


def _leading_to_changes(root: _Visit) -> dict[_Visit, list[tuple[Edge, _Visit]]]:
    """Map each visit that leads to a change to those of its edges that do.

    A visit comes after all those below it. An edge back into a recursive schema is left out.
    """
    leading: dict[_Visit, list[tuple[Edge, _Visit]]] = {}
    seen = set()
    pending = [(root, False)]
    while pending:
        visit, is_explored = pending.pop()
        if is_explored:
            edges_out = [(edge, inner) for edge, inner in visit.edges_out() if inner in leading]
            if edges_out or any(visit.changes()):
                leading[visit] = edges_out
        elif visit not in seen:
            seen.add(visit)
            pending.append((visit, True))
            pending += [(inner, False) for _, inner in visit.edges_out()]
    return leading
