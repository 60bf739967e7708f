"""The fields that a host reads in an entry, and what it does about a bad one."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import NamedTuple

from mcpprobe.text.jsontext import Json, JsonObject, dump


class FieldType(NamedTuple):
    described: str
    fits: Callable[[Json], bool]


class EntryRefusal(NamedTuple):
    fault: str
    change: str


def visible(key: str) -> str:
    """Return the key without spaces at its ends, and without characters that do not show."""
    return "".join(filter(str.isprintable, key)).strip()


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

_URL_NAMES = ("url", "serverUrl", "httpUrl", "uri")
# Each group holds the names that different hosts give to one field.
_SYNONYMS = (
    ("env", "environment"),
    _URL_NAMES,
    ("headers", "http_headers"),
    ("type", "transport"),
    ("command", "cmd"),
    ("args", "arguments"),
    ("enabled", "disabled"),
    ("timeout", "startup_timeout_sec"),
)
_CHANGE_THE_LAUNCH = ("args", "cwd", "env", "envFile", "disabled", "enabled")


def _retyping(name: str, value: Json, wanted: FieldType) -> str:
    """Say how to make a value fit its type."""
    if isinstance(value, dict) and wanted.fits({}):
        key = next((key for key, each in value.items() if not wanted.fits({key: each})), None)
        return f'Write the value of {dump(key)} in "{name}" as a string, in quotes.'
    if isinstance(value, list) and wanted.fits([]):
        return f'Write each item of "{name}" as a string, in quotes.'
    if isinstance(value, str) and wanted.fits([value]):
        return f'Write "{name}" in square brackets, with one string for each item.'
    if isinstance(value, list) and name == "command":
        return 'Keep only the program in "command", and put the rest in "args".'
    is_quoted_number = isinstance(value, str) and value.isdecimal() and wanted.fits(1)
    if is_quoted_number or (value in ("true", "false") and wanted.fits(True)):
        return f'Take the quotes off the value of "{name}".'
    return f'Write "{name}" as {wanted.described}.'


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

    @property
    def all_fields(self) -> dict[str, FieldType]:
        return {**self.common, **self.local, **self.remote}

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
        refusal = self.explain_refusal(fields)
        return refusal.fault if refusal else None

    def explain_refusal(self, fields: JsonObject) -> EntryRefusal | None:
        kind, is_remote = fields.get("type"), self._is_remote(fields)
        if (types := self.local_types + self.remote_types) and kind not in types:
            choices = ", ".join(dict.fromkeys(dump(each) for each in types if each))
            fault = f'"type" is {"missing" if kind is None else dump(kind)}; it takes {choices}'
            fitting = self.local_types if "command" in fields else self.remote_types
            named = [each for each in fitting if each]
            meant = get_close_matches(str(kind).lower(), named, 1) or named
            return EntryRefusal(
                fault, f'Set "type" to "{meant[0]}".' if meant else 'Take "type" out.'
            )
        needed = ("url", "httpUrl") if is_remote else ("command",)
        if not self.fields_read(fields).keys() & needed:
            return self._missing(needed[0], fields)
        known = self._known_fields(fields)
        for name, value in fields.items():
            is_foreign = name not in known and name in {**self.local, **self.remote}
            if name in self.forbidden_fields or (is_foreign and self.refuses_mixing):
                near = get_close_matches(name, known, 1, 0.7)
                change = f'Take "{name}" out' + (f', and use "{near[0]}".' if near else ".")
                return EntryRefusal(f'"{name}" is not allowed beside "{needed[0]}"', change)
            if name in known and not known[name].fits(value):
                fault = f'"{name}" must be {known[name].described}'
                return EntryRefusal(fault, _retyping(name, value, known[name]))
        return None

    def _missing(self, needed: str, fields: JsonObject) -> EntryRefusal:
        fault = f'"{needed}" is missing'
        if needed == "command" and "url" in fields and self.remote_types:
            kind = next(filter(None, self.remote_types))
            if fields.get("type") is None:
                fault = f'it has a "url" but no "type", such as "{kind}"'
            return EntryRefusal(fault, f'Set "type" to "{kind}".')
        if needed == "url" and "command" in fields and self.local_types:
            return EntryRefusal(fault, f'For a command, set "type" to "{self.local_types[-1]}".')
        if other := next((name for name in _URL_NAMES if name in fields), None):
            return EntryRefusal(fault, f'Rename "{other}" to "url".')
        return EntryRefusal(
            fault, 'Add "command" with the program to start, or "url" with its address.'
        )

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
