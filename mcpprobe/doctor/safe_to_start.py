"""Checks each entry as written, and decides whether and how its server is started.

An entry is trusted if the user named it or gave its file. Any other entry is started only if it
cannot run code of the current project. `_why_unsafe_to_start` judges that from the entry as
written, before anything is looked up. `_leads_into_project` judges the expanded entry.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mcpprobe.config.discovery import ConfigFile
from mcpprobe.config.entries import Entry, fault_of, is_disabled, parse_definition
from mcpprobe.config.entry_targets import Overrides, target_of
from mcpprobe.config.headers_helpers import helper_of, with_helper_headers
from mcpprobe.config.host_environment import ProjectGuard, host_variables, inherited_variables
from mcpprobe.config.placeholders import AskForInput, PlaceholderExpander
from mcpprobe.doctor import entry_checks
from mcpprobe.doctor.desktop_path import with_app_path
from mcpprobe.doctor.entry_report import EntryReport, Health
from mcpprobe.hosts.host import StartedFrom
from mcpprobe.model.problem import Failure, Problem, Reason
from mcpprobe.model.target import HttpTarget, StdioTarget, Target
from mcpprobe.secrets.registry import Secrets
from mcpprobe.text.jsontext import as_text

_USES_THE_PROJECT = "it uses this project's files; name it to start it"


def prepare_entries(
    config: ConfigFile,
    entries: Sequence[Entry],
    ask: AskForInput,
    secrets: Secrets,
    *,
    is_trusted: bool,
) -> list[EntryReport]:
    """Return a report on each entry, with a target if its server should be tried."""
    if config.problem:
        return [EntryReport(config.location, None, [config.problem.as_error()])]
    file_problems = entry_checks.check_file(config) if entries or config.repeated_keys else []
    file_problems += entry_checks.check_top_level(config)
    reports = [_prepare_entry(entry, file_problems, ask, secrets, is_trusted) for entry in entries]
    return reports or ([EntryReport(config.location, None, file_problems)] if file_problems else [])


def _prepare_entry(
    entry: Entry, file_problems: list[Problem], ask: AskForInput, secrets: Secrets, is_trusted: bool
) -> EntryReport:
    report, as_read = EntryReport(entry.location, entry), _as_its_host_reads(entry)
    report.skip_reason = _why_host_skips(as_read, is_trusted)
    if report.skip_reason:
        return report
    secrets.add_command(entry.definition.command)
    report.problems = [*file_problems, *entry_checks.check_entry(entry)]
    is_refused = any(problem.reason is Reason.ENTRY_REFUSED for problem in report.problems)
    if is_refused or entry.blocking_fault:
        return report
    if as_read.fields.get("type") == "ws":
        report.skip_reason = "mcpprobe has no WebSocket transport"
    elif (as_read.definition.url or "").startswith(entry.location.host.socket_schemes):
        report.skip_reason = "mcpprobe cannot connect through a socket or pipe"
    elif not is_trusted and (reason := _why_unsafe_to_start(as_read)):
        # An entry that its host never sees has failed already, with no need to start it.
        report.skip_reason = reason if entry.is_seen_by_host else None
    else:
        _set_target(report, as_read, ask, secrets, is_trusted)
    return report


def _as_its_host_reads(entry: Entry) -> Entry:
    host = entry.location.host
    fields = (
        host.dialect.fields_read(entry.fields)
        if host.dialect and entry.is_seen_by_host
        else entry.fields
    )
    if "cwd" in host.refuses:
        fields = {name: value for name, value in fields.items() if name != "cwd"}
    definition = parse_definition(fields, host.bare_url)
    return replace(entry, fields=fields, definition=definition, fault=fault_of(fields))


def _why_host_skips(entry: Entry, is_trusted: bool) -> str | None:
    """Say why the host would not start the entry, although nothing is wrong with it."""
    if (file := entry.overridden_by) and not entry.pending_approval:
        is_here = file.is_relative_to(Path.cwd())
        return f"{file.relative_to(Path.cwd()) if is_here else file} overrides it"
    if is_disabled(entry.fields) and not entry.blocking_fault:
        key = '"disabled" is true' if entry.fields.get("disabled") is True else '"enabled" is false'
        return f"it is disabled: {key} in {entry.location.file}"
    # An entry that nobody named starts at home, so this folder's trust has no bearing on it.
    return entry.switched_off or (
        entry.pending_approval if is_trusted and entry.is_seen_by_host else None
    )


def _why_unsafe_to_start(entry: Entry) -> str | None:
    if entry.location.project:
        return "it came with this project; name it to start it"
    runs_a_command = not entry.definition.url or helper_of(entry)
    is_in_project = entry.project and entry.project != Path.home() and runs_a_command
    expands_folders = "${folders}" in entry.location.host.placeholders
    if is_in_project or (expands_folders and "${workspaceFolder}" in str(entry.definition)):
        return _USES_THE_PROJECT
    return None


def _working_folder(entry: Entry, is_trusted: bool) -> Path:
    """Choose the folder in which the server starts.

    An untrusted entry avoids the current one, since even `npx x` could run code from a cloned
    repository there.
    """
    host = entry.location.host
    is_elsewhere = entry.project not in (None, Path.cwd(), *Path.cwd().parents)
    if is_trusted and host.started_from is StartedFrom.TERMINAL and not is_elsewhere:
        return Path.cwd()
    return entry.project or Path(host.starts_in or Path.home())


def _set_target(
    report: EntryReport, entry: Entry, ask: AskForInput, secrets: Secrets, is_trusted: bool
) -> None:
    """Give the report its target, unless the server cannot or may not be started."""
    host, folder = entry.location.host, _working_folder(entry, is_trusted)
    variables = host_variables(host, folder if is_trusted else None)
    expand = PlaceholderExpander(entry, ask, secrets, variables)
    inherited = inherited_variables(host, variables, folder)
    secrets.add_environment(inherited)
    try:
        target = target_of(replace(entry, project=folder), expand, Overrides())
    except Failure as failure:
        report.problems.append(failure.problem.as_error())
        if expand.lacks_only_inputs:
            report.skip_reason = "its host would ask for an input"
        elif expand.needs_editor:
            report.skip_reason = "it needs a value that only its host can look up"
        return
    finally:
        report.problems += entry_checks.check_placeholders(entry, expand)
    if isinstance(target, StdioTarget):
        as_written = replace(target, cwd=entry.definition.cwd and expand(entry.definition.cwd, ""))
        miswritten = entry_checks.check_command(entry, target)
        report.problems += miswritten or entry_checks.check_shell_dependence(entry, as_written)
    if not is_trusted:
        guard = ProjectGuard()
        inherited = guard.without_project_paths(inherited)
        if expand.uses_workspace or _leads_into_project(guard, entry, target, folder, inherited):
            report.skip_reason = _USES_THE_PROJECT
    if report.health not in (Health.OK, Health.WARNING):
        return
    if isinstance(target, HttpTarget):
        try:
            warn = report.problems.append
            report.target = with_helper_headers(target, entry, folder, inherited, secrets, warn)
        except Failure as failure:
            report.problems.append(failure.problem)
        return
    may_start_here = is_trusted and not entry.definition.cwd
    in_shell = replace(_inheriting(target, inherited), may_start_here=may_start_here)
    report.target = in_shell if "PATH" in target.env else with_app_path(host, in_shell)


def _inheriting(target: StdioTarget, inherited: Mapping[str, str]) -> StdioTarget:
    return replace(target, env={**inherited, **target.env})


def _leads_into_project(
    guard: ProjectGuard, entry: Entry, target: Target, folder: Path, inherited: dict[str, str]
) -> bool:
    """Return whether the server's command, or that for its headers, uses the project's files."""
    helper = helper_of(entry)
    words = as_text(entry.fields[helper.field]).split() if helper else []
    command = tuple(word.strip("\"'") for word in words)
    if command and guard.is_project_used_by(StdioTarget(command, inherited, str(folder)), {}):
        return True
    return isinstance(target, StdioTarget) and guard.is_project_used_by(
        _inheriting(target, inherited), target.env
    )
