"""What a host makes of its files together: which entry wins, and whether any is loaded."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from mcpprobe.config import entries
from mcpprobe.config.entries import Entry
from mcpprobe.config.placeholders import FORMS
from mcpprobe.hosts.host import DuplicateNamePolicy
from mcpprobe.text.jsontext import JsonObject, dump


def apply_precedence(found: Sequence[Entry], unreadable: Sequence[str]) -> list[Entry]:
    """Mark the entries of one host that it overrides or refuses, and keep their order.

    `unreadable` has the reason for each of the host's files that does not parse.
    """
    resolved = dict(enumerate(found))
    winners: dict[str, int] = {}
    blocking_faults = list(unreadable)
    for index, entry in sorted(resolved.items(), key=lambda pair: _rank(pair[1])):
        host, below = entry.location.host, winners.get(entry.name)
        if host.layering and entry.is_seen_by_host:
            if below is not None:
                resolved[below] = replace(resolved[below], overridden_by=entry.location.file)
                if host.layering is DuplicateNamePolicy.MERGE and resolved[below].is_in_force:
                    entry = _merged_entry(resolved[below], entry)
            winners[entry.name] = index
        if host.dialect and entry.is_seen_by_host:
            entry = replace(entry, refusal=host.dialect.refusal_of(entry.fields))
            # opencode judges each file alone, and Codex all of them merged.
            blocking_faults += _blocking_faults(
                found[index] if host.dialect.isolating_flag else entry, found
            )
        resolved[index] = entry
    return [_with_blocking_fault(entry, blocking_faults) for entry in resolved.values()]


def _rank(entry: Entry) -> tuple[bool, bool, bool, int]:
    """Rank an entry among those of the same name. The highest rank wins.

    From low to high come an extension's entry, the user's, the project's from its root down, the
    user's for this project, and the system's.
    """
    is_private = bool(entry.project and not entry.location.project)
    depth = len(entry.project.parts) if entry.project else 0
    return (
        entry.is_in_force,
        entry.location.is_system,
        is_private,
        -1 if entry.location.is_extension else depth,
    )


def _merged_entry(below: Entry, entry: Entry) -> Entry:
    fields = _merged(below.fields, entry.fields)
    return replace(
        entry,
        fields=fields,
        definition=entries.parse_definition(fields, entry.location.host.bare_url),
        fault=entries.fault_of(fields),
        disabled=entries.is_disabled(fields),
    )


def _merged(below: JsonObject, above: JsonObject) -> JsonObject:
    both = (name for name in above if isinstance(below.get(name), dict))
    tables = {name: below[name] | above[name] for name in both if isinstance(above[name], dict)}
    return below | above | tables


def _blocking_faults(entry: Entry, all_entries: Sequence[Entry]) -> Iterator[str]:
    dialect = entry.location.host.dialect
    if not (dialect and dialect.bad_entry_blocks_all and entry.is_in_force):
        return
    if "{file:}" in entry.location.host.placeholders:  # the host reads these before parsing
        for name in re.findall(FORMS["{file:}"], dump(entry.fields)):
            if "{" not in name and not os.path.isfile(
                entry.location.file.parent / os.path.expanduser(name)
            ):
                yield f"{entry.name} in {entry.location.file} needs the missing file {name}"
    if dialect.isolating_flag:
        if isinstance(entry.fields.get(dialect.isolating_flag), bool):
            return
    elif any(
        other.name == entry.name and other.is_seen_by_host and _rank(other) > _rank(entry)
        for other in all_entries
    ):
        return
    if objection := dialect.refusal_of(entry.fields):
        yield f"in {entry.name} of {entry.location.file}, {objection}"


def _with_blocking_fault(entry: Entry, blocking_faults: Sequence[str]) -> Entry:
    return (
        replace(entry, blocking_fault=blocking_faults[0])
        if blocking_faults and entry.is_seen_by_host
        else entry
    )
