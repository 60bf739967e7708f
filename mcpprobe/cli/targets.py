"""From the command line to the server that it names."""

import os
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mcpprobe import files
from mcpprobe.cli.options import (
    CONFIG_OPTIONS,
    HTTP_OPTIONS,
    SERVER_VARIABLE,
    STDIO_OPTIONS,
    ServerOptions,
)
from mcpprobe.cli.suggested_commands import run_line
from mcpprobe.model.problem import Failure, UsageError
from mcpprobe.model.target import HEADER_NAME, HttpTarget, StdioTarget, Target, http_target
from mcpprobe.render.reporter import Reporter
from mcpprobe.secrets.registry import Secrets, mask_url

BUNDLED = (sys.executable, "-P", str(Path(__file__).parents[1] / "hello.py"))

_ADDRESS = re.compile(
    r"((?P<local>localhost|[\d.]{7,}|\[[\da-f:]+\]|[\w-]+(?=:\d))|[\w-]+(\.[\w-]+)+)"
    r"(:\d+(/|$)|/)|localhost$"
)


def named_target(
    server: str, options: ServerOptions, arguments: Sequence[str], reporter: Reporter
) -> Target:
    """The server that `-s` names."""
    secrets = reporter.terminal.secrets
    if not server.strip():
        raise UsageError("-s is empty.")
    if "://" in server:
        options.refuse(CONFIG_OPTIONS, "is for a configured server, not for a URL")
        return _with_options(
            http_target(server, headers(options), ("-s", mask_url(server)), secrets), options
        )
    try:
        return _with_options(_configured_target(server, options, reporter), options)
    except Failure:
        if not (found := _ADDRESS.match(server)):
            raise
    url = f"{'http' if found['local'] else 'https'}://{server}"
    secrets.add_url(url)
    if options.is_server_from_variable:
        raise UsageError(f"The URL in ${SERVER_VARIABLE} has no scheme.", f"Use {mask_url(url)}")
    corrected = [word.replace(server, mask_url(url)) for word in arguments]
    raise UsageError("The URL has no scheme.", run_line(corrected))


def _configured_target(name: str, options: ServerOptions, reporter: Reporter) -> Target:
    from mcpprobe.cli.input_placeholders import input_asker
    from mcpprobe.config.discovery import find_entries, host_of, read_configs
    from mcpprobe.config.entry_targets import Overrides, target_of, terms_of
    from mcpprobe.config.headers_helpers import with_helper_headers
    from mcpprobe.config.host_environment import inherited_variables
    from mcpprobe.config.placeholders import PlaceholderExpander

    secrets = reporter.terminal.secrets
    configs = read_configs(options.config, host_of(name))
    entry = find_entries(configs, name, as_host=False)[0]
    if entry.disabled:
        raise UsageError(f"{name} is disabled in {entry.location.file}.", "Enable it there.")
    for config in configs:
        if config.problem and host_of(name) in (None, config.location.host.name):
            reporter.warn(config.problem)  # it may have defined this name too
    own = environment(replace(options, inherit_env=False), secrets)
    overrides = Overrides(own, headers(options), options.cwd)
    expand = PlaceholderExpander(entry, input_asker(options, reporter.terminal), secrets)
    target = target_of(entry, expand, overrides)
    if isinstance(target, StdioTarget):
        target = replace(target, env={**environment(options, secrets), **target.env})
    reporter.entry = replace(terms_of(entry, target), has_hosts_limits=options.as_ is not None)
    if isinstance(target, StdioTarget):
        return target
    host, folder = entry.location.host, entry.project or Path.cwd()
    inherited = inherited_variables(host, os.environ, folder)
    target = with_helper_headers(target, entry, folder, inherited, secrets, reporter.warn)
    given = {name: value.strip() for name, value in overrides.headers.items()}
    return replace(target, headers={**target.headers, **given})


def _with_options(target: Target, options: ServerOptions) -> Target:
    if isinstance(target, StdioTarget):
        options.refuse(HTTP_OPTIONS, "is for an HTTP server, not for one over stdio")
        return target
    options.refuse(STDIO_OPTIONS, "is for a server that mcpprobe starts, not for a URL")
    target = with_tls(replace(target, transport=options.transport or target.transport), options)
    if options.token_env and _is_variable_name(options.token_env):
        target = replace(target, authorization_source=f"${options.token_env}")
    elif "authorization" in headers(options):
        target = replace(target, authorization_source="--token-env" if options.token_env else "-H")
    if not target.url.startswith("https:"):
        options.refuse(["cert"], "is for an https URL")
    return target


def with_tls(target: HttpTarget, options: ServerOptions) -> HttpTarget:
    if options.cacert is not None and options.insecure:
        raise UsageError("Give --cacert or --insecure, not both.")
    if options.key is not None and options.cert is None:
        hint = "It names the key file of a client certificate. For an API key, use --token-env."
        raise UsageError("--key needs --cert.", hint)
    target = replace(
        target, cacert=options.cacert, insecure=options.insecure, cert=options.cert, key=options.key
    )
    if target.cert is not None:
        from mcpprobe.connect.http.tls import identified_context

        identified_context(target)  # a bad file is a usage error, before any server is tried
    return target


def headers(options: ServerOptions) -> dict[str, str]:
    given = {}
    for line in options.header or ():
        name, colon, value = line.partition(":")
        if not colon or not re.fullmatch(HEADER_NAME, name):
            raise UsageError("-H takes 'Name: value'.")
        given[name.lower()] = value
    if options.token_env is not None:
        if not (token := os.environ.get(options.token_env, "").strip()):
            variable = options.token_env if _is_variable_name(options.token_env) else "it"
            raise UsageError(
                f"--token-env takes a variable's name, and {variable} is empty or not set."
            )
        if "authorization" in given:
            raise UsageError("Give --token-env or an Authorization header, not both.")
        given["authorization"] = f"Bearer {token}"
    return given


def _is_variable_name(word: str) -> bool:
    """Whether a word looks like a variable's name.

    Any other may be a secret, so is never quoted.
    """
    return bool(re.fullmatch(r"[A-Z][A-Z_]*(\d{1,2}(_[A-Z_]+)?)?", word))


def stdio_target(command: Sequence[str], options: ServerOptions, secrets: Secrets) -> Target:
    options.refuse(CONFIG_OPTIONS, "needs -s NAME")
    if not command or not command[0]:
        raise UsageError("No command follows --.", "Name the server: -- python server.py")
    if options.cwd is not None and not os.path.isdir(options.cwd):
        raise UsageError(f"--cwd {options.cwd} is not a folder.")
    secrets.add_command(command)
    if re.match("https?://", command[0]):
        raise UsageError("What follows -- is a command.", f"For a URL: -s {mask_url(command[0])}")
    return _with_options(
        StdioTarget(tuple(command), environment(options, secrets), options.cwd), options
    )


def environment(options: ServerOptions, secrets: Secrets) -> dict[str, str]:
    inherited = dict(os.environ) if options.inherit_env else {}
    secrets.add_environment(inherited)
    variables: dict[str, str] = {}
    for file in options.env_file or ():
        variables |= files.read_env_file(file)
    for setting in options.env or ():
        name, equals, value = setting.partition("=")
        if not name:
            raise UsageError("-e takes NAME or NAME=VALUE.")
        if not equals and name not in os.environ:
            if not _is_variable_name(name):
                raise UsageError("-e takes NAME=VALUE, or the name of a variable that is set.")
            raise UsageError(
                f"-e {name}: this shell has no such variable.", f"Use -e {name}=VALUE."
            )
        variables[name] = value if equals else os.environ[name]
    secrets.add_environment(variables)
    return inherited | variables
