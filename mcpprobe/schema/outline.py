"""Turns a schema into a list of parameters that people can read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from mcpprobe.schema import queries
from mcpprobe.schema.normal_form import OVERRIDDEN_TEXTS, Document, Leaves
from mcpprobe.schema.prompts import named_arguments
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, as_text, dig, dump

_MOST_ROWS = 2000
_DEEPEST = 12
_LONGEST_PATTERN = 60
_LIMITS = {
    "default": "default", "format": "format", "pattern": "pattern",
    "minimum": "at least", "exclusiveMinimum": "above",
    "maximum": "at most", "exclusiveMaximum": "below", "multipleOf": "multiple of",
    "minLength": "min length", "maxLength": "max length",
    "minItems": "min items", "maxItems": "max items",
    "minProperties": "min keys", "maxProperties": "max keys", "examples": "examples",
}  # fmt: skip
_FLAGS = {"uniqueItems": "unique items", "deprecated": "deprecated"}


@dataclass(frozen=True)
class Parameter:
    name: str
    depth: int
    required: bool
    type: str
    description: str
    facts: tuple[str, ...]
    """Choices, default and limits, each in a few words."""
    is_key: bool = True
    """This is False if mcpprobe made up the name: for a variant, a tuple item or a map's values."""


_TRUNCATION_ROW = Parameter(
    "(more)", 0, False, "", f"Only {_MOST_ROWS:,} rows are shown.", (), is_key=False
)


def outline(schema: Json) -> list[Parameter]:
    """Return each top-level property of any variant, as a form would list them."""
    root = queries.document(schema)
    return [
        _row(name, own, root, 0, required=required)
        for name, (own, required) in islice(queries.properties(schema, root).items(), _MOST_ROWS)
    ]


def full_outline(schema: Json) -> list[Parameter]:
    """Return each parameter or variant, followed by its contents. Recursion is shown once."""
    rows = list(islice(_nested_rows(schema, queries.document(schema), 0, ()), _MOST_ROWS + 1))
    return rows if len(rows) <= _MOST_ROWS else [*rows[:-1], _TRUNCATION_ROW]


def _nested_rows(
    schema: Json, root: Document, depth: int, ancestors: tuple[int, ...]
) -> Iterator[Parameter]:
    shapes = _leaves_with_members(schema, root)
    if len(shapes) == 1:
        yield from _member_rows(shapes[0], root, depth, ancestors)
        return
    common = {keyword: _texts_shared_by(shapes, keyword) for keyword in ("description", "title")}
    for number, shape in enumerate(shapes, 1):
        texts, titles = ([t for t in _texts(shape, key) if t not in common[key]] for key in common)
        label, said, facts = type_label(shape, root), "\n".join(texts), _titles(titles, "")
        yield Parameter(f"(variant {number})", depth, False, label, said, facts, is_key=False)
        yield from _member_rows(shape, root, depth + 1, ancestors)


def _member_rows(
    shape: JsonObject, root: Document, depth: int, ancestors: tuple[int, ...]
) -> Iterator[Parameter]:
    identity = id(shape.get("properties") or shape)
    if identity in ancestors or len(ancestors) > _DEEPEST:
        is_recursive = identity in ancestors
        said = "Recursive: the same members as above." if is_recursive else "Too deep to show."
        yield Parameter("(more)", depth, False, "", said, (), is_key=False)
        return
    keyed = [
        (name, own, must, True) for name, (own, must) in queries.properties(shape, root).items()
    ]
    unkeyed = [(name, own, False, False) for name, own in _unnamed_members(shape).items()]
    for name, own, required, is_key in keyed + unkeyed:
        yield _row(name, own, root, depth, required=required, is_key=is_key, titled=True)
        yield from _nested_rows(own, root, depth + 1, (*ancestors, identity))


def _row(
    name: str,
    schema: Json,
    root: Document,
    depth: int,
    *,
    required: bool,
    is_key: bool = True,
    titled: bool = False,
) -> Parameter:
    titles = _titles(_texts_of_whole(schema, root, "title"), name) if titled else ()
    facts = _facts(_with_items(schema, root)) + titles
    label, said = type_label(schema, root), description(schema, root)
    return Parameter(name, depth, required, label, said, facts, is_key)


def one_line_summary(schema: Json, root: Json) -> str:
    """Describe a value that the user is asked for, as in `The title. (string, max length 80)`."""
    row = _row("", schema, queries.document(root), 0, required=False)
    said = ": ".join(filter(None, (as_text(dig(schema, "title")), row.description)))
    return f"{said} ({', '.join((row.type, *row.facts))})".lstrip()


def description(schema: Json, root: Json) -> str:
    return "\n".join(_texts_of_whole(schema, queries.document(root), "description"))


def _texts_of_whole(schema: Json, root: Document, keyword: str) -> list[str]:
    """Return a schema's titles or descriptions, except those that only some variants have."""
    shapes = _leaves_with_members(schema, root)
    variants = set(map(id, shapes)) if len(shapes) > 1 else set()
    others = [leaf for leaf in _with_items(schema, root) if id(leaf) not in variants]
    said = [text for leaf in others for text in _texts(leaf, keyword)]
    return list(dict.fromkeys(said + _texts_shared_by(shapes, keyword)))


def _texts(leaf: JsonObject, keyword: str) -> list[str]:
    overridden = [each for each in as_list(leaf.get(OVERRIDDEN_TEXTS)) if isinstance(each, tuple)]
    inner = [text for word, text in overridden if word == keyword]
    return list(dict.fromkeys(filter(None, [as_text(leaf.get(keyword)), *inner])))


def _texts_shared_by(shapes: Leaves, keyword: str) -> list[str]:
    first, *others = [_texts(shape, keyword) for shape in shapes] or [[]]
    return [text for text in first if all(text in each for each in others)]


def _with_items(schema: Json, root: Document) -> Leaves:
    """Return the leaves of a schema and, through any number of arrays, those of its items."""
    found: dict[int, JsonObject] = {}
    for each in (pending := [schema]):
        for leaf in queries.alternatives(each, root):
            if (
                id(leaf) not in found
                and isinstance(leaf.get("items"), dict)
                and not queries.tuple_items(leaf)
            ):
                pending.append(leaf["items"])
            found[id(leaf)] = leaf
    return list(found.values())


def _leaves_with_members(schema: Json, root: Document) -> Leaves:
    """Return the leaves that have members. Two or more of them are shown as variants."""
    leaves = _with_items(schema, root)
    return [leaf for leaf in leaves if _unnamed_members(leaf) or queries.properties(leaf, root)]


def _unnamed_members(leaf: JsonObject) -> JsonObject:
    """Return the schemas of tuple items and map values, each under a made-up name."""
    members = {f"[{index}]": each for index, each in enumerate(queries.tuple_items(leaf))}
    rest = {"(other items)": leaf.get("additionalItems", leaf.get("items"))} if members else {}
    rest |= {f"(keys like {k})": v for k, v in as_object(leaf.get("patternProperties")).items()}
    rest["(any key)"] = leaf.get("additionalProperties")
    return members | {name: each for name, each in rest.items() if as_object(each)}


def _facts(leaves: Leaves) -> tuple[str, ...]:
    listed = list(
        dict.fromkeys(dump(each) for leaf in leaves for each in queries.choices(leaf) or ())
    )
    facts = [f"{'one of' if listed[1:] else 'exactly'} {', '.join(listed)}"] if listed else []
    for keyword in _LIMITS:
        facts += filter(None, (_limit(leaf, keyword) for leaf in leaves if keyword in leaf))
    facts += [label for key, label in _FLAGS.items() for leaf in leaves if leaf.get(key) is True]
    return tuple(dict.fromkeys(facts))


def _limit(leaf: JsonObject, keyword: str) -> str:
    """Describe a limit, or return nothing if it would tell the reader nothing."""
    if queries.is_safe_integer_bound(keyword, leaf[keyword]):
        return ""
    if keyword == "pattern" and len(pattern := as_text(leaf[keyword])) > _LONGEST_PATTERN:
        return f"pattern {dump(pattern[:_LONGEST_PATTERN])}, cut short"
    return f"{_LIMITS[keyword]} {dump(leaf[keyword])}"


def _titles(titles: list[str], name: str) -> tuple[str, ...]:
    """Return the titles that say more than the name, from which pydantic makes its titles."""

    def folded(text: str) -> str:
        return re.sub("[ _-]", "", text).casefold()

    return tuple(f"title {dump(each)}" for each in titles if folded(each) != folded(name))


def type_label(schema: Json, root: Json, room: int = 64) -> str:
    """Name a schema's type. Inner types share `room`, so a recursive one has a short label."""
    leaves = queries.alternatives(schema, root := queries.document(root))
    labels = (
        _compound_label(name, leaf, root, room // len(leaves) // 2) if room else name
        for leaf in leaves
        for name in queries.types(leaf) or ["array" if queries.tuple_items(leaf) else "any"]
    )
    return " | ".join(dict.fromkeys(labels))


def _compound_label(name: str, leaf: JsonObject, root: Document, room: int) -> str:
    if name == "array" and (listed := queries.tuple_items(leaf)):
        return f"[{', '.join(type_label(each, root, room // len(listed)) for each in listed)}]"
    if name == "array" and isinstance(leaf.get("items"), dict):
        item = type_label(leaf["items"], root, room)
        return f"({item})[]" if "|" in item else f"{item}[]"
    if (
        name == "object"
        and not leaf.get("properties")
        and (values := _unnamed_members(leaf).values())
    ):
        return f"{{string: {type_label({'anyOf': list(values)}, root, room)}}}"
    return name


def prompt_outline(prompt: Json) -> list[Parameter]:
    return [
        _row(
            each["name"], own, Document(own), 0, required=each.get("required") is True, titled=True
        )
        for each in named_arguments(prompt)
        for own in [{"type": "string", **{key: each.get(key) for key in ("title", "description")}}]
    ]
