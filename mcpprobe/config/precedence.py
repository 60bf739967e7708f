"""What a host makes of its files together: which entry wins, and whether any is loaded."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from mcpprobe.config import entries
from mcpprobe.config.entries import Entry
from mcpprobe.config.placeholders import FORMS
from mcpprobe.hosts.profiles import Layering
from mcpprobe.text.jsontext import JsonObject, dump


def settle(found: Sequence[Entry], unreadable: Sequence[str]) -> list[Entry]:
    """The entries of one host, in the same order. `unreadable` says why files do not parse."""
    settled = dict(enumerate(found))
    winners: dict[str, int] = {}
    spoilers = list(unreadable)
    for index, entry in sorted(settled.items(), key=lambda pair: _rank(pair[1])):
        host, below = entry.location.host, winners.get(entry.name)
        if host.layering and entry.is_read:
            if below is not None:
                settled[below] = replace(settled[below], overridden_by=entry.location.file)
                if host.layering is Layering.MERGE and settled[below].is_in_force:
                    entry = _over(settled[below], entry)
            winners[entry.name] = index
        if host.dialect and entry.is_read:
            entry = replace(entry, refusal=host.dialect.objection(entry.fields))
            # opencode judges each file alone, and Codex all of them merged.
            spoilers += _spoils(found[index] if host.dialect.excused_by else entry, found)
        settled[index] = entry
    return [_spoilt(entry, spoilers) for entry in settled.values()]


def _rank(entry: Entry) -> tuple[bool, bool, bool, int]:
    """Later ones win: the user's, the project's from its root down, the user's for the project,
    and the system's."""
    is_private = bool(entry.project and not entry.location.project)
    depth = len(entry.project.parts) if entry.project else 0
    return entry.is_in_force, entry.location.is_system, is_private, depth


def _over(below: Entry, entry: Entry) -> Entry:
    fields = _merged(below.fields, entry.fields)
    return replace(
        entry,
        fields=fields,
        definition=entries.define(fields, entry.location.host.bare_url),
        fault=entries.fault_of(fields),
        disabled=entries.is_disabled(fields),
    )


def _merged(below: JsonObject, above: JsonObject) -> JsonObject:
    both = (name for name in above if isinstance(below.get(name), dict))
    tables = {name: below[name] | above[name] for name in both if isinstance(above[name], dict)}
    return below | above | tables


def _spoils(entry: Entry, everyone: Sequence[Entry]) -> Iterator[str]:
    dialect = entry.location.host.dialect
    if not (dialect and dialect.loads_nothing and entry.is_in_force):
        return
    if "{file:}" in entry.location.host.placeholders:  # it fills them in before it parses the file
        for name in re.findall(FORMS["{file:}"], dump(entry.fields)):
            if "{" not in name and not os.path.isfile(
                entry.location.file.parent / os.path.expanduser(name)
            ):
                yield f"{entry.name} in {entry.location.file} needs the missing file {name}"
    if dialect.excused_by:
        if isinstance(entry.fields.get(dialect.excused_by), bool):
            return
    elif any(
        other.name == entry.name and other.is_read and _rank(other) > _rank(entry)
        for other in everyone
    ):
        return
    if objection := dialect.objection(entry.fields):
        yield f"in {entry.name} of {entry.location.file}, {objection}"


def _spoilt(entry: Entry, spoilers: Sequence[str]) -> Entry:
    return replace(entry, spoilt_by=spoilers[0]) if spoilers and entry.is_read else entry
