"""What a team asks before it adopts a server, answered from the entries and their tools.

A credential in a shared file is a fault, so it is a finding. An open version and a shared tool
name are common in setups that work, so they are notes, which change no status.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mcpprobe.config.discovery import PHASE
from mcpprobe.config.entries import Entry
from mcpprobe.diagnose.hints import explain
from mcpprobe.doctor.checkup import Checkup, Health
from mcpprobe.doctor.entry_checks import Finding
from mcpprobe.doctor.unpinned import unpinned
from mcpprobe.model.problem import Cause, Problem
from mcpprobe.secrets import credentials
from mcpprobe.secrets.credentials import Found, Secrecy
from mcpprobe.secrets.registry import Secrets
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonPath, as_text, dig, format_path

_MOST_NAMED = 5
_SHORTEST_CREDENTIAL = 6
_NAMING_VARIABLES = ("bearer_token_env_var", "env_http_headers", "env_vars")
_IDENTIFIER = re.compile(r"(?i:[_-](?:ids?|sha|hash|commit|rev|ref|digest|version))$|[a-z]Id$")
_HOLDS_ONE = re.compile(r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|key)$", re.IGNORECASE)
_DEFAULT = re.compile(r"\$\{\w+:-([^}]*)\}")
_NOT_LITERAL = re.compile(
    r"\$[{(]|\{(?:env|file):|^\$[A-Za-z_]+$|\$[A-Z_]{2}|%[A-Z_]{3,}%|^op://|^[~.]*/.*\.\w+$|^<.*>$"
    r"|(?i:your|example|changeme|replace|placeholder|xxxx)|\.\.\.|\*\*\*"
)
_VARIABLE_FORMS = {"${env:}": "${env:NAME}", "${}": "${NAME}", "{env:}": "{env:NAME}"}


@dataclass(frozen=True)
class HostTotal:
    """Of the servers that answered, and that the host will use."""

    host: str
    servers: int
    tools: int
    tokens: int
    uncounted: int
    """Entries that are not disabled, and were skipped or failed."""


@dataclass(frozen=True)
class Assessment:
    checkup: Checkup
    notes: list[Problem]

    @property
    def is_warning(self) -> bool:
        """A credential counts though its entry was skipped."""
        causes = {problem.cause for problem in self.checkup.problems}
        return self.checkup.health is Health.WARNING or Cause.LITERAL_CREDENTIAL in causes


def flag_credentials(checkups: Sequence[Checkup], secrets: Secrets) -> None:
    """Also in an entry that is disabled or only read: whoever has the file has the credential."""
    for checkup in checkups:
        if not (checkup.entry and checkup.location.project):
            continue
        found = list(_literal_credentials(checkup.entry.fields))
        for _, text in found:
            secrets.add(text)
        if found:
            places = _some(list(dict.fromkeys(format_path(path) for path, _ in found)))
            message = f"This project's file holds what looks like a credential, in {places}."
            forms = map(_VARIABLE_FORMS.get, checkup.location.host.placeholders)
            form = next(filter(None, forms), None)
            checkup.findings.append(
                Finding(explain(Cause.LITERAL_CREDENTIAL, message, PHASE, form=form))
            )


def _literal_credentials(fields: Json) -> Iterator[tuple[JsonPath, str]]:
    for path, name, found in _settings(fields, ()):
        if _IDENTIFIER.search(name) and not credentials.is_secret_name(name):
            continue  # an id is as random as a token
        is_about_one = credentials.is_secret_name(name) and not _HOLDS_ONE.search(name)
        for text, secrecy in found:
            if is_about_one and credentials.reads_as_words(text):
                continue  # as in USE_AUTH=enabled
            is_sure = secrecy is Secrecy.CREDENTIAL and len(text) >= _SHORTEST_CREDENTIAL
            if is_sure and not (credentials.is_placeholder(text) or _NOT_LITERAL.search(text)):
                yield path, text


def _settings(value: Json, path: JsonPath) -> Iterator[tuple[JsonPath, str, Found]]:
    """Each text of an entry: its place, the name that it is given under, and its private parts."""
    if isinstance(value, dict):
        for key, member in value.items():
            if key not in _NAMING_VARIABLES:
                yield from _settings(member, (*path, key))
    elif isinstance(value, list):
        arguments = [_DEFAULT.sub(r"\1", as_text(each)) for each in value]
        for index, word in enumerate(arguments):
            earlier = arguments[max(0, index - 2) : index]
            name = word.partition("=")[0] if "=" in word else "".join(earlier[-1:])
            yield (*path, index), name, credentials.in_argument(word, earlier)
    elif isinstance(value, str):
        name, text = str(path[-1]), _DEFAULT.sub(r"\1", value)
        is_address = re.match(r"https?://", text)  # as in TOKEN_URL, whose name does not tell
        yield path, name, credentials.in_setting("" if is_address else name, text)


def review(checkups: Sequence[Checkup]) -> list[Assessment]:
    offered: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for checkup in checkups:
        for tool in _tool_names(checkup):
            if checkup.entry:
                offered[checkup.location.host.name, tool][checkup.entry.name] = None

    def notes(checkup: Checkup) -> Iterator[Problem]:
        if (entry := checkup.entry) and not entry.disabled:
            yield from _open_version(entry)
            host = checkup.location.host.name
            shared: dict[str, list[str]] = defaultdict(list)
            for tool in _tool_names(checkup):
                # Told once, at the later server.
                if (first := next(iter(offered[host, tool]))) != entry.name:
                    shared[first].append(tool)
            for other, tools in shared.items():
                message = f"{other} and {entry.name} both offer {_some(tools)}."
                yield explain(Cause.SHARED_TOOL_NAME, message, PHASE)

    return [Assessment(checkup, list(notes(checkup))) for checkup in checkups]


def _open_version(entry: Entry) -> Iterator[Problem]:
    if package := unpinned(entry.definition.command):
        written, pinned = Secrets().mask_command(package)
        message = f"{written} has no fixed version, so what runs can change without a review."
        yield explain(Cause.UNPINNED_PACKAGE, message, PHASE, pinned=pinned)


def host_totals(checkups: Sequence[Checkup]) -> list[HostTotal]:
    """A host has one server of each name, however many of its files define it."""
    by_host: dict[str, dict[str, Checkup]] = defaultdict(dict)
    for checkup in checkups:
        if checkup.entry and not checkup.entry.disabled:
            servers = by_host[checkup.location.host.name]
            if _is_used(checkup) or checkup.entry.name not in servers:
                servers[checkup.entry.name] = checkup
    totals = []
    for host, servers in by_host.items():
        used = [each.facts for each in servers.values() if _is_used(each)]
        tools, tokens = (sum(each[key] for each in used) for key in ("tools", "estimatedTokens"))
        totals.append(HostTotal(host, len(used), tools, tokens, len(servers) - len(used)))
    return totals


def _is_used(checkup: Checkup) -> bool:
    return "tools" in checkup.facts and checkup.health in (Health.OK, Health.WARNING)


def _tool_names(checkup: Checkup) -> list[str]:
    names = (as_text(dig(tool, "name")) for tool in checkup.tools if _is_used(checkup))
    return list(dict.fromkeys(filter(None, names)))


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else ""
    return ", ".join(map(words.clip, names[:_MOST_NAMED])) + more
