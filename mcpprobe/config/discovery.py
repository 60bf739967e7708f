"""Reading config files, and finding a server in them by name."""

import codecs
import json
import os
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from mcpprobe import files
from mcpprobe.config import entries, precedence
from mcpprobe.config.consent import consent_to
from mcpprobe.config.entries import Entry
from mcpprobe.config.locations import Location, find_files, locate, project_folders
from mcpprobe.diagnose.hints import explain
from mcpprobe.hosts.dialect import visible
from mcpprobe.hosts.host import Host
from mcpprobe.hosts.known_hosts import ALL_KEYS, ANY_HOST, HOSTS
from mcpprobe.model.problem import Cause, Failure, Problem, Reason, UsageError
from mcpprobe.text import jsonc, words
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, as_text, dig

PHASE = "config"
_SERVERS_KEY = re.compile(r"(mcp|context)?[ _-]?servers?", re.IGNORECASE)

_Parse = Callable[[Path], JsonObject]


class _ObjectWithRepeatedKeys(dict[str, Json]):
    """An object in which some names stand more than once."""

    names: frozenset[str]


def _make_object(pairs: list[tuple[str, Json]]) -> JsonObject:
    if len(made := dict(pairs)) == len(pairs):
        return made
    repeats = _ObjectWithRepeatedKeys(made)
    repeats.names = frozenset(
        name for name, n in Counter(name for name, _ in pairs).items() if n > 1
    )
    return repeats


@dataclass
class ConfigFile:
    location: Location
    entries: list[Entry] = field(default_factory=list)
    problem: Problem | None = None
    """Why the file could not be read, if it could not."""
    repeated_keys: frozenset[str] = frozenset()
    top_level: JsonObject = field(default_factory=dict)

    def refused_syntax(self) -> Iterator[tuple[Reason, str]]:
        """Yield the syntax in this file that mcpprobe accepts but its host refuses."""
        refuses, data = self.location.host.refuses, self.location.file.read_bytes()
        if "a byte-order mark" in refuses and data.startswith(codecs.BOM_UTF8):
            yield Reason.FILE_ENCODING, "a byte-order mark"
        for syntax in ("comments", "trailing commas"):
            try:
                if syntax in refuses:
                    allowed = {
                        "comments": syntax != "comments",
                        "trailing_commas": syntax == "comments",
                    }
                    jsonc.parse(data.decode("utf-8-sig"), **allowed, make_object=dict)
            except json.JSONDecodeError as error:
                yield Reason.LOOSE_SYNTAX, f"{syntax} (line {error.lineno}, column {error.colno})"


def read_configs(config: str | None, host_name: str | None = None) -> list[ConfigFile]:
    """Read the file that `--config` gives, or else every config file that can be found."""
    parse = cache(_parse)  # several locations may need one large file
    if config is None:
        found = (_read(location, parse) for location in find_files(host_name))
        configs = [
            each
            for each in found
            if each.entries or not (each.location.is_stray or each.location.moved_to)
        ]
        return _with_host_rules(configs, parse, is_given=False)
    if not os.path.isfile(config):
        raise UsageError(f"--config {config}: there is no such file.")
    location = locate(Path(config)) or Location(ANY_HOST, Path(os.path.abspath(config)))
    host = next((each for each in HOSTS if each.name == host_name), location.host)
    host = location.host if host.name == location.host.name else host
    return _with_host_rules([_read(replace(location, host=host), parse)], parse, is_given=True)


def _with_host_rules(
    configs: list[ConfigFile], parse: _Parse, *, is_given: bool
) -> list[ConfigFile]:
    """Apply each host's approvals and precedence to its entries.

    A file that was given with `--config` counts as approved.
    """

    def with_consent(entry: Entry) -> Entry:
        switched_off, pending_approval = consent_to(entry, parse)
        pending_approval = None if is_given else pending_approval
        return replace(
            entry,
            switched_off=switched_off,
            pending_approval=pending_approval,
            disabled=entry.disabled or bool(switched_off),
        )

    groups: dict[tuple[str, Path | None], list[ConfigFile]] = {}
    for config in configs:
        host = config.location.host
        own = None if host.layering else config.location.file
        groups.setdefault((host.name, own), []).append(config)
    for group in groups.values():
        needed = (each for each in group if each.location.host.needs_every_file)
        loaded = (each for each in needed if _is_loaded(each.location, parse))
        unreadable = [reason for each in loaded for reason in _why_unreadable(each)]
        found = [with_consent(entry) for config in group for entry in config.entries]
        resolved = iter(precedence.apply_precedence(found, unreadable))
        for config in group:
            config.entries = [next(resolved) for _ in config.entries]
    return configs


def _why_unreadable(config: ConfigFile) -> list[str]:
    if config.problem:
        return [config.problem.message.removesuffix(".")]
    return [f"{config.location.file} has {syntax}" for _, syntax in config.refused_syntax()]


def _is_loaded(location: Location, parse: _Parse) -> bool:
    nameless = Entry("", location, None, "", {}, entries.Definition(), None, False, False, {})
    return not (
        location.is_stray or (location.project and consent_to(nameless, parse).pending_approval)
    )


def _read(location: Location, parse: _Parse) -> ConfigFile:
    try:
        document = parse(location.file)
        if location.host is ANY_HOST:
            location = replace(location, host=_host_by_keys(document))
        elif location.project:
            host = location.host.in_project_file(location.file.name, document.keys())
            location = replace(location, host=host)
        found = list(_entries(document, location))
    except UsageError as error:
        file = str(location.file)
        origin = error.__context__
        kind = Reason.FILE_ENCODING if isinstance(origin, UnicodeError) else Cause.CONFIG_INVALID
        parser = str(origin) if isinstance(origin, ValueError) else None
        problem = explain(kind, error.problem.message, PHASE, file=file, parser=parser)
        return ConfigFile(location, problem=problem)
    repeated = frozenset(ALL_KEYS).intersection(getattr(document, "names", ()))
    return ConfigFile(location, found, repeated_keys=repeated, top_level=document)


def _parse(file: Path) -> JsonObject:
    text = files.read_text(str(file))
    if file.suffix.lower() != ".toml":
        return files.parse_object(text, str(file), partial(jsonc.parse, make_object=_make_object))
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        last = f"at line {text.count(chr(10)) + 1}, column {len(text.rpartition(chr(10))[2]) + 1}"
        reason = str(error).replace("at end of document", last)
        raise UsageError(f"{file} is not TOML: {reason}.") from None


def _host_by_keys(document: JsonObject) -> Host:
    """The host that alone uses the keys of this file, if there is one."""
    fitting = [host for host in HOSTS if any(key in document for key in host.keys)]
    return fitting[0] if len(fitting) == 1 else ANY_HOST


def _entries(document: JsonObject, location: Location) -> Iterator[Entry]:
    inputs = {as_text(dig(each, "id")): as_object(each) for each in as_list(document.get("inputs"))}
    found = {}
    for key, section, folder in _sections(document, location):
        # Other keys may be the host's own settings. A Zed extension brings its own command.
        holds_only_servers = key in location.host.keys and key not in ("context_servers", "")
        holds_only_servers &= not (location.host is ANY_HOST and key == "mcp")
        for name, written in section.items():
            fields = entries.flatten(written)
            is_comment = name.startswith(("_", "//", "$")) or f"{key}.{name}" in ALL_KEYS
            if entries.looks_like_entry(fields) or (holds_only_servers and not is_comment):
                found[key, name] = Entry(
                    name,
                    location,
                    folder,
                    key,
                    fields,
                    entries.parse_definition(fields, location.host.bare_url),
                    entries.fault_of(fields),
                    disabled=entries.is_disabled(fields),
                    is_repeated=name in getattr(section, "names", ()),
                    inputs=inputs,
                    overridden_by=location.moved_to,
                )
    yield from found.values()


def _sections(
    document: JsonObject, location: Location
) -> Iterator[tuple[str, JsonObject, Path | None]]:
    """Each object that may hold servers, with its key and its project. Later ones override."""
    misspelt = [
        key for key in document if key not in ALL_KEYS and _SERVERS_KEY.fullmatch(visible(key))
    ]
    for key in (*ALL_KEYS, *misspelt):
        section = dig(document, *key.split("."))
        if section and key in location.host.keys and not isinstance(section, dict):
            raise UsageError(
                f'{location.file}: "{key}" must be an object, with a name for each server.'
            )
        yield key, as_object(section), location.project
    if "mcp" in location.file.name or location.host.file_is_for_servers:
        unwrapped = {k: v for k, v in document.items() if k not in (*ALL_KEYS, *misspelt)}
        yield "", unwrapped, location.project
    for folder in reversed(project_folders()):  # as in ~/.claude.json
        yield (
            "mcpServers",
            as_object(dig(document, "projects", folder.as_posix(), "mcpServers")),
            folder,
        )


def host_of(name: str) -> str | None:
    """Return the host's name from a name of the form `HOST:NAME`."""
    prefix = name.partition(":")[0] if ":" in name else None
    return prefix if any(host.name == prefix for host in HOSTS) else None


def find_entries(configs: list[ConfigFile], name: str, *, as_host: bool = True) -> list[Entry]:
    """Return the entries of this name, which must all define the same server.

    User-level entries come first. With `as_host`, an entry that its host overrides does not count.
    """
    all_entries = [entry for config in configs for entry in config.entries]
    matches = [entry for entry in all_entries if name in (entry.name, entry.label)]
    matches = [entry for entry in matches if not entry.location.is_stray] or matches
    matches = [entry for entry in matches if not entry.location.moved_to] or matches
    matches = [entry for entry in matches if not entry.location.is_borrowed] or matches
    if as_host:
        matches = [entry for entry in matches if not entry.overridden_by] or matches
    if not matches:
        if broken := next((config.problem for config in configs if config.problem), None):
            message = f"{broken.message}\nNo other file has a server called {name}."
            raise Failure(replace(broken, message=message if configs[1:] else broken.message))
        nearest = words.did_you_mean(
            name, (each for e in all_entries for each in (e.name, e.label))
        )
        hint = "mcpprobe servers lists the names. A server's command goes after --."
        raise UsageError(f"No server called {name} is configured. {nearest}".strip(), hint)
    if any(entry.definition != matches[0].definition for entry in matches):
        places = [f"{entry.label} in {entry.location.file}" for entry in matches]
        labels = {entry.label for entry in matches}
        raise Failure(
            explain(
                Cause.AMBIGUOUS_SERVER,
                f"{name} is defined in different ways:\n{words.quote(places)}",
                PHASE,
                files=[str(entry.location.file) for entry in matches],
                example=matches[0].label if len(labels) == len(matches) else None,
            )
        )
    return sorted(matches, key=lambda entry: entry.disabled)
