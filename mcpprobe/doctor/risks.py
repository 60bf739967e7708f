"""Finds the risks in entries that may well work.

A credential in a shared file is a fault, so it is a warning. An unpinned version and a shared tool
name are common in setups that work, so they are notes, which change no status.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from mcpprobe.config.discovery import PHASE
from mcpprobe.config.entries import Entry
from mcpprobe.diagnose.hints import explain
from mcpprobe.doctor.entry_report import EntryReport
from mcpprobe.doctor.unpinned import unpinned_package
from mcpprobe.model.problem import Cause, Problem
from mcpprobe.secrets import settings
from mcpprobe.secrets.names import naming_of
from mcpprobe.secrets.registry import Secrets
from mcpprobe.secrets.shapes import looks_random
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonPath, as_text, dig, format_path

_MOST_NAMED = 5
_SHORTEST_CREDENTIAL = 6
_NAMING_VARIABLES = ("bearer_token_env_var", "env_http_headers", "env_vars")
_DEFAULT = re.compile(r"\$\{\w+:-([^}]*)\}")
_NOT_LITERAL = re.compile(
    r"\$[{(]|\{(?:env|file):|^\$[A-Za-z_]+$|\$[A-Z_]{2}|%[A-Z_]{3,}%|^op://|^[~.]*/.*\.\w+$|^<.*>$"
    r"|(?i:your|example|changeme|replace|placeholder|xxxx)|\.\.\.|\*\*\*"
)


def flag_credentials(reports: Sequence[EntryReport], secrets: Secrets) -> None:
    """Warn of credentials that are written out in a project's file.

    Disabled and skipped entries count too, since whoever has the file has the credential.
    """
    for report in reports:
        if not (report.entry and report.location.project):
            continue
        found = list(_literal_credentials(report.entry.fields))
        for _, text in found:
            secrets.add(text)
        if found:
            places = _list_some(list(dict.fromkeys(format_path(path) for path, _ in found)))
            message = f"This project's file holds what looks like a credential, in {places}."
            form = report.location.host.placeholder_for("NAME")
            problem = explain(Cause.LITERAL_CREDENTIAL, message, PHASE, form=form)
            report.problems.append(problem.as_warning())


def _literal_credentials(fields: Json) -> Iterator[tuple[JsonPath, str]]:
    for path, name, found in _settings(fields, ()):
        for text, is_known in found:
            # With no name that speaks of a credential, a value that looks random is mostly an id.
            is_likely = is_known or (naming_of(name) and looks_random(text))
            if is_likely and len(text) >= _SHORTEST_CREDENTIAL and not _NOT_LITERAL.search(text):
                yield path, text


def _settings(value: Json, path: JsonPath) -> Iterator[tuple[JsonPath, str, settings.Found]]:
    """Yield the path, the setting's name and the secret parts of each string in an entry."""
    if isinstance(value, dict):
        for key, member in value.items():
            if key not in _NAMING_VARIABLES:
                yield from _settings(member, (*path, key))
    elif isinstance(value, list):
        arguments = [_DEFAULT.sub(r"\1", as_text(each)) for each in value]
        for index, word in enumerate(arguments):
            earlier = arguments[max(0, index - 2) : index]
            name = word.partition("=")[0] if "=" in word else "".join(earlier[-1:])
            yield (*path, index), name, settings.in_argument(word, earlier)
    elif isinstance(value, str):
        name, text = str(path[-1]), _DEFAULT.sub(r"\1", value)
        in_query = re.findall(r"[?&](\w+)=", text)
        yield path, next(filter(naming_of, in_query), name), settings.in_setting(name, text)


def add_notes(reports: Sequence[EntryReport]) -> None:
    """Note each unpinned package, and each tool name that two servers of one host share."""
    offered: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for report in reports:
        for tool in _tool_names(report):
            if report.entry:
                offered[report.location.host.name, tool][report.entry.name] = None

    def notes(report: EntryReport) -> Iterator[Problem]:
        if (entry := report.entry) and not entry.disabled:
            yield from _unpinned_note(entry)
            host = report.location.host.name
            shared: dict[str, list[str]] = defaultdict(list)
            for tool in _tool_names(report):
                # A shared name is noted only at the later server.
                if (first := next(iter(offered[host, tool]))) != entry.name:
                    shared[first].append(tool)
            for other, tools in shared.items():
                message = f"{other} and {entry.name} both offer {_list_some(tools)}."
                yield explain(Cause.SHARED_TOOL_NAME, message, PHASE)

    for report in reports:
        report.notes += (note.as_warning() for note in notes(report))


def _unpinned_note(entry: Entry) -> Iterator[Problem]:
    if package := unpinned_package(entry.definition.command):
        written, pinned = Secrets().mask_command(package)
        message = f"{written} has no fixed version, so what runs can change without a review."
        yield explain(Cause.UNPINNED_PACKAGE, message, PHASE, pinned=pinned)


def _tool_names(report: EntryReport) -> list[str]:
    tools = report.server.tools if report.server else []
    names = (as_text(dig(tool, "name")) for tool in tools)
    return list(dict.fromkeys(filter(None, names)))


def _list_some(names: Sequence[str]) -> str:
    return words.some([words.clip(name) for name in names], _MOST_NAMED)
