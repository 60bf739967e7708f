"""Commands for the servers that hosts are configured with."""

from itertools import count
from typing import Annotated

import typer

from mcpprobe.cli.context import Invocation, MultiServerContext
from mcpprobe.cli.input_placeholders import input_asker
from mcpprobe.cli.options import (
    ConfigFileOption,
    JsonFlag,
    JunitOption,
    host_names,
    read_hosts,
    server_names,
    text_option,
)
from mcpprobe.cli.targets import with_tls
from mcpprobe.config.discovery import ConfigFile, find_entries, host_of, read_configs
from mcpprobe.config.entries import Entry
from mcpprobe.config.locations import Location
from mcpprobe.kept.names import open_names
from mcpprobe.model.problem import ExitStatus, Failure
from mcpprobe.model.target import HttpTarget
from mcpprobe.render import views
from mcpprobe.render.reporter import Wait
from mcpprobe.secrets.registry import Secrets, mask_url
from mcpprobe.text.jsontext import JsonObject


def servers(run: Invocation, config: ConfigFileOption = None, json: JsonFlag = False) -> None:
    """List the configured servers and the open connections.

    Examples:
      mcpprobe servers
      mcpprobe servers --json --config .vscode/mcp.json
    """
    rows = []
    for file in read_configs(config):
        if file.problem and config:
            raise Failure(file.problem)
        if file.problem:
            run.reporter.warn(file.problem)
        rows += [_row(file.location, entry) for entry in file.entries]
    for name in () if config else open_names():
        rows.append(
            {"name": str(name), "host": "open", "file": None, "transport": None}
            | name.read_record()
        )
    run.present({"servers": rows}, lambda: views.servers.servers_table(rows))


async def doctor(
    context: MultiServerContext,
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="NAME", help="NAME or HOST:NAME.", autocompletion=server_names),
    ] = None,
    host: Annotated[
        list[str] | None, text_option("--host", metavar="HOST", help="Only this host's entries.")
    ] = None,
    junit: JunitOption = None,
) -> ExitStatus:
    """Try the configured servers as their hosts would.

    An entry that came with the project is only read, unless it is named or its file is given.

    Examples:
      mcpprobe doctor
      mcpprobe doctor cursor:github --timeout 10
      mcpprobe doctor --config .mcp.json --strict --junit doctor.xml
      mcpprobe doctor --host codex
    """
    # Help imports this file, and must not wait for these, which load the SDK.
    from mcpprobe.doctor import risks
    from mcpprobe.doctor.entry_report import Health, host_totals
    from mcpprobe.doctor.live_checks import try_servers
    from mcpprobe.doctor.safe_to_start import prepare_entries

    options, secrets = context.options, context.terminal.secrets
    configs = _configs_of(read_hosts(host, host_names()), options.config, names or [])
    chosen = [entry for name in names or () for entry in find_entries(configs, name)]
    ask, is_trusted = input_asker(options, context.terminal), bool(names or options.config)
    reports = []
    for config in configs:
        entries = [each for each in config.entries if not names or each in chosen]
        if entries or not names:
            reports += prepare_entries(config, entries, ask, secrets, is_trusted=is_trusted)
        elif config.problem:
            context.reporter.warn(config.problem)  # it may have defined these names too
    risks.flag_credentials(reports, secrets)
    for report in reports:
        if isinstance(report.target, HttpTarget):
            report.target = with_tls(report.target, options)

    total, finished = sum(report.target is not None for report in reports), count()
    context.reporter.wait = wait = Wait("Trying servers")

    def advance() -> None:
        wait.fraction = (done := next(finished)) / (total or 1)
        wait.detail = f"{done} of {total}"

    advance()
    await try_servers(reports, context.settings, context.reporter, advance)
    context.reporter.wait = None

    risks.add_notes(reports)
    totals = host_totals(reports)
    if context.reporter.json:
        rows = [
            _row(each.location, each.entry) | views.servers.entry_json(each, secrets)
            for each in reports
        ]
        hosts = list(map(views.servers.total_json, totals))
        context.terminal.show_json({"servers": rows, "hosts": hosts})
    else:
        lines = views.servers.doctor_report(reports, totals, context.terminal.stdout)
        context.terminal.output("".join(lines))
    has_failed = any(each.health is Health.FAILED for each in reports)
    fails_as_untried = options.strict and not (total or has_failed)
    if fails_as_untried:
        context.reporter.note(views.servers.NONE_TRIED)
    context.render_junit = lambda: views.servers.doctor_junit(
        reports, secrets, is_strict=options.strict, fails_as_untried=fails_as_untried
    )
    context.reporter.warned |= any(each.has_warning for each in reports)
    return ExitStatus.FAILED if has_failed or fails_as_untried else ExitStatus.OK


def _configs_of(hosts: list[str], config: str | None, names: list[str]) -> list[ConfigFile]:
    """Read the files of these hosts. A `--config` file is read once as each of them."""
    if not hosts:
        return read_configs(config, host_of(names[0]) if names else None)
    read = ((host, each) for host in dict.fromkeys(hosts) for each in read_configs(config, host))
    return [each for host, each in read if each.location.host.name == host]


def _row(location: Location, entry: Entry | None) -> JsonObject:
    row = {
        "name": entry and entry.name,
        "host": location.host.name,
        "file": str(location.file),
        "transport": entry and entry.transport,
    }
    if entry is None:
        return row
    defined = entry.definition
    own_secrets = Secrets()
    own_secrets.add_command(defined.command)
    own_secrets.add_environment(defined.env)
    what: JsonObject = {"url": mask_url(defined.url)} if defined.url else {}
    what = what or {"command": own_secrets.mask_command(defined.command)}
    return {**row, **what, "disabled": entry.disabled}
