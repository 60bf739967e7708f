"""Finds the keys of a config file that are misspelt, or that stand in the wrong table."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from mcpprobe.config.discovery import ConfigFile
from mcpprobe.config.entries import Entry, looks_like_entry
from mcpprobe.hosts.dialect import ANYTHING, Dialect, visible
from mcpprobe.hosts.host import Host
from mcpprobe.hosts.known_hosts import ALL_KEYS
from mcpprobe.text.jsontext import Json, JsonObject, as_object

_USUAL_KEYS = (
    "command", "args", "env", "environment", "envFile", "cwd", "type", "transport",
    "url", "serverUrl", "httpUrl", "headers", "http_headers", "disabled", "enabled",
)  # fmt: skip
_ANY_DIALECT = Dialect({}, {}, dict.fromkeys(_USUAL_KEYS, ANYTHING))
_LAUNCH_KEYS = ("command", "args", "env", "url", "headers")
_VARIABLE_TABLES, _HEADER_TABLES = ("env", "environment"), ("headers", "http_headers")
_VARIABLE = re.compile(r"[A-Z][A-Z0-9]*(_[A-Z0-9]+)+|PATH|PYTHONPATH|TOKEN|PASSWORD")
_HEADER = re.compile(r"authorization|x-[\w-]+", re.IGNORECASE)


class KeyFault(NamedTuple):
    key: str
    fault: str
    """A clause that says what is wrong."""
    change: str
    fixed: JsonObject
    """The entry once the change is made."""


def spelling_fault(key: str, meant: str) -> str | None:
    """Say how a key differs from the one meant, if only in ways that are easy to miss."""
    if key == meant or visible(key).lower() != meant.lower():
        return None
    if visible(key) == key:
        return f"{_shown(key)} is in the wrong case"
    is_space = key.replace(" ", "") == visible(key)
    return f"{_shown(key)} has {'a stray space' if is_space else 'an invisible character'} in it"


def key_faults(entry: Entry) -> Iterator[KeyFault]:
    known = _dialect(entry.location.host).all_fields
    if not looks_like_entry(entry.fields) and entry.name in known:
        fault = f'{_shown(entry.name)} is a key of an entry, but stands right under "{entry.key}"'
        change = "Move it into the entry of its server, which stands under the server's name."
        yield KeyFault(entry.name, fault, change, {"command": "any"})
    elif wrapper := _wrapper(entry):
        yield wrapper
    else:
        yield from _in_entry(entry)
        yield from _in_tables(entry)


def keys_outside_entries(config: ConfigFile) -> list[str]:
    """Return the keys at the top of the file that only make sense in an entry."""
    host = config.location.host
    known = _dialect(host).all_fields
    # A file of general settings may have tables of its own under these names.
    is_for_servers = host.file_is_for_servers or "mcp" in config.location.file.name
    return [
        key
        for key, value in config.top_level.items()
        if key in known and (key in _LAUNCH_KEYS or "_" in key)
        if not isinstance(value, dict) or (is_for_servers and not looks_like_entry(value))
    ]


def _dialect(host: Host) -> Dialect:
    return host.dialect or _ANY_DIALECT


def _shown(key: str) -> str:
    return json.dumps(key)  # its escapes show invisible characters


def _without(fields: JsonObject, key: str) -> JsonObject:
    return {name: value for name, value in fields.items() if name != key}


def _wrapper(entry: Entry) -> KeyFault | None:
    """Find a server that stands too deep, because a whole block was pasted in for an entry."""
    if looks_like_entry(entry.fields):
        return None
    known = _dialect(entry.location.host).all_fields
    tables: list[tuple[list[str], JsonObject]] = [([], entry.fields)]
    tables += [([key], as_object(entry.fields.get(key))) for key in ALL_KEYS]
    for between, table in tables:
        for name, inner in table.items():
            if name not in known and looks_like_entry(inner):
                wrapper = ".".join([entry.name, *between])
                place = ".".join(filter(None, [entry.location.host.keys[0], name]))
                place = f"[{place}]" if entry.location.file.suffix == ".toml" else place
                fault = f"the server {_shown(name)} is nested inside {_shown(wrapper)}"
                return KeyFault(name, fault, f"Remove that wrapper, so that it is {place}.", inner)
    return None


def _in_entry(entry: Entry) -> Iterator[KeyFault]:
    fields, dialect = entry.fields, _dialect(entry.location.host)
    known = dialect.all_fields
    near = dict(dialect.ignored_keys(fields))
    for key, value in fields.items():
        if key in known:
            continue
        rest = _without(fields, key)
        meant = next((name for name in known if spelling_fault(key, name)), None)
        fault = meant and spelling_fault(key, meant)
        # With a dialect, a near miss that stops nothing is reported as an ignored key.
        may_guess = not (entry.location.host.dialect and looks_like_entry(fields))
        if not meant and may_guess and near.get(key) in _LAUNCH_KEYS:
            meant, fault = near[key], f"{_shown(key)} is not a key of an entry"
        if meant and fault:
            change = f'Its own key for that is "{meant}".'
            yield KeyFault(key, fault, change, {meant: value, **rest})
        elif table := _table_for(key, value, entry):
            fault = f'{_shown(key)} stands in the entry itself, but belongs in "{table}"'
            yield KeyFault(key, fault, f'Move it into "{table}".', rest)


def _table_for(key: str, value: Json, entry: Entry) -> str | None:
    is_remote = bool(entry.definition.url)
    shape, tables = (_HEADER, _HEADER_TABLES) if is_remote else (_VARIABLE, _VARIABLE_TABLES)
    if isinstance(value, dict | list) or not shape.fullmatch(key):
        return None
    return next((t for t in tables if t in _dialect(entry.location.host).all_fields), None)


def _in_tables(entry: Entry) -> Iterator[KeyFault]:
    fields, known = entry.fields, _dialect(entry.location.host).all_fields
    for name in (*_VARIABLE_TABLES, *_HEADER_TABLES):
        table = as_object(fields.get(name))
        for key, value in table.items():
            rest = _without(table, key)
            # A server may well read a variable called `url` or `type`.
            is_no_variable = not isinstance(value, str) or "_" in key or key == "cwd"
            if key in known and (is_no_variable or not looks_like_entry(fields)):
                fault = f'{_shown(key)} stands in "{name}", but is a key of the entry itself'
                change = f'Move it out of "{name}", into the entry.'
                if entry.location.file.suffix == ".toml":
                    change = f"Move it up, to directly below [{entry.key}.{entry.name}]."
                yield KeyFault(key, fault, change, {**fields, name: rest, key: value})
            elif misspelt := spelling_fault(key, meant := visible(key)):
                fixed = {**fields, name: {**rest, meant: value}}
                yield KeyFault(key, f'in "{name}", {misspelt}', f'Write it as "{meant}".', fixed)
