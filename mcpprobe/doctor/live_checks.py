"""Connects to the servers as their hosts would, several at once, and judges their answers."""

import asyncio
import math
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from mcpprobe.as_host import HostSettings
from mcpprobe.client.client import Client
from mcpprobe.config.entries import Entry
from mcpprobe.config.entry_targets import terms_of
from mcpprobe.connect.connection import Connection
from mcpprobe.connect.observer import Observer, WarningCollector
from mcpprobe.connect.open import connect
from mcpprobe.diagnose.hints import explain, restate
from mcpprobe.doctor import desktop_path, tool_checks
from mcpprobe.doctor.entry_report import EntryReport, ServerSummary
from mcpprobe.hosts.behaviour import HostBehaviour
from mcpprobe.hosts.host import Host
from mcpprobe.hosts.known_hosts import hosts_deferring
from mcpprobe.model.problem import Cause, Difference, Failure, Problem, Reason
from mcpprobe.model.spec import PROMPTS, RESOURCES, TEMPLATES, TOOLS
from mcpprobe.model.target import Settings, StdioTarget, Target
from mcpprobe.text.jsontext import as_text, dig
from mcpprobe.text.tokens import estimate_tokens

_SECONDS_TO_START = 1
"""After this long a server is likely waiting rather than working, so the next may start."""
_SECONDS_IDLE = 0.5


async def try_servers(
    reports: Sequence[EntryReport],
    settings: Settings,
    observer: Observer,
    on_finished: Callable[[], None],
) -> None:
    """Try the server of each report that has a target, and add the outcome to the report."""
    # Too many servers that start at once would starve each other into timeouts.
    starting = asyncio.Semaphore((os.cpu_count() or 1) + 1)

    async def try_in_turn(report: EntryReport, entry: Entry, target: Target) -> None:
        async with starting:
            trying = group.create_task(
                _try_with_each_path(report, entry, target, settings, observer)
            )
            await asyncio.wait([trying], timeout=_SECONDS_TO_START)
        await trying
        on_finished()

    async with asyncio.TaskGroup() as group:
        for report in reports:
            if report.entry and report.target:
                group.create_task(try_in_turn(report, report.entry, report.target))


async def _try_with_each_path(
    report: EntryReport, entry: Entry, target: Target, settings: Settings, observer: Observer
) -> None:
    """Try the server. If a desktop app's PATH is why it fails, examine it with the shell's."""
    if not (isinstance(target, StdioTarget) and target.shell_path):
        await _try_server(report, entry, target, settings, observer)
        return
    in_shell = target.with_shell_path()
    retry, stderr = replace(report, problems=list(report.problems)), ""
    if not desktop_path.is_found_only_in_shell(target, in_shell):
        await _try_server(report, entry, target, settings, observer)
        if not (blamed := [each for each in report.problems if each.difference is Difference.PATH]):
            return
        stderr = as_text(blamed[0].evidence.get("stderr"))
    await _try_server(retry, entry, in_shell, settings, observer)
    host, works = report.location.host, retry.server is not None
    problem = desktop_path.needs_shell_path(host, target, in_shell, stderr, works_in_shell=works)
    report.problems = [*retry.problems, problem]
    report.server = None if problem.is_error else retry.server


async def _try_server(
    report: EntryReport, entry: Entry, target: Target, settings: Settings, observer: Observer
) -> None:
    host, (seconds, setting) = report.location.host, _startup_timeout(report)
    as_host = _host_settings(host, target, settings, min(seconds, settings.timeout))
    collector, problems = WarningCollector(observer, shows_waits=False), []
    try:
        async with connect(target, as_host, collector) as connection:
            await _examine(report, entry, connection)
            if isinstance(target, StdioTarget) and (ended := await _idle_exit(connection)):
                problems.append(ended)
            elif host.behaviour and host.behaviour.pings_when_listing:
                await _ping(connection, host.behaviour)
    except Failure as failure:
        problems.append(failure.problem.as_error())
    told = {problem.cause for problem in problems}
    problems += (each.as_warning() for each in collector.warnings if each.cause not in told)
    for problem in problems:
        problem = terms_of(entry, target).reword(problem)
        if problem.cause is Cause.TIMEOUT and seconds < math.inf and not problem.difference:
            limit = f"{host.name} gives up after {seconds:g} s, which {setting} changes."
            if seconds > settings.timeout:
                limit = f"{host.name} waits {seconds:g} s, which is longer than this run did."
            problem = replace(problem, hint=f"{limit} {problem.hint}")
        report.problems.append(problem)


async def _examine(report: EntryReport, entry: Entry, connection: Connection) -> None:
    """Send the requests that the host sends after its handshake, and judge the answers."""
    client, handshake, host = Client(connection), connection.handshake, entry.location.host
    listed = (await client.list_all(TOOLS))["tools"]
    tools = tool_checks.enabled_tools(entry, listed)
    report.server = ServerSummary(
        handshake.revision,
        connection.settings.secrets.mask(dig(handshake.document, "serverInfo", "version")),
        tools,
        estimate_tokens(tools),
        round(handshake.seconds * 1000),
        is_deferred=host.name in (each.name for each in hosts_deferring(tools)),
    )
    tool_checks.judge_tools(report, entry, as_text(handshake.result.get("instructions")))
    report.problems += tool_checks.none_enabled(entry, listed)
    if not (listed or await _offers_more_than_tools(connection)):
        message = "It offers no tools, prompts or resources."
        connection.observer.warn(explain(Reason.NO_TOOLS, message, TOOLS.method))


async def _offers_more_than_tools(connection: Connection) -> bool:
    for kind in (PROMPTS, RESOURCES, TEMPLATES):
        if connection.handshake.declares(kind.capability):
            with suppress(Failure):
                if (await Client(connection).request(kind.method)).result.get(kind.key):
                    return True
    return False


async def _ping(connection: Connection, behaviour: HostBehaviour) -> None:
    connection.stop_investigating()
    try:
        await connection.request("ping", timeout=behaviour.seconds_to_be_listed)
    except Failure as failure:
        message = f"{behaviour.title}'s mcp list sends ping, and older releases show the server "
        message += f"as disconnected if that fails. {failure.problem.message}"
        connection.observer.warn(explain(Reason.PING_FAILED, message, "ping"))


async def _idle_exit(connection: Connection) -> Problem | None:
    """Return a problem if the server ends by itself while the host has nothing to ask."""
    await asyncio.sleep(_SECONDS_IDLE)
    if not (ended := connection.ended):
        return None
    message = f"It listed its tools, and then ended with its stdin still open. {ended.message}"
    return replace(restate(ended, Reason.EXITS_WHEN_IDLE, message), phase=None)


def _host_settings(host: Host, target: Target, settings: Settings, timeout: float) -> Settings:
    if not host.behaviour:
        return replace(settings, timeout=timeout)
    return HostSettings.unattended(host.behaviour, settings.with_timeout(timeout), target)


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
