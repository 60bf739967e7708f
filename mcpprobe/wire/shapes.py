"""A few building blocks for stating the protocol's types, revision by revision."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from mcpprobe.model.spec import REVISIONS
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonPath, dump, format_path, type_name


@dataclass(frozen=True)
class Mismatch:
    path: JsonPath
    expected: str
    found: str
    kind: Literal["wrong", "missing", "optional-null", "unknown-variant"] = "wrong"
    choices: tuple[str, ...] = ()
    """The words that are allowed here, if the value must be one of a few."""

    def __str__(self) -> str:
        return (
            f"{format_path(self.path) or 'the value'}: expected {self.expected}, got {self.found}"
        )


class Shape(Protocol):
    @property
    def expected(self) -> str: ...

    def mismatches(self, value: Json, revision: str, path: JsonPath) -> Iterator[Mismatch]: ...


class Scalar:
    """A value of one of these JSON types. If no type is given, any value fits."""

    def __init__(self, *types: str, least: int | None = None, most: int | None = None) -> None:
        self._types = {*types, "integer"} if "number" in types else set(types)
        self._least, self._most = least, most
        self.expected = " or ".join(types) or "a value"
        if least is not None:
            self.expected += f" from {least}" + ("" if most is None else f" to {most}")

    def mismatches(self, value: Json, revision: str, path: JsonPath) -> Iterator[Mismatch]:
        if (
            (self._types and type_name(value) not in self._types)
            or (self._least is not None and value < self._least)
            or (self._most is not None and value > self._most)
        ):
            yield Mismatch(path, self.expected, words.brief(value))


class Choice:
    def __init__(self, *choices: str) -> None:
        self._choices = choices
        self.expected = " or ".join(map(dump, choices))

    def mismatches(self, value: Json, revision: str, path: JsonPath) -> Iterator[Mismatch]:
        if value not in self._choices:
            yield Mismatch(path, self.expected, words.brief(value), choices=self._choices)


@dataclass
class Collection:
    """An array, or an object with keys of the server's choosing, whose members share a shape."""

    expected: Literal["array", "object"]
    member: Shape

    def mismatches(self, value: Json, revision: str, path: JsonPath) -> Iterator[Mismatch]:
        if type_name(value) != self.expected:
            yield Mismatch(path, self.expected, words.brief(value))
            return
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from self.member.mismatches(member, revision, (*path, key))


@dataclass
class Member:
    name: str
    shape: Shape
    required: bool = field(default=False, kw_only=True)
    since: str = field(default=REVISIONS[0], kw_only=True)
    until: str = field(default=REVISIONS[-1], kw_only=True)

    def exists_in(self, revision: str) -> bool:
        return self.since <= revision <= self.until


class Object:
    """An object with known members. Others are allowed, as everywhere in the protocol."""

    expected = "object"

    def __init__(self, *members: Member) -> None:
        self.members = members

    def mismatches(self, value: Json, revision: str, path: JsonPath) -> Iterator[Mismatch]:
        if not isinstance(value, dict):
            yield Mismatch(path, self.expected, words.brief(value))
            return
        for member in self.members:
            present = member.name in value
            if not (present or member.required) or not member.exists_in(revision):
                continue
            place = (*path, member.name)
            if not present:
                yield Mismatch(place, member.shape.expected, "nothing", "missing")
                continue
            for mismatch in member.shape.mismatches(value[member.name], revision, place):
                if value[member.name] is None and not member.required:
                    yield Mismatch(place, mismatch.expected, "null", "optional-null")
                else:
                    yield mismatch


class Variants:
    """Objects told apart by their `type`. Each member's name is one value of it."""

    expected = "object"

    def __init__(self, *variants: Member) -> None:
        self._variants = variants

    def mismatches(self, value: Json, revision: str, path: JsonPath) -> Iterator[Mismatch]:
        known: Mapping[str, Shape] = {
            variant.name: variant.shape for variant in self._variants if variant.exists_in(revision)
        }
        if not isinstance(value, dict):
            yield Mismatch(path, self.expected, words.brief(value))
        elif not isinstance(tag := value.get("type"), str):
            found = words.brief(tag) if "type" in value else "nothing"
            yield Mismatch((*path, "type"), Choice(*known).expected, found)
        elif tag in known:
            yield from known[tag].mismatches(value, revision, path)
        else:
            yield Mismatch((*path, "type"), Choice(*known).expected, dump(tag), "unknown-variant")


class AnyOf:
    """A value of any of these shapes. The mismatches reported are those of the closest one."""

    def __init__(self, *shapes: Shape) -> None:
        self._shapes = shapes
        self.expected = shapes[0].expected

    def mismatches(self, value: Json, revision: str, path: JsonPath) -> Iterator[Mismatch]:
        tried = (list(shape.mismatches(value, revision, path)) for shape in self._shapes)
        yield from min(tried, key=lambda found: sum(1 + (m.kind == "missing") for m in found))
