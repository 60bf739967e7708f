"""Tries entries as their hosts would, several at once."""

import asyncio
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from mcpprobe.config import entries as spellings
from mcpprobe.config.discovery import ConfigFile
from mcpprobe.config.entries import Entry
from mcpprobe.config.environment import ProjectGuard, own_variables, passed_on
from mcpprobe.config.locations import Location
from mcpprobe.config.placeholders import Ask, Expander
from mcpprobe.config.targets import Overrides, helper_headers, target_of
from mcpprobe.connect.observer import Observer
from mcpprobe.diagnose.hints import advised
from mcpprobe.doctor import entry_checks
from mcpprobe.doctor.entry_checks import Finding
from mcpprobe.doctor.trial import try_as_host
from mcpprobe.hosts.profiles import Launch
from mcpprobe.model.problem import Cause, Failure, Problem
from mcpprobe.model.target import Settings, StdioTarget, Target
from mcpprobe.secrets.registry import Secrets
from mcpprobe.text.jsontext import JsonObject, as_text, dig
from mcpprobe.text.tokens import estimate_tokens

_USES_THE_PROJECT = "it uses this project's files; name it to start it"
_SECONDS_TO_START = 1
"""After this long a server is likely waiting rather than working, so the next may start."""


class Health(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass
class Checkup:
    location: Location
    entry: Entry | None
    """None for a file that has no entry to blame."""
    findings: list[Finding] = field(default_factory=list)
    target: Target | None = None
    skipped: str | None = None
    facts: JsonObject = field(default_factory=dict)
    tools: list[JsonObject] = field(default_factory=list)

    @property
    def health(self) -> Health:
        if self.skipped:
            return Health.SKIPPED
        if any(finding.is_certain for finding in self.findings):
            return Health.FAILED
        return Health.WARNING if self.findings else Health.OK

    @property
    def problems(self) -> list[Problem]:
        return [finding.problem for finding in self.findings]


def read_over(
    config: ConfigFile, entries: Sequence[Entry], ask: Ask, secrets: Secrets, *, is_trusted: bool
) -> list[Checkup]:
    """All that can be found without starting anything. Those with a target are to be started."""
    if config.problem:
        return [Checkup(config.location, None, [Finding(config.problem, is_certain=True)])]
    of_file = entry_checks.in_file(config) if entries or config.repeated_keys else []
    checkups = [_read_over(entry, of_file, ask, secrets, is_trusted) for entry in entries]
    return checkups or ([Checkup(config.location, None, of_file)] if of_file else [])


def _read_over(
    entry: Entry, of_file: list[Finding], ask: Ask, secrets: Secrets, is_trusted: bool
) -> Checkup:
    checkup, seen = Checkup(entry.location, entry), _as_its_host_reads(entry)
    checkup.skipped = _held_back(seen, is_trusted)
    if checkup.skipped:
        return checkup
    secrets.add_arguments(entry.definition.command)
    checkup.findings = [*of_file, *entry_checks.as_written(entry)]
    if entry.refusal or entry.spoilt_by:
        return checkup
    if seen.fields.get("type") == "ws":
        checkup.skipped = "mcpprobe has no WebSocket transport"
    elif not is_trusted:
        checkup.skipped = _needs_naming(seen)
    if not checkup.skipped:
        _aim(checkup, seen, ask, secrets, is_trusted)
    return checkup


def _as_its_host_reads(entry: Entry) -> Entry:
    host = entry.location.host
    fields = host.dialect.reading(entry.fields) if host.dialect and entry.is_read else entry.fields
    if "cwd" in host.refuses:
        fields = {name: value for name, value in fields.items() if name != "cwd"}
    definition = spellings.define(fields, host.bare_url)
    return replace(entry, fields=fields, definition=definition, fault=spellings.fault_of(fields))


def _held_back(entry: Entry, is_trusted: bool) -> str | None:
    """Why its host would not start it, though nothing is wrong."""
    if (file := entry.overridden_by) and not entry.awaited:
        is_here = file.is_relative_to(Path.cwd())
        return f"{file.relative_to(Path.cwd()) if is_here else file} overrides it"
    if spellings.is_disabled(entry.fields) and not entry.spoilt_by:
        return "it is disabled"
    # An entry that nobody named starts at home, so this folder's trust has no bearing on it.
    return entry.switched_off or (entry.awaited if is_trusted and entry.is_read else None)


def _needs_naming(entry: Entry) -> str | None:
    if entry.location.project:
        return "it came with this project; name it to start it"
    if "headersHelper" in entry.fields:
        return "it runs a command for its headers; name it to start it"
    is_in_project = entry.project and entry.project != Path.home() and not entry.definition.url
    if is_in_project or "${workspaceFolder}" in str(entry.definition):
        return _USES_THE_PROJECT
    return None


def _folder(entry: Entry, is_trusted: bool) -> Path:
    """Where it starts. In a cloned repository even `npx x` could run the project's code."""
    host = entry.location.host
    is_elsewhere = entry.project not in (None, Path.cwd(), *Path.cwd().parents)
    if is_trusted and host.launch is Launch.TERMINAL and not is_elsewhere:
        return Path.cwd()
    return entry.project or Path(host.starts_in or Path.home())


def _aim(checkup: Checkup, entry: Entry, ask: Ask, secrets: Secrets, is_trusted: bool) -> None:
    """Give the checkup its target, unless it cannot or may not be started."""
    host, folder = entry.location.host, _folder(entry, is_trusted)
    variables = own_variables(host, folder if is_trusted else None)
    expand = Expander(entry, ask, secrets, variables)
    inherited = passed_on(host, variables, folder)
    secrets.add_environment(inherited, is_inherited=True)
    try:
        helper = as_text(entry.fields.get("headersHelper")) if host.dialect else ""
        headers = helper_headers(entry, helper, folder, inherited) if helper else {}
        target = target_of(replace(entry, project=folder), expand, Overrides(headers=headers))
    except Failure as failure:
        checkup.findings.append(Finding(failure.problem, is_certain=True))
        if "options" in failure.problem.evidence:
            checkup.skipped = "its host would ask for an input"
        return
    finally:
        checkup.findings += entry_checks.unexpanded(entry, expand)
    if isinstance(target, StdioTarget):
        as_written = replace(target, cwd=entry.definition.cwd and expand(entry.definition.cwd, ""))
        checkup.findings += entry_checks.surroundings(entry, as_written)
        own, fence = target.env, None if is_trusted else ProjectGuard()
        target = replace(target, env={**(fence.cleared(inherited) if fence else inherited), **own})
        if fence and fence.is_crossed_by(target, own):
            checkup.skipped = _USES_THE_PROJECT
    if checkup.health in (Health.OK, Health.WARNING):
        checkup.target = target


async def try_all(
    checkups: Sequence[Checkup], settings: Settings, observer: Observer, done: Callable[[], None]
) -> None:
    # Too many starting at once would starve each other into timeouts.
    starting = asyncio.Semaphore((os.cpu_count() or 1) + 1)

    async def in_turn(checkup: Checkup, target: Target) -> None:
        async with starting:
            trying = group.create_task(_try(checkup, target, settings, observer))
            await asyncio.wait([trying], timeout=_SECONDS_TO_START)
        await trying
        done()

    async with asyncio.TaskGroup() as group:
        for checkup in checkups:
            if checkup.target:
                group.create_task(in_turn(checkup, checkup.target))


def _patience(checkup: Checkup) -> tuple[float, str | None]:
    """The seconds that the host waits, and the setting that changes them."""
    if not (checkup.entry and (patience := checkup.location.host.patience)):
        return math.inf, None
    for name, unit in patience.fields:
        if isinstance(given := checkup.entry.fields.get(name), int | float) and 0 < given < 2**53:
            return given * unit, f'"{name}" ({"in milliseconds" if unit < 1 else "in seconds"})'
    if (milliseconds := os.environ.get(patience.variable or "", "")).isdecimal():
        return float(milliseconds) / 1000 or patience.seconds, patience.variable
    return patience.seconds, patience.variable or f'"{patience.fields[0][0]}" in the entry'


async def _try(checkup: Checkup, target: Target, settings: Settings, observer: Observer) -> None:
    host, (seconds, setting) = checkup.location.host, _patience(checkup)
    as_host = replace(settings, timeout=min(seconds, settings.timeout), behaviour=host.behaviour)
    trial = await try_as_host(target, as_host, observer)
    for problem, is_fatal in trial.problems:
        told = advised(problem, in_config=True) if is_fatal else problem
        if problem.cause is Cause.TIMEOUT and seconds <= settings.timeout:
            limit = f"{host.name} gives up after {seconds:g} s, which {setting} changes."
            told = replace(told, hint=f"{limit} {told.hint}")
        checkup.findings.append(Finding(told, is_fatal))
    if (handshake := trial.handshake) and checkup.health is not Health.FAILED:
        checkup.tools = trial.tools
        checkup.facts = {
            "protocolVersion": handshake.revision,
            "serverVersion": settings.secrets.mask_json(
                dig(handshake.document, "serverInfo", "version")
            ),
            "tools": len(trial.tools),
            "estimatedTokens": estimate_tokens(trial.tools),
            "answerMs": round(handshake.seconds * 1000),
        }
