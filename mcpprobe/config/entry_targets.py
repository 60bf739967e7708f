"""Turns an entry into the target that mcpprobe connects to."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from mcpprobe import files
from mcpprobe.config.discovery import PHASE
from mcpprobe.config.entries import Entry
from mcpprobe.config.host_environment import host_variables, inherited_variables
from mcpprobe.config.oauth_clients import oauth_client_of
from mcpprobe.config.placeholders import PlaceholderExpander
from mcpprobe.config.vscode_env_file import read_vscode_env_file
from mcpprobe.diagnose.entry_terms import EntryTerms
from mcpprobe.diagnose.hints import explain
from mcpprobe.hosts.known_hosts import ANY_HOST, host_named
from mcpprobe.model.problem import Cause, Failure, Problem, UsageError
from mcpprobe.model.target import HttpTarget, StdioTarget, Target, http_target
from mcpprobe.secrets.registry import Secrets
from mcpprobe.text import quoting, words


@dataclass(frozen=True)
class Overrides:
    """What the command line sets. The entry's placeholders in these fields need no value."""

    env: Mapping[str, str] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    cwd: str | None = None


def _invalid_entry(entry: Entry, what: str) -> Problem:
    file = str(entry.location.file)
    return explain(Cause.CONFIG_INVALID, f"{entry.name} in {file}: {what}", PHASE, file=file)


def target_of(entry: Entry, expand: PlaceholderExpander, overrides: Overrides) -> Target:
    """Raises Failure if the entry is broken, or a placeholder has no value."""
    if entry.fault:
        raise Failure(_invalid_entry(entry, f"{entry.fault}."))
    try:
        return (_http_target if entry.definition.url else _stdio_target)(entry, expand, overrides)
    except UsageError as error:
        raise Failure(_invalid_entry(entry, error.problem.message)) from None


def terms_of(entry: Entry, target: Target) -> EntryTerms:
    host = entry.location.host
    name = entry.name if host is ANY_HOST else entry.label
    return EntryTerms(name, host, target, inherited_variables(host, os.environ, Path.cwd()))


def with_host_environment(host_name: str, target: Target, secrets: Secrets) -> Target:
    """Give the target that host's environment, but keep what the target sets itself."""
    if not isinstance(target, StdioTarget):
        return target
    host = host_named(host_name)
    inherited = inherited_variables(host, host_variables(host, Path.cwd()), Path.cwd())
    secrets.add_environment(inherited)
    env, cwd = {**inherited, **target.env}, target.cwd or host.starts_in
    return replace(target, env=env, cwd=cwd, may_start_here=not target.cwd)


def _stdio_target(entry: Entry, expand: PlaceholderExpander, overrides: Overrides) -> StdioTarget:
    defined, project = entry.definition, entry.project
    places = ["command", *(f"args[{index}]" for index in range(len(defined.command) - 1))]
    command = tuple(map(expand, defined.command, places))
    own = {name: text for name, text in defined.env.items() if name not in overrides.env}
    env = {name: expand(text, f"env.{name}") for name, text in own.items()}
    env_file = defined.env_file and expand(defined.env_file, "envFile")
    folder = None if overrides.cwd else defined.cwd and expand(defined.cwd, "cwd")
    _require_values(entry, expand)
    if "PATH" in env and entry.location.host.appends_to_path:
        env["PATH"] = os.pathsep.join([*os.get_exec_path(), env["PATH"]])
    read = (
        read_vscode_env_file if entry.location.host.has_vscode_env_syntax else files.read_env_file
    )
    from_file = read(os.path.join(project or "", env_file)) if env_file else {}
    passed = {name: os.environ[name] for name in defined.passed_variables if name in os.environ}
    cwd = overrides.cwd or os.path.join(project or "", folder or "") or None
    if cwd and not os.path.isdir(cwd):
        raise UsageError(f"its cwd, {cwd}, is not a folder.")
    env = {**passed, **entry.location.extension_settings(), **from_file, **env, **overrides.env}
    expand.secrets.add_command(command)
    expand.secrets.add_environment(env)
    is_array = isinstance(entry.fields.get("command"), list)
    return StdioTarget(command, env, cwd, command_is_array=is_array)


def _http_target(entry: Entry, expand: PlaceholderExpander, overrides: Overrides) -> HttpTarget:
    defined = entry.definition
    url = expand(defined.url or "", "url")
    own = {
        name: text
        for name, text in defined.headers.items()
        if name.lower() not in overrides.headers
    }
    headers = {name: expand(text, f"headers.{name}") for name, text in own.items()}
    headers |= {n: os.environ[v] for n, v in defined.header_variables.items() if v in os.environ}
    if defined.token_variable and "authorization" not in overrides.headers:
        token = expand.variable(defined.token_variable, "bearer_token_env_var")
        headers["authorization"] = f"Bearer {token}"
    _require_values(entry, expand)
    name = entry.name if entry.location.host is ANY_HOST else entry.label
    named_by = ("-s", name, "--config", str(entry.location.file))
    sse_after = entry.location.host.sse_after
    transport = None if sse_after else defined.transport
    target = http_target(url, {**headers, **overrides.headers}, named_by, expand.secrets, transport)
    return replace(target, sse_after=sse_after, oauth_client=oauth_client_of(entry, expand))


def _require_values(entry: Entry, expand: PlaceholderExpander) -> None:
    if not expand.unset:
        return
    lines = [f"{placeholder} in {place}" for placeholder, place in expand.unset]
    inputs = [re.fullmatch(r"\$\{input:(.+)\}", placeholder) for placeholder, _ in expand.unset]
    options = " ".join(f"--input {quoting.quote(found[1])}=VALUE" for found in inputs if found)
    raise Failure(
        explain(
            Cause.VARIABLE_UNSET,
            f"{entry.name} in {entry.location.file} needs a value for:\n{words.quote(lines)}",
            PHASE,
            file=str(entry.location.file),
            placeholders=[placeholder for placeholder, _ in expand.unset],
            needsEditor=expand.needs_editor or None,
            options=options if expand.lacks_only_inputs else None,
        )
    )
