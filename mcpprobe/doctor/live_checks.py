"""Connects to the servers as their hosts would, several at once, and lists their tools."""

import asyncio
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from mcpprobe.client.client import Client
from mcpprobe.client.preset_answers import Answers
from mcpprobe.connect.observer import Observer, WarningCollector
from mcpprobe.connect.opening import connect
from mcpprobe.diagnose.hints import with_hint
from mcpprobe.doctor import app_path
from mcpprobe.doctor.entry_report import EntryReport, ServerSummary
from mcpprobe.hosts.host import Host
from mcpprobe.model.problem import Cause, Failure
from mcpprobe.model.spec import TOOLS
from mcpprobe.model.target import Settings, StdioTarget, Target
from mcpprobe.text.jsontext import dig
from mcpprobe.text.tokens import estimate_tokens

_SECONDS_TO_START = 1
"""After this long a server is likely waiting rather than working, so the next may start."""


async def try_servers(
    reports: Sequence[EntryReport],
    settings: Settings,
    observer: Observer,
    on_finished: Callable[[], None],
) -> None:
    """Try the server of each report that has a target, and add the outcome to the report."""
    # Too many servers that start at once would starve each other into timeouts.
    starting = asyncio.Semaphore((os.cpu_count() or 1) + 1)

    async def try_in_turn(report: EntryReport, target: Target) -> None:
        async with starting:
            trying = group.create_task(_try_with_each_path(report, target, settings, observer))
            await asyncio.wait([trying], timeout=_SECONDS_TO_START)
        await trying
        on_finished()

    async with asyncio.TaskGroup() as group:
        for report in reports:
            if report.target:
                group.create_task(try_in_turn(report, report.target))


async def _try_with_each_path(
    report: EntryReport, target: Target, settings: Settings, observer: Observer
) -> None:
    """Try the server, and once more with the shell's PATH if it fails with a desktop app's."""
    as_written, in_shell = list(report.problems), report.shell_target
    await _try_server(report, target, settings, observer)
    # A second try may be quicker only because the first one filled a cache.
    has_timed_out = any(problem.cause is Cause.TIMEOUT for problem in report.problems)
    if report.server or has_timed_out or not (in_shell and isinstance(target, StdioTarget)):
        return
    retry = replace(report, problems=as_written)
    await _try_server(retry, in_shell, settings, observer)
    if retry.server or app_path.is_found_only_in_shell(target, in_shell):
        host, works = report.location.host, retry.server is not None
        problem = app_path.needs_shell_path(host, target, in_shell, works_in_shell=works)
        report.problems = [*retry.problems, problem]
        report.server = None if problem.is_error else retry.server


async def _try_server(
    report: EntryReport, target: Target, settings: Settings, observer: Observer
) -> None:
    host, (seconds, setting) = report.location.host, _startup_timeout(report)
    as_host = _host_settings(host, target, settings, min(seconds, settings.timeout))
    collector, problems = WarningCollector(observer, shows_waits=False), []
    try:
        report.server = await _summarize_server(target, as_host, collector)
    except Failure as failure:
        problems.append(with_hint(failure.problem, in_config=True).as_error())
    problems += (warning.as_warning() for warning in collector.warnings)
    for problem in problems:
        if problem.cause is Cause.TIMEOUT and seconds <= settings.timeout:
            limit = f"{host.name} gives up after {seconds:g} s, which {setting} changes."
            problem = replace(problem, hint=f"{limit} {problem.hint}")
        report.problems.append(problem)


async def _summarize_server(
    target: Target, settings: Settings, observer: Observer
) -> ServerSummary:
    async with connect(target, settings, observer) as connection:
        handshake = connection.handshake
        tools = (await Client(connection).list_all(TOOLS))["tools"]
    return ServerSummary(
        handshake.revision,
        settings.secrets.mask_json(dig(handshake.document, "serverInfo", "version")),
        tools,
        estimate_tokens(tools),
        round(handshake.seconds * 1000),
    )


def _host_settings(host: Host, target: Target, settings: Settings, timeout: float) -> Settings:
    if not host.behaviour:
        return replace(settings, timeout=timeout, behaviour=None)
    # A server that is started away from the project is not pointed back at it by its roots.
    folder = Path((isinstance(target, StdioTarget) and target.cwd) or ".").resolve()
    answerer = Answers().as_host(host.behaviour, folder)
    return replace(settings.with_timeout(timeout), behaviour=host.behaviour, answerer=answerer)


def _startup_timeout(report: EntryReport) -> tuple[float, str | None]:
    """Return how many seconds the host waits for this entry, and the setting that changes it."""
    if not (report.entry and (behaviour := report.location.host.behaviour)):
        return math.inf, None
    timeout = behaviour.start_limit
    for name, unit in timeout.fields:
        if isinstance(given := report.entry.fields.get(name), int | float) and 0 < given < 2**53:
            return given * unit, f'"{name}" ({"in milliseconds" if unit < 1 else "in seconds"})'
    if (milliseconds := os.environ.get(timeout.variable or "", "")).isdecimal():
        return float(milliseconds) / 1000 or timeout.seconds, timeout.variable
    return timeout.seconds, timeout.setting
