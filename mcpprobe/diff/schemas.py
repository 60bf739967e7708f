"""Compares two JSON Schemas, and says what each change means for a caller.

The comparison has three steps. First, branches.py splits each schema into branches, which are
alternatives of one type each. Then this file pairs old branches with new ones, and compares each
pair keyword by keyword, with constraints.py for values and limits. The result is a graph, whose
changes change_graph.py finally lists with their places.

One walk serves inputs and outputs. Every value of the source schema must still fit the target
schema. For an input the source is the old schema, since callers go on sending what they did. For an
output it is the new one, since callers must be able to read whatever now comes.

Each pair of subschemas is compared once, lazily, and becomes one node of the graph. So a shared
definition costs the same however often it is used, and the walk of a recursive schema ends.

In a union, each source branch is paired with the target branch that differs from it least. A tag,
which is a property that lists its values, narrows the search. The counts of changes only choose the
pairs; a verdict always comes from comparing a pair's keywords.

Work is charged to a budget. A change that cannot be decided, or not within the budget, is reported
for review. It is never called compatible, and never left out.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice

from mcpprobe.diff.branches import (
    KEYWORDS_BY_TYPE,
    MERGED_KEYWORDS,
    Branch,
    SchemaVersion,
    by_type,
)
from mcpprobe.diff.change import Change, Impact, describe_change, text_change
from mcpprobe.diff.change_graph import ChangesAndEdges, ComparisonNode, Edge, list_changes
from mcpprobe.diff.constraints import Direction, constraint_changes, constraint_keywords
from mcpprobe.diff.unions import UnionMatcher
from mcpprobe.schema.normal_form import OVERRIDDEN_TEXTS, TEXT_KEYWORDS, Leaves, as_words
from mcpprobe.schema.references import REFERENCES, children
from mcpprobe.schema.validate import TooCostly
from mcpprobe.text import words
from mcpprobe.text.jsontext import (
    Json,
    JsonObject,
    as_list,
    as_object,
    as_text,
    canonical,
    dig,
    dump,
)

_EMPTY_BY_DEFAULT = ("dependencies", "dependentRequired", "dependentSchemas", "patternProperties")


def compare_schemas(old: Json, new: Json, direction: Direction, where: str) -> list[Change]:
    if old == new and canonical(old) == canonical(new):  # To Python, true equals 1.
        return []
    return list_changes(
        ComparisonNode(_SchemaComparison(old, new, direction).compare(old, new, "")), where
    )


class _SchemaComparison:
    def __init__(self, old_root: Json, new_root: Json, direction: Direction) -> None:
        self._old, self._new = SchemaVersion(old_root), SchemaVersion(new_root)
        self._direction, self._is_input = direction, direction is Direction.INPUT
        self._narrower, self._wider = direction.narrower, direction.wider
        # The schemas are kept beside their nodes, so that their ids cannot be reused.
        self._pairs: dict[tuple[int, int], tuple[Json, Json, ComparisonNode, ComparisonNode]] = {}

    def compare(
        self, old: Json, new: Json, step: str, *, was_required: bool = False
    ) -> Iterator[Edge]:
        """Yield the edges to the nodes that compare two subschemas, which lie at `step`."""
        if _is_plain(old) and _is_plain(new) and old == new:
            return
        reference = _reference(new) or _reference(old)
        old, new = self._old.dereference(old), self._new.dereference(new)
        if (pair := (id(old), id(new))) not in self._pairs:
            nodes = (
                ComparisonNode(self._compare_schemas(old, new)),
                ComparisonNode(self._compare_defaults(old, new)),
            )
            self._pairs[pair] = old, new, *nodes
        _, _, of_schemas, of_defaults = self._pairs[pair]
        yield Edge(step, of_schemas, reference)
        if not was_required:  # No caller relied on the default of a required argument.
            yield Edge(step, of_defaults, reference)

    def _spend(self, steps: float) -> None:
        self._old.spend(steps)
        self._new.spend(steps)

    def _compare_defaults(self, old: Json, new: Json) -> ChangesAndEdges:
        was, now = _default(self._old.leaves(old)), _default(self._new.leaves(new))
        if was != now:
            shown = (words.clip(each) if each else None for each in (was, now))
            yield Change(Impact.REVIEW, "", describe_change("default", *shown))

    def _compare_schemas(self, old: Json, new: Json) -> ChangesAndEdges:
        self._spend(2)
        old_leaves, new_leaves = self._old.leaves(old), self._new.leaves(new)
        olds, news = self._old.branches(old_leaves), self._new.branches(new_leaves)
        for keyword in TEXT_KEYWORDS:
            yield from text_change(
                "", keyword, _joined_texts(old_leaves, keyword), _joined_texts(new_leaves, keyword)
            )
        old_by_type, new_by_type = by_type(olds), by_type(news)
        if old_by_type.keys() != new_by_type.keys():
            levels = [self._narrower] * bool(old_by_type.keys() - new_by_type.keys())
            levels += [self._wider] * bool(new_by_type.keys() - old_by_type.keys())
            levels += [Impact.REVIEW] * ("unknown" in old_by_type | new_by_type)
            yield Change(max(levels), "", f"type changed from {_label(olds)} to {_label(news)}")
        for kind in (kind for kind in old_by_type if kind in new_by_type):
            if len(old_by_type[kind]) == len(new_by_type[kind]) == 1:
                yield from self._compare_branches(old_by_type[kind][0], new_by_type[kind][0])
            else:
                yield from self._compare_unions(old_by_type[kind], new_by_type[kind])

    def _compare_unions(self, olds: list[Branch], news: list[Branch]) -> ChangesAndEdges:
        """Compare two unions, by pairing each source branch with its closest target branch."""
        matcher = UnionMatcher(olds, news) if self._is_input else UnionMatcher(news, olds)
        lost, gained = ("no longer", "now also") if self._is_input else ("now also", "no longer")
        verb = self._direction.value
        matches: dict[Branch | None, list[tuple[Branch, ComparisonNode]]] = defaultdict(list)
        for source in matcher.sources:
            target, node = self._best_match(source, matcher.candidates(source))
            matches[target].append((source, node))
        unmatched = [source for source, _ in matches[None]]
        for target in matcher.targets:
            if not (sources := matches[target]):
                what = (
                    verb if matcher.is_disjoint_from_sources(target) else "has an alternative for"
                )
                yield Change(Impact.COMPATIBLE, "", f"{gained} {what} {matcher.describe(target)}")
                continue
            # The closest source is the target's counterpart. Others fit in it or have no match.
            if len(sources) > 1:
                sources.sort(key=lambda match: match[1].count_changes())
            nodes = [sources[0][1]]
            for source, node in sources[1:]:
                if node.count_changes().breaking:
                    unmatched.append(source)
                else:
                    nodes.append(node)
            if is_partial := len(nodes) > 1:
                yield Change(Impact.COMPATIBLE, "", "its alternatives are divided differently")
            yield from (Edge("", each, is_partial=is_partial) for each in nodes)
        for source in unmatched:
            yield Change(Impact.BREAKING, "", f"{lost} {verb} {matcher.describe(source)}")

    def _best_match(
        self, source: Branch, candidates: Iterator[Branch]
    ) -> tuple[Branch | None, ComparisonNode]:
        trials: list[tuple[Branch | None, ComparisonNode]] = []
        first = list(islice(candidates, 2))
        for target in chain(first, candidates):
            self._spend(1)
            old, new = (source, target) if self._is_input else (target, source)
            node = ComparisonNode(self._compare_branches(old, new))
            if len(first) == 1 or not any(node.count_changes()):
                return target, node
            trials.append((target, node))
        return min(
            trials, key=lambda trial: trial[1].count_changes(), default=(None, ComparisonNode(()))
        )

    def _compare_branches(self, old: Branch, new: Branch) -> ChangesAndEdges:
        self._spend(1 + len(old.properties | new.properties) / 2)
        try:
            yield from constraint_changes(old, new, self._direction)
        except TooCostly:
            self._spend(math.inf)
        understood = constraint_keywords(old, new)
        if old.type == "array":
            understood.update(("items", "prefixItems"))
            yield from self._compare_arrays(old, new)
        if old.type == "object":
            understood.update(("properties", "required", "additionalProperties", "propertyNames"))
            yield from self._compare_objects(old, new)
        for keyword in old.keywords | new.keywords:
            if keyword not in understood:
                yield from self._compare_undecidable(keyword, old.keywords, new.keywords)

    def _compare_arrays(self, old: Branch, new: Branch) -> ChangesAndEdges:
        """Compare each position of a tuple, and then the items that follow."""
        length = max(len(old.leading_items), len(new.leading_items))
        self._spend(length / 2)
        steps = [*(f"[{index}]" for index in range(length)), "[]"]
        if self._is_input and old.leading_items and "items" not in old.keywords:
            del steps[len(old.leading_items) :]  # Callers send only the listed items.
        for index, step in enumerate(steps):
            was, now = old.item(index), new.item(index)
            if was is not None and now is not None:  # Otherwise maxItems tells the difference.
                yield from self.compare(was, now, step)

    def _compare_objects(self, old: Branch, new: Branch) -> ChangesAndEdges:
        olds, news = old.properties, new.properties
        for name in olds | news | old.required | new.required:
            step, was, now = f".{name}", name in old.required, name in new.required
            if name in olds and name not in news:
                yield from self._lost_property(olds[name], new, step)
            elif name in news and name not in olds:
                yield from self._new_property(old, news[name], was, now, step)
            else:
                if was != now:
                    message = "is now required" if now else "is now optional"
                    yield self._requirement_change(news.get(name, True), now, step, message)
                if name in olds:
                    yield from self.compare(
                        olds[name], news[name], step, was_required=was and self._is_input
                    )
        yield from self._compare_other_properties(old, new)

    def _compare_other_properties(self, old: Branch, new: Branch) -> ChangesAndEdges:
        was, now = (each.keywords.get("additionalProperties", True) for each in (old, new))
        if (was is False) != (now is False):
            level, when = (self._narrower, "no longer") if now is False else (self._wider, "now")
            if self._is_input and not old.expects_other_properties:
                level = Impact.COMPATIBLE  # Callers send only the listed properties.
            message = f"{when} {self._direction.value} other properties"
            yield Change(level, "", message, is_boilerplate=True)
        elif was is not False:
            yield from self.compare(was, now, ".*")
        if "propertyNames" in old.keywords or "propertyNames" in new.keywords:
            old_names, new_names = (
                {"type": "string", "allOf": [each.keywords.get("propertyNames", True)]}
                for each in (old, new)
            )
            yield from self.compare(old_names, new_names, " (keys)")

    def _lost_property(self, schema: Json, new: Branch, step: str) -> ChangesAndEdges:
        if not self._is_input:
            yield Change(Impact.BREAKING, step, "is no longer promised")
        elif new.is_free_form and "properties" not in new.keywords:
            yield Change(Impact.COMPATIBLE, step, "is no longer listed, but is still accepted")
            yield from self.compare(schema, new.keywords.get("additionalProperties", True), step)
        else:
            yield Change(Impact.BREAKING, step, "was removed")

    def _new_property(
        self, old: Branch, schema: Json, was: bool, now: bool, step: str
    ) -> ChangesAndEdges:
        """Judge an added property, whose name fell under the schema `rest` until now."""
        rest = old.keywords.get(
            "additionalProperties", old.keywords.get("unevaluatedProperties", True)
        )
        if rest is False and not self._is_input:
            yield Change(
                Impact.BREAKING, step, "was added, and the old schema allows no other property"
            )
            return
        message = f"was added, and is {'required' if now else 'optional'}"
        if was == now:
            yield Change(Impact.COMPATIBLE, step, message)
        else:
            yield self._requirement_change(schema, now, step, message)
        may_have_been_sent = was or (self._is_input and old.is_free_form)
        if rest is not False and (may_have_been_sent or rest not in (True, {})):
            yield from self.compare(rest, schema, step)

    def _requirement_change(
        self, schema: Json, is_required: bool, step: str, message: str
    ) -> Change:
        """Judge a property that became required or optional, and now has this schema."""
        if self._is_input and is_required and any("default" in s for s in self._new.leaves(schema)):
            # zod 4 lists such a property as required, yet fills it in. Other validators refuse.
            return Change(Impact.REVIEW, step, f"{message}, though it has a default")
        return Change(self._narrower if is_required else self._wider, step, message)

    def _compare_undecidable(
        self, keyword: str, old: JsonObject, new: JsonObject
    ) -> ChangesAndEdges:
        """Report for review any change under a keyword that has no rule of its own."""
        if keyword in _EMPTY_BY_DEFAULT and old.get(keyword, {}) == new.get(keyword, {}) == {}:
            return
        olds, news = (
            dict(children({keyword: each[keyword]})) if keyword in each else {}
            for each in (old, new)
        )
        was, now = old.get(keyword), new.get(keyword)
        if olds and olds.keys() == news.keys():
            for key in olds:
                for edge in self.compare(olds[key], news[key], ""):
                    yield edge._replace(under=keyword)
        elif keyword in MERGED_KEYWORDS and (olds or news):
            yield Change(Impact.REVIEW, "", f"{keyword} changed in a way that cannot be judged")
        elif (keyword in old, canonical(was)) != (keyword in new, canonical(now)):
            shown = (words.brief(each[keyword]) if keyword in each else None for each in (old, new))
            yield Change(Impact.REVIEW, "", describe_change(keyword, *shown))
        elif keyword in REFERENCES and self._old.definitions != self._new.definitions:
            message = f"{keyword} {words.brief(was)} cannot be followed, and definitions changed"
            yield Change(Impact.REVIEW, "", message)


def _is_plain(schema: Json) -> bool:
    """Return whether a schema holds only strings and no reference, so `==` can compare it."""
    if not isinstance(schema, dict):
        return schema is True
    return schema.keys().isdisjoint(REFERENCES) and all(
        type(each) is str for each in schema.values()
    )


def _reference(schema: Json) -> str:
    """Return the `$ref` that a schema stands for, perhaps beside a description or null."""
    parts = as_list(dig(schema, "anyOf")) or as_list(dig(schema, "allOf"))
    named = {as_text(as_object(each).get("$ref")) for each in (schema, *parts[:3])} - {""}
    return named.pop() if len(named) == 1 else ""


def _texts(leaf: JsonObject, keyword: str) -> list[str]:
    own = [as_words(leaf[keyword])] if keyword in leaf else []
    return own + [text for word, text in leaf.get(OVERRIDDEN_TEXTS, ()) if word == keyword]


def _joined_texts(leaves: Leaves, keyword: str) -> str:
    """Join the leaves' texts under a keyword such as `description`.

    A text that belongs to one constant is prefixed with it, so that swapping two texts is a change.
    """
    if len(leaves) == 1:
        return "\n".join(sorted(set(_texts(leaves[0], keyword))))
    of_constants = [set(_texts(leaf, keyword)) for leaf in leaves if "const" in leaf]
    shared = set.intersection(*of_constants) if of_constants else set()
    said = {
        f"{dump(leaf['const'])}: {text}" if "const" in leaf and text not in shared else text
        for leaf in leaves
        for text in _texts(leaf, keyword)
    }
    return "\n".join(sorted(said))


def _default(leaves: Leaves) -> str:
    defaults = {canonical(leaf["default"]) for leaf in leaves if "default" in leaf}
    return " or ".join(sorted(defaults))


def _label(branches: list[Branch]) -> str:
    labels = dict.fromkeys(branch.label for branch in branches)
    return "any" if labels.keys() == KEYWORDS_BY_TYPE.keys() else " | ".join(labels) or "nothing"
