"""Reads arguments from the command line, types them by a schema, and checks them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from mcpprobe import files
from mcpprobe.model.problem import UsageError
from mcpprobe.schema import queries
from mcpprobe.schema.dotted_keys import ObjectMembers, may_be_object
from mcpprobe.schema.normal_form import Document
from mcpprobe.schema.unknown_keys import UnknownKey, first_unknown_key
from mcpprobe.schema.validate import TooCostly, violations
from mcpprobe.schema.variants import describe_variant, intended_variants
from mcpprobe.text import jsontext, words
from mcpprobe.text.jsontext import Json, JsonObject, as_object

DEEPEST_KEY = 100
_NUMBER = re.compile(r"([+-]?)(?=\.?[0-9])([0-9]*)(?:\.([0-9]*))?([eE][+-]?[0-9]+)?")
_DIGITS_OF_A_FLOAT = 15
_MOST_NAMED = 30
_FORMS = "Write key=value, key:=JSON or key@=FILE, or give the whole object with --args."


@dataclass(frozen=True)
class Untyped:
    """Text whose type the schema decides."""

    text: str


_ByKey = dict[str, list[Untyped | Json]]


@dataclass
class Arguments:
    """What the user gave, with every file read and all JSON parsed."""

    whole: JsonObject = field(default_factory=dict)
    by_key: _ByKey = field(default_factory=dict)

    @classmethod
    def read(cls, pairs: Sequence[str], whole: JsonObject | None = None) -> "Arguments":
        arguments = cls(whole or {})
        for pair in pairs:
            arguments._add(pair)
        return arguments

    def _add(self, pair: str) -> None:
        key, equals, text = pair.partition("=")
        if not equals or not key.rstrip(":@") or key.startswith("{"):
            raise UsageError(f"{words.clip(pair)} is not an argument.", _FORMS)
        if key.count(".") > DEEPEST_KEY:
            raise UsageError(f"{words.clip(key)} has more than {DEEPEST_KEY} dots.", _FORMS)
        value: Untyped | Json = Untyped(text)
        if key.endswith(":"):
            key, value = key[:-1], files.parse_typed(text, f"The value of {key[:-1]}")
        elif key.endswith("@"):
            key, value = key[:-1], Untyped(files.read_text(text))
        self.by_key.setdefault(key, []).append(value)

    def as_given(self) -> list[JsonObject]:
        """Return the values by their keys, before any schema types them."""
        pairs = [
            {key: value.text if isinstance(value, Untyped) else value}
            for key, values in self.by_key.items()
            for value in values
        ]
        return [self.whole, *pairs]

    def typed(self, schema: Json) -> JsonObject:
        """Return the arguments with the schema's types. Text that fits no type stays text."""
        return _type_object(self.by_key, self.whole, schema, queries.document(schema), ())


def check_arguments(arguments: JsonObject, schema: Json, owner: str, hint: str) -> None:
    """Raise a usage error unless the arguments fit the schema of `owner`. May raise TooCostly."""
    try:
        unlisted = first_unknown_key(arguments, schema)
    except TooCostly:
        _check_values(arguments, schema, owner, hint)
        raise
    if unlisted:
        path, key = unlisted.path, unlisted.key
        name = jsontext.format_path((*path, key)) if path else key
        raise UsageError(f"{owner} has no argument {name}. {_advice(unlisted)}", hint)
    _check_values(arguments, schema, owner, hint)


def _advice(unlisted: UnknownKey) -> str:
    takes = words.some(unlisted.listed, _MOST_NAMED)
    parent = jsontext.format_path(unlisted.path) or "It"
    first = unlisted.key.partition(".")[0]
    if first in unlisted.listed:
        return f"{first} is not an object. Give an array of objects as JSON, with :=."
    guesses = (words.did_you_mean(each, unlisted.listed) for each in (unlisted.key, first))
    return next(filter(None, guesses), f"{parent} takes {takes}.")


def _check_values(arguments: JsonObject, schema: Json, owner: str, hint: str) -> None:
    root = queries.document(schema)
    listed = queries.properties(schema, root)
    if missing := [key for key, (_, needed) in listed.items() if needed and key not in arguments]:
        raise UsageError(f"{owner} needs {', '.join(missing)}.", hint)
    # A schema that the validator cannot use still says what type each argument has.
    mistyped = [
        _wrong_type(key, value, listed[key][0], root)
        for key, value in arguments.items()
        if key in listed and not _has_allowed_type(value, listed[key][0], root, exactly=False)
    ]
    if faults := violations(arguments, schema, otherwise=mistyped):
        raise UsageError(f"The arguments do not fit {owner}:\n{words.quote(faults)}", hint)


def _wrong_type(key: str, value: Json, schema: Json, root: Document) -> str:
    from mcpprobe.schema.outline import type_label  # A valid call has no use for this module.

    return f"{key}: {words.brief(value)} is not of type {type_label(schema, root)}"


def _type_object(
    given: _ByKey, base: JsonObject, schema: Json, root: Document, path: tuple[str, ...]
) -> JsonObject:
    """Return a copy of `base` in which the given keys are set to their typed values."""
    members = ObjectMembers(_narrow_union(schema, given, base, root), root, is_top=not path)
    typed = dict(base)
    nested: dict[str, _ByKey] = {}
    for key, values in given.items():
        name, rest = (key, None) if key in base else members.split(key)
        if rest is None:
            typed[name] = _type_values(values, members.schema_of(name), root)
            continue
        if name in given or not isinstance(base.get(name), dict | None):
            outer, inner = ".".join((*path, name)), ".".join((*path, key))
            how = "whole" if name in given else f"as {words.brief(base[name])}"
            message = f"{outer} is given {how}, so {inner} cannot be given too."
            raise UsageError(message, "Give each member by its key, or add keys to --args.")
        typed.setdefault(name, None)  # The key keeps its place in the order.
        nested.setdefault(name, {})[rest] = values
    for name, own in nested.items():
        under = as_object(base.get(name))
        typed[name] = _type_object(own, under, members.schema_of(name), root, (*path, name))
    return typed


def _narrow_union(schema: Json, given: _ByKey, base: JsonObject, root: Document) -> Json:
    """Keep only the intended variants of a union, since they decide how the text is typed."""
    leaves = [each for each in queries.alternatives(schema, root) if may_be_object(each, root)]
    if len(leaves) < 2:
        return schema
    values: _ByKey = {key: [value] for key, value in base.items()} | given
    members = [ObjectMembers(leaf, root, is_top=False) for leaf in leaves]
    variants = [describe_variant(leaf, root) for leaf in leaves]
    known = [_known_members(each, values, root) for each in members]
    indices, _ = intended_variants(variants, known, lambda i: _distance(members[i], known[i], root))
    return {"anyOf": [leaves[index] for index in indices]}


def _known_members(members: ObjectMembers, given: _ByKey, root: Json) -> JsonObject:
    """Type the keys that a variant knows. A key that leads into a nested object gets None."""
    known = {}
    for key, values in given.items():
        name, rest = members.split(key)
        if (own := members.schema_of(name)) is not None:
            known[key] = _type_values(values, own, root) if rest is None else None
    return known


def _distance(members: ObjectMembers, known: JsonObject, root: Json) -> tuple[int, int, bool]:
    """Measure how far the given keys are from a variant.

    Values outside their enum weigh most, then unknown keys, then a missing required key.
    """
    wrong = 0
    missing = {name for name, (_, required) in members.listed.items() if required}
    for key, value in known.items():
        name, rest = members.split(key)
        missing.discard(name)
        own = members.schema_of(name)
        if rest is None and all(queries.choices(leaf) for leaf in queries.alternatives(own, root)):
            wrong += not _has_allowed_type(value, own, root)
    return wrong, -len(known), bool(missing)


def _type_values(values: list[Untyped | Json], schema: Json, root: Json) -> Json:
    arrays = [leaf for leaf in queries.alternatives(schema, root) if "array" in queries.types(leaf)]
    if len(values) == 1:
        only = values[0]
        value = _type_value(only, schema, root)
        # Broken JSON is left to fail validation, rather than become an item.
        is_item = (
            isinstance(only, Untyped)
            and not only.text.lstrip().startswith("[")
            and not _has_allowed_type(value, schema, root)
        )
        if not (arrays and is_item):
            return value
    return [
        _type_value(value, {"anyOf": [queries.item_schema(leaf, index) for leaf in arrays]}, root)
        for index, value in enumerate(values)
    ]


def _type_value(value: Untyped | Json, schema: Json, root: Json) -> Json:
    if not isinstance(value, Untyped):
        return value
    if _has_allowed_type(value.text, schema, root):
        return value.text
    try:
        read = _read_literal(value.text.strip())
    except ValueError:
        return value.text
    is_typed = not isinstance(read, str) and _has_allowed_type(read, schema, root, exactly=False)
    return read if is_typed else value.text


def _has_allowed_type(value: Json, schema: Json, root: Json, *, exactly: bool = True) -> bool:
    kind = jsontext.type_name(value)
    fitting = {kind, "number"} if kind == "integer" else {kind}
    for leaf in queries.alternatives(schema, root):
        allowed, listed = queries.types(leaf), queries.choices(leaf)
        if exactly and listed is not None and value not in listed:
            continue
        if not allowed or fitting.intersection(allowed):
            return True
    return False


def _read_literal(text: str) -> Json:
    """Parse JSON, or what people type for it, such as `True`, `+1`, `007` and `.5`."""
    if number := _NUMBER.fullmatch(text):
        sign, whole, fraction, exponent = number.groups("")
        whole = whole.lstrip("0") or "0"
        if len(whole) > _DIGITS_OF_A_FLOAT and not fraction.strip("0") and not exponent:
            fraction = ""  # With a fraction, the server would read this integer as a float.
        text = sign.strip("+") + whole + (fraction and f".{fraction}") + exponent
    return jsontext.parse(text.lower() if text.lower() in ("true", "false") else text)
