"""The fields that a host reads in an entry, and what it does about a bad one."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import NamedTuple

from mcpprobe.text.jsontext import Json, JsonObject, dump


class FieldType(NamedTuple):
    described: str
    fits: Callable[[Json], bool]


def _all_text(values: Json) -> bool:
    return all(isinstance(each, str) for each in values)


ANYTHING = FieldType("anything", lambda _: True)
TEXT = FieldType("a string", lambda v: isinstance(v, str))
FLAG = FieldType("true or false", lambda v: isinstance(v, bool))
NUMBER = FieldType("a number", lambda v: type(v) in (int, float))
AMOUNT = FieldType("a number that is not negative", lambda v: NUMBER.fits(v) and v >= 0)
COUNT = FieldType("a whole number above 0", lambda v: NUMBER.fits(v) and v > 0 and v % 1 == 0)
ARRAY = FieldType("an array", lambda v: isinstance(v, list))
OBJECT = FieldType("an object", lambda v: isinstance(v, dict))
STRING_ARRAY = FieldType("an array of strings", lambda v: isinstance(v, list) and _all_text(v))
STRING_MAP = FieldType(
    "an object of strings", lambda v: isinstance(v, dict) and _all_text(v.values())
)
STRING_MAP_OR_NULL = FieldType(STRING_MAP.described, lambda v: v is None or STRING_MAP.fits(v))

# Each group holds the names that different hosts give to one field.
_SYNONYMS = (
    ("env", "environment"),
    ("url", "serverUrl", "httpUrl", "uri"),
    ("headers", "http_headers"),
    ("type", "transport"),
    ("command", "cmd"),
    ("args", "arguments"),
    ("enabled", "disabled"),
    ("timeout", "startup_timeout_sec"),
)
_CHANGE_THE_LAUNCH = ("args", "cwd", "env", "envFile", "disabled", "enabled")


@dataclass(frozen=True)
class Dialect:
    """The fields that one host accepts in the entry of a local and of a remote server."""

    local: Mapping[str, FieldType]
    remote: Mapping[str, FieldType]
    common: Mapping[str, FieldType] = field(default_factory=dict)
    local_types: tuple[str | None, ...] = ()
    """The values of `type`, with None for none. If there are none, `type` decides nothing."""
    remote_types: tuple[str | None, ...] = ()
    prefers_url: bool = False
    """Whether the url wins if an entry also has a command, and `type` does not decide."""
    refuses_mixing: bool = False
    """A local entry may have no field of a remote one, nor the other way round."""
    forbidden_fields: tuple[str, ...] = ()
    bad_entry_blocks_all: bool = False
    """Whether one bad entry makes the host load no server. Otherwise only that entry is lost."""
    isolating_flag: str | None = None
    """If a bad entry has this field as a boolean, the host still loads the other entries."""

    def _is_remote(self, fields: JsonObject) -> bool:
        kind = fields.get("type")
        if (kind in self.local_types) != (kind in self.remote_types):
            return kind in self.remote_types
        has_url = any(name in fields for name in ("url", "httpUrl") if name in self.remote)
        return has_url and (self.prefers_url or "command" not in fields)

    def _known_fields(self, fields: JsonObject) -> dict[str, FieldType]:
        return {**self.common, **(self.remote if self._is_remote(fields) else self.local)}

    def fields_read(self, fields: JsonObject) -> JsonObject:
        """Return the entry without the fields that this host ignores."""
        known = self._known_fields(fields)
        return {name: value for name, value in fields.items() if name in known}

    def refusal_of(self, fields: JsonObject) -> str | None:
        """Say why the host refuses the entry, or return None if it accepts it."""
        kind, is_remote = fields.get("type"), self._is_remote(fields)
        if (types := self.local_types + self.remote_types) and kind not in types:
            choices = ", ".join(dict.fromkeys(dump(each) for each in types if each))
            return f'"type" is {"missing" if kind is None else dump(kind)}; it takes {choices}'
        needed = ("url", "httpUrl") if is_remote else ("command",)
        if not self.fields_read(fields).keys() & needed:
            if "url" in fields and kind is None:
                return f'it has a "url" but no "type", such as "{self.remote_types[0]}"'
            return f'"{needed[0]}" is missing'
        known = self._known_fields(fields)
        for name, value in fields.items():
            is_foreign = name not in known and name in {**self.local, **self.remote}
            if name in self.forbidden_fields or (is_foreign and self.refuses_mixing):
                return f'"{name}" is not allowed beside "{needed[0]}"'
            if name in known and not known[name].fits(value):
                return f'"{name}" must be {known[name].described}'
        return None

    def ignored_keys(self, fields: JsonObject) -> Iterator[tuple[str, str | None]]:
        """Yield each ignored key that was likely meant to act, with the key that would."""
        known = self._known_fields(fields)
        absent = {name.lower(): name for name in known if name not in fields}
        for name in (name for name in fields if name not in known):
            if (name, fields[name]) in (("disabled", False), ("enabled", True)):
                continue
            synonyms = [each for group in _SYNONYMS if name in group for each in group]
            near = get_close_matches(name.strip().lower(), absent, 1, 0.75)
            meant = next((absent[n.lower()] for n in synonyms + near if n.lower() in absent), None)
            if meant or name in _CHANGE_THE_LAUNCH:
                yield name, meant
