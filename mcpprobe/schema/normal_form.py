"""The normal form of a schema: a list of plain schemas, its leaves, whose union it is.

Invariant: the leaves accept exactly what the schema does. What cannot be merged into a leaf
without loss, or within the bounds, stays in it under `allOf` or under its own keyword.
"""

from functools import cached_property

from mcpprobe.schema.references import REFERENCES, References
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, canonical, dump

Leaves = list[JsonObject]

TEXT_KEYWORDS = ("title", "description", "examples")
OVERRIDDEN_TEXTS = "(covered)"
"""Under this key, a leaf keeps the texts of inner schemas that an outer one overrode."""
SELF_REFERENCE = {"(loop)": True}
"""This leaf stands for a schema that refers to itself with no property or item in between."""
FREE_STEPS = 100_000
"""A schema may take this many steps of work, and one more for each of its characters."""
_MOST_COMBINATIONS = 500
_COMBINING = {*REFERENCES, "allOf", "anyOf", "oneOf"}
_MEANINGLESS = {
    "$schema", "$id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$comment", "$defs",
    "definitions",
}  # fmt: skip
# The keywords of a family affect each other's meaning, so those of two schemas cannot be merged.
_FAMILIES = (
    {"properties", "patternProperties", "additionalProperties", "unevaluatedProperties"},
    {"items", "prefixItems", "additionalItems", "unevaluatedItems"},
    {"if", "then", "else"},
    {"contains", "minContains", "maxContains"},
)


class Document(References):
    """A root schema. Each schema in it is expanded once, however often it is referred to."""

    def __init__(self, root: Json) -> None:
        super().__init__(root)
        self._steps = 0.0
        # Each entry holds its schema, so that no other object can reuse the schema's id.
        self._leaves: dict[int, tuple[Json, Leaves]] = {}
        self._conjunctions: dict[tuple[int, int], JsonObject] = {}

    def count_steps(self, steps: float) -> bool:
        """Count work, and say whether it is within the bound."""
        self._steps += steps
        return self._steps <= FREE_STEPS or self._steps <= FREE_STEPS + self._size

    @cached_property
    def _size(self) -> int:
        return len(dump(self.root))

    def leaves(self, schema: Json) -> Leaves:
        # This does not recurse, since a chain of references may be longer than Python's stack.
        pending = [(schema, False)]
        while pending:
            node, has_parts = pending.pop()
            if has_parts:
                self._leaves[id(node)] = node, self._expand(node)
            elif isinstance(node, dict) and id(node) not in self._leaves:
                self._leaves[id(node)] = node, [SELF_REFERENCE]
                pending.append((node, True))
                pending += [(part, False) for _, parts in self._factors(node) for part in parts]
        return self._known(schema)

    def is_union(self, schema: JsonObject) -> bool:
        """Say whether to read `oneOf` as `anyOf`, which also accepts values that fit two parts."""
        return True

    def both(self, one: Json, other: Json) -> Json:
        """Return the `allOf` of two schemas. It is cached, so that recursive ones stay finite."""
        joined = {"allOf": [one, other]}
        return one if one is other else self._conjunctions.setdefault((id(one), id(other)), joined)

    def _known(self, schema: Json) -> Leaves:
        if isinstance(schema, dict):
            return self._leaves[id(schema)][1]
        return [{}] if schema is True else [] if schema is False else [{"(schema)": schema}]

    def _factors(self, schema: JsonObject) -> list[tuple[str, list[Json]]]:
        """Return each combining keyword with its schemas. A value must fit one of each list."""
        if _COMBINING.isdisjoint(schema):
            return []
        referred = [(word, self.follow(schema, word)) for word in REFERENCES if word in schema]
        return [
            *((word, [each]) for word, each in referred if each is not None),
            *(("allOf", [each]) for each in as_list(schema.get("allOf"))),
            *((word, schema[word]) for word in ("anyOf", "oneOf") if as_list(schema.get(word))),
        ]

    def _expand(self, schema: JsonObject) -> Leaves:
        factors = [
            each for each in self._factors(schema) if each[0] != "oneOf" or self.is_union(schema)
        ]
        dropped = _MEANINGLESS.union(word for word, _ in factors)
        leaves = [{word: value for word, value in schema.items() if word not in dropped}]
        left = []
        for _, parts in factors:
            others = self._union(parts)
            most = max(_MOST_COMBINATIONS, len(leaves), len(others or ()))
            if others is not None and leaves == [{}]:
                leaves = others
            elif others is not None and len(leaves) * len(others) <= most and self.count_steps(0):
                leaves = [self._merge(leaf, other) for leaf in leaves for other in others]
            else:
                left.append({"anyOf": parts})
        return [self._merge(leaf, {"allOf": left}) for leaf in leaves] if left else leaves

    def _union(self, parts: list[Json]) -> Leaves | None:
        if len(parts) == 1:
            return self._known(parts[0])
        if not self.count_steps(sum(len(self._known(part)) for part in parts) / 10):
            return None
        return list({id(leaf): leaf for part in parts for leaf in self._known(part)}.values())

    def _merge(self, outer: JsonObject, inner: JsonObject) -> JsonObject:
        apart = {word for family in _FAMILIES if _clash(family, outer, inner) for word in family}
        merged = {word: inner[word] for word in inner if word not in apart} | outer
        overridden = []
        for word in [word for word in inner if word in outer and word not in apart]:
            ours, theirs = outer[word], inner[word]
            if ours is theirs or word == "default":
                continue
            if word in TEXT_KEYWORDS:
                overridden.append((word, as_words(theirs)))
            elif word == "properties" and type(ours) is type(theirs) is dict:
                shared = {
                    name: self.both(ours[name], theirs[name]) for name in ours if name in theirs
                }
                merged[word] = theirs | ours | shared
            elif (
                word in ("required", "allOf", OVERRIDDEN_TEXTS)
                and type(ours) is type(theirs) is list
            ):
                merged[word] = list({id(each): each for each in theirs + ours}.values())
            elif canonical(ours) != canonical(theirs):
                apart.add(word)
            self.count_steps(len(merged[word]) / 4 if isinstance(merged[word], dict | list) else 0)
        if overridden:
            merged[OVERRIDDEN_TEXTS] = [*as_list(merged.get(OVERRIDDEN_TEXTS)), *overridden]
        if rest := {word: inner[word] for word in inner if word in apart}:
            merged["allOf"] = [*as_list(merged.get("allOf")), rest]
        self.count_steps(1 + len(merged) / 4)
        return merged


def _clash(family: set[str], outer: JsonObject, inner: JsonObject) -> bool:
    if family.isdisjoint(outer) or family.isdisjoint(inner):
        return False
    # Properties can be merged, unless they are new to a schema that has a rule for unlisted ones.
    rules = [
        {word: each[word] for word in family - {"properties"} if word in each}
        for each in (outer, inner)
    ]
    ours, theirs = (as_object(each.get("properties")).keys() for each in (outer, inner))
    if all(rules) and canonical(rules[0]) != canonical(rules[1]):
        return True
    return bool((rules[0] and theirs - ours) or (rules[1] and ours - theirs))


def as_words(value: Json) -> str:
    return value if isinstance(value, str) else dump(value)
