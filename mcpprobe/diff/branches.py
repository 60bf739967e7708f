"""Splits a schema into branches of one type each: the first step that schemas.py describes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, replace
from functools import cached_property

from mcpprobe.schema.normal_form import (
    OVERRIDDEN_TEXTS,
    SELF_REFERENCE,
    TEXT_KEYWORDS,
    Document,
    Leaves,
)
from mcpprobe.schema.queries import choices
from mcpprobe.schema.references import REFERENCES, subschemas
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, canonical, dig, type_name

Values = dict[str, Json]
"""Values by their canonical spelling."""
Restrictions = Mapping[str, Set[str]]
"""What a branch limits to a few options, as in `{".kind": {'"cat"', '"dog"'}}`.

The key is `value` for the value itself, `.NAME` for a property that lists its values (a tag), and
`names` for the names of properties.
"""
Requirement = tuple[str, Set[str]]
"""An aspect, and options of which a branch must allow at least one."""

MERGED_KEYWORDS = ("allOf", "properties")
"""The normal form shares subschemas under these keywords, so serializing them may be very slow."""
KEYWORDS_BY_TYPE = {
    "null": (),
    "boolean": (),
    "number": ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf"),
    "string": ("minLength", "maxLength", "pattern"),
    "array": (
        "items", "minItems", "maxItems", "uniqueItems", "prefixItems", "additionalItems",
        "unevaluatedItems", "contains", "minContains", "maxContains",
    ),
    "object": (
        "properties", "required", "additionalProperties", "minProperties", "maxProperties",
        "patternProperties", "propertyNames", "unevaluatedProperties", "dependentRequired",
        "dependentSchemas", "dependencies", "discriminator",
    ),
}  # fmt: skip
_TYPE_OF_KEYWORD = {word: kind for kind, words in KEYWORDS_BY_TYPE.items() for word in words}
_NOT_CONSTRAINTS = {*TEXT_KEYWORDS, OVERRIDDEN_TEXTS, "default", "type", "enum", "const"}
_ALL_VALUES: dict[str, Values] = {"null": {"null": None}, "boolean": {"true": True, "false": False}}
_TAG_DEPTH = 6
_UNEVALUATED_KEYWORDS = {
    "unevaluatedItems": "items",
    "unevaluatedProperties": "additionalProperties",
}
_APPLICATORS = ("allOf", "anyOf", "oneOf", "if", "dependentSchemas", "contains", *REFERENCES)
"""Where one of these remains, it may evaluate members that the branch itself does not list."""


class TooComplexToCompare(Exception):
    """A schema loops without end, or comparing it has used up the budget of work."""


@dataclass(eq=False)
class Branch:
    """One alternative of a schema, with a single type and only the keywords that apply to that
    type.
    """

    type: str
    """A JSON type. An integer has the type `number`, and `is_integer` set."""
    is_integer: bool
    values: Values | None
    """The only values that are allowed, or None if the branch does not list them."""
    keywords: JsonObject
    tags: dict[str, Values]
    """The properties that list their values, which tell the objects of a union apart."""

    @property
    def label(self) -> str:
        return "integer" if self.is_integer else self.type

    @property
    def properties(self) -> JsonObject:
        return as_object(self.keywords.get("properties"))

    @property
    def expects_other_properties(self) -> bool:
        """Whether the object is meant to hold unlisted properties, and does not just allow them."""
        if "additionalProperties" in self.keywords:
            return self.keywords["additionalProperties"] is not False
        return (
            "properties" not in self.keywords
            or "propertyNames" in self.keywords
            or not self.required.keys() <= self.properties.keys()
        )

    @property
    def is_free_form(self) -> bool:
        return self.expects_other_properties and not self.properties

    @property
    def leading_items(self) -> list[Json]:
        return as_list(self.keywords.get("prefixItems"))

    def item(self, index: int) -> Json:
        """Return the schema for an array's item, or None if the array cannot be that long."""
        most = self.keywords.get("maxItems")
        if isinstance(most, int | float) and index >= most:
            return None
        leading = self.leading_items
        return leading[index] if index < len(leading) else self.keywords.get("items", True)

    @cached_property
    def required(self) -> dict[str, None]:
        listed = as_list(self.keywords.get("required"))
        return dict.fromkeys(name for name in listed if isinstance(name, str))

    @cached_property
    def restrictions(self) -> Restrictions:
        restrictions = {f".{name}": values.keys() for name, values in self.tags.items()}
        if self.values is not None:
            restrictions["value"] = self.values.keys()
        is_closed = self.keywords.get("additionalProperties") is False
        if is_closed and "patternProperties" not in self.keywords:
            restrictions["names"] = self.properties.keys()
        return restrictions

    @cached_property
    def requirements(self) -> list[Requirement]:
        """What another branch must allow in order to share a value with this one."""
        fixed = ["value", *(f".{name}" for name in self.required)]
        return [
            *(
                (aspect, self.restrictions[aspect])
                for aspect in fixed
                if aspect in self.restrictions
            ),
            *(("names", {name}) for name in self.required),
        ]

    def excludes(self, other: "Branch") -> bool:
        """Return whether this branch plainly accepts none of the other's values."""
        return any(
            aspect in self.restrictions and self.restrictions[aspect].isdisjoint(options)
            for aspect, options in other.requirements
        )


class BranchIndex:
    """Finds the branches that could meet some requirements, without trying each of thousands."""

    def __init__(self, branches: list[Branch]) -> None:
        self._branches = branches
        self._by_option: dict[str, dict[str, list[Branch]]] = {}
        self._unrestricted: dict[str, list[Branch]] = {}
        self._restricted: dict[str, list[Branch]] = defaultdict(list)
        for branch in branches:
            for aspect in branch.restrictions:
                self._restricted[aspect].append(branch)

    def candidates(self, requirements: Iterable[Requirement]) -> list[Branch]:
        """Return the branches that meet the most selective of the requirements.

        Those that list a required option come before those that allow any option.
        """
        if (requirement := min(requirements, key=self._count, default=None)) is None:
            return self._branches
        aspect = requirement[0]
        if aspect not in self._unrestricted:
            self._unrestricted[aspect] = [
                each for each in self._branches if aspect not in each.restrictions
            ]
        listing = dict.fromkeys(each for group in self._listing(requirement) for each in group)
        return [*listing, *self._unrestricted[aspect]]

    def has_candidates(self, requirements: Iterable[Requirement]) -> bool:
        return min(map(self._count, requirements), default=len(self._branches)) > 0

    def _count(self, requirement: Requirement) -> int:
        unrestricted = len(self._branches) - len(self._restricted[requirement[0]])
        return unrestricted + sum(map(len, self._listing(requirement)))

    def _listing(self, requirement: Requirement) -> list[list[Branch]]:
        """Return, for each option of the requirement, the branches that list it."""
        aspect, options = requirement
        if aspect not in self._by_option:
            self._by_option[aspect] = defaultdict(list)
            for branch in self._restricted[aspect]:
                for option in branch.restrictions[aspect]:
                    self._by_option[aspect][option].append(branch)
        return [self._by_option[aspect][option] for option in options]


class SchemaVersion(Document):
    """The old or the new schema of a comparison, with its budget of work."""

    def __init__(self, root: Json) -> None:
        super().__init__(root)
        self._tags: dict[int, tuple[Json, Values | None]] = {}
        self._enums: dict[int, tuple[Json, dict[str, Values]]] = {}

    def spend(self, steps: float) -> None:
        if not self.count_steps(steps):
            raise TooComplexToCompare

    def dereference(self, schema: Json) -> Json:
        """Return the schema itself or, if it is only a reference, what it refers to."""
        is_bare = isinstance(schema, dict) and len(schema) == 1
        found = self.follow(schema, "$ref") if is_bare else None
        return schema if found is None else found

    @cached_property
    def definitions(self) -> list[str]:
        """Every part of the schema that an unresolvable reference might depend on."""
        return sorted(
            canonical(schema[keyword])
            for _, schema in subschemas(self.root)
            for keyword in ("$defs", "definitions", "$id", "$dynamicAnchor", "$recursiveAnchor")
            if keyword in schema
        )

    def is_union(self, schema: JsonObject) -> bool:
        """Return whether no value fits two parts of a `oneOf`, which then means `anyOf`."""
        around = {"type": "object"} if "discriminator" in schema else {}
        around |= {
            key: schema[key] for key in ("type", "required", "discriminator") if key in schema
        }
        part_of = {
            branch: number
            for number, part in enumerate(schema["oneOf"])
            for branch in self.branches([around | leaf for leaf in self.leaves(part)])
        }
        for alike in by_type(list(part_of)).values():
            index = BranchIndex(alike)
            for one in alike:
                for other in index.candidates(one.requirements):
                    self.spend(1)
                    if part_of[one] != part_of[other] and _may_overlap(one, other):
                        return False
        return True

    def branches(self, leaves: Leaves) -> list[Branch]:
        """Make a branch for each type of each leaf, joining those that differ only in values."""
        groups: dict[object, list[Branch]] = defaultdict(list)
        for branch in (branch for leaf in leaves for branch in self._split(leaf)):
            self.spend(0.5 + len(branch.properties) / 4 + len(branch.values or ()) / 100)
            groups[branch if branch.values is None else _key_without_values(branch)].append(branch)
        return [_join(group) for group in groups.values()]

    def _split(self, leaf: JsonObject) -> Iterator[Branch]:
        if SELF_REFERENCE.keys() <= leaf.keys():
            raise TooComplexToCompare
        stated = as_list(leaf.get("type")) or ([leaf["type"]] if "type" in leaf else None)
        listed = self._listed_values(leaf)
        for kind in KEYWORDS_BY_TYPE:
            is_integer = kind == "number" and stated is not None and "number" not in stated
            if stated is not None and ("integer" if is_integer else kind) not in stated:
                continue
            if listed is None:
                yield self._branch(leaf, kind, is_integer, _ALL_VALUES.get(kind))
            elif values := listed.get("integer" if is_integer else kind):
                are_whole = kind == "number" and len(values) == len(listed.get("integer", ()))
                yield self._branch(leaf, kind, are_whole, values)
        if unknown := [each for each in stated or () if each not in (*KEYWORDS_BY_TYPE, "integer")]:
            keywords = {word: value for word, value in leaf.items() if word != OVERRIDDEN_TEXTS}
            yield Branch("unknown", False, None, keywords | {"type": unknown}, {})

    def _listed_values(self, leaf: JsonObject) -> dict[str, Values] | None:
        """Return the values of the leaf's `enum` or `const` by type, or None if it has neither."""
        if not isinstance(enum := leaf.get("enum"), list):
            return _values_by_type([leaf["const"]]) if "const" in leaf else None
        if id(enum) not in self._enums:
            self._enums[id(enum)] = enum, _values_by_type(enum)
        listed = self._enums[id(enum)][1]
        if "const" not in leaf:
            return listed
        is_listed = canonical(leaf["const"]) in listed.get(type_name(leaf["const"]), ())
        return _values_by_type([leaf["const"]] * is_listed)

    def _branch(
        self, leaf: JsonObject, kind: str, is_integer: bool, values: Values | None
    ) -> Branch:
        keywords = {
            word: value
            for word, value in leaf.items()
            if word not in _NOT_CONSTRAINTS and _TYPE_OF_KEYWORD.get(word, kind) == kind
        }
        _unify_spelling(keywords)
        properties = as_object(keywords.get("properties"))
        tags = {name: tag for name, each in properties.items() if (tag := self._tag(each))}
        # OpenAPI's discriminator requires its property. Its mapping only repeats the tags.
        name = dig(keywords, "discriminator", "propertyName")
        if isinstance(name, str) and name in tags:
            del keywords["discriminator"]
            keywords["required"] = [*as_list(keywords.get("required")), name]
        return Branch(kind, is_integer, values, keywords, tags)

    def _tag(self, schema: Json, depth: int = 0) -> Values | None:
        """Return the only values that a property's schema can accept, or None if it lists none.

        This reads the schema as written. In a recursive schema, working out the normal form may be
        what led to this call.
        """
        if not isinstance(schema, dict) or depth > _TAG_DEPTH:
            return None
        if id(schema) not in self._tags:
            self._tags[id(schema)] = schema, None
            listed = choices(schema)
            limits = [] if listed is None else [{canonical(each): each for each in listed}]
            for _, parts in self._factors(schema):
                tags = [tag for part in parts if (tag := self._tag(part, depth + 1))]
                if len(tags) == len(parts):
                    limits.append(_union(tags))
            self._tags[id(schema)] = schema, min(limits, key=len, default=None)
        return self._tags[id(schema)][1]


def by_type(branches: list[Branch]) -> dict[str, list[Branch]]:
    grouped = defaultdict(list)
    for branch in branches:
        grouped[branch.type].append(branch)
    return dict(grouped)


def _unify_spelling(keywords: JsonObject) -> None:
    """Rewrite in place the several ways to write a tuple, or what follows the listed members."""
    following = keywords.pop("additionalItems", None)  # It has no effect outside an old tuple.
    if isinstance(keywords.get("items"), list):
        keywords["prefixItems"] = keywords.pop("items")
        if following is not None:
            keywords["items"] = following
    if keywords.keys().isdisjoint(_APPLICATORS):
        for keyword, plain in _UNEVALUATED_KEYWORDS.items():
            if keyword in keywords:
                keywords.setdefault(plain, keywords.pop(keyword))
    if keywords.get("items") is False:
        length, most = len(as_list(keywords.get("prefixItems"))), keywords.get("maxItems")
        keywords["maxItems"] = min(length, most) if isinstance(most, int | float) else length


def _may_overlap(one: Branch, other: Branch) -> bool:
    return not (one.excludes(other) or other.excludes(one))


def _values_by_type(values: list[Json]) -> dict[str, Values]:
    listed: dict[str, Values] = defaultdict(dict)
    for value in values:
        spelling, kind = canonical(value), type_name(value)
        listed[kind][spelling] = value
        if kind == "integer":
            listed["number"][spelling] = value
    return listed


def _key_without_values(branch: Branch) -> str:
    """Return a key that is equal for branches that differ only in their values."""
    merged = {
        word: id(branch.keywords[word]) for word in MERGED_KEYWORDS if word in branch.keywords
    }
    return branch.type + canonical(branch.keywords | merged)


def _union(listings: list[Values]) -> Values:
    if len(listings) == 1:
        return listings[0]
    return {spelling: value for each in listings for spelling, value in each.items()}


def _join(group: list[Branch]) -> Branch:
    if len(group) == 1:
        return group[0]
    values = _union([each.values or {} for each in group])
    return replace(group[0], is_integer=all(each.is_integer for each in group), values=values)
