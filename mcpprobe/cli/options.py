"""The options that connecting commands share, declared once."""

import math
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from mcpprobe import files
from mcpprobe.model.problem import UsageError
from mcpprobe.model.spec import REVISIONS
from mcpprobe.model.target import Settings
from mcpprobe.secrets.registry import Secrets
from mcpprobe.text import jsonc
from mcpprobe.text.jsontext import JsonObject

if TYPE_CHECKING:
    from mcpprobe.schema.arguments import Arguments

_UNITS = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30}

SERVER_VARIABLE = "MCPPROBE_SERVER"
CONFIG_OPTIONS = ("config", "input")
STDIO_OPTIONS = ("env", "env_file", "inherit_env", "cwd")
HTTP_OPTIONS = ("header", "token_env", "transport", "cacert", "insecure", "cert", "key")

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON for scripts.")]
Full = Annotated[bool, typer.Option("--full", help="Show every description whole.")]
Brief = Annotated[bool, typer.Option("--brief", help="One line each: the name and parameters.")]
Search = Annotated[
    str | None, typer.Option("--search", metavar="TEXT", help="Only those with all these words.")
]
JunitOption = Annotated[
    str | None, typer.Option("--junit", metavar="FILE", help="Also write JUnit XML.")
]
"""The file is written for the command, from `Invocation.render_junit`."""


def text_option(*names: str, metavar: str, help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(*names, metavar=metavar, help=help)
    return option


def choice_option(
    name: str, metavar: str, choices: tuple[str, ...], help: str
) -> typer.models.OptionInfo:
    def check(given: str | list[str] | None) -> str | list[str] | None:
        for value in [given] if isinstance(given, str) else given or ():
            if value not in choices:
                raise typer.BadParameter(f"{value} is not one of {', '.join(choices)}.")
        return given

    option: typer.models.OptionInfo = typer.Option(
        name,
        metavar=metavar,
        help=f"{help} One of {', '.join(choices)}.",
        callback=check,
        autocompletion=lambda: list(choices),
    )
    return option


def server_names(ctx: typer.Context) -> list[str]:
    """Return names for completion, less any with shell syntax in it, which a shell would run."""
    from mcpprobe.config.discovery import read_configs
    from mcpprobe.kept.names import open_names

    try:
        entries = [
            entry for file in read_configs(ctx.params.get("config")) for entry in file.entries
        ]
    except UsageError:
        return []
    names = {name for entry in entries for name in (entry.name, entry.label)}
    names |= set(map(str, open_names()))
    return sorted(name for name in names if re.fullmatch(r"[\w.:@/-]+", name))


def host_names() -> list[str]:
    from mcpprobe.hosts.known_hosts import HOSTS

    return [host.name for host in HOSTS]


def read_hosts(given: list[str] | None, known: Collection[str]) -> list[str]:
    """Read the values of `--host`, each of which may be a list with commas."""
    from mcpprobe.hosts.known_hosts import check_host_name

    names = [name.strip().lower() for each in given or () for name in each.split(",")]
    for name in names:
        check_host_name(name, known)
    return names


ConfigFileOption = Annotated[
    str | None, text_option("--config", metavar="FILE", help="Read only this config file.")
]


@dataclass
class ServerOptions:
    server: Annotated[
        str | None,
        typer.Option(
            "--server",
            "-s",
            metavar="SERVER",
            help="A URL, a configured NAME or HOST:NAME, or a kept @NAME.  "
            f"[default: ${SERVER_VARIABLE}]",
            autocompletion=server_names,
        ),
    ] = None
    config: ConfigFileOption = None
    input: Annotated[
        list[str] | None,
        text_option("--input", metavar="ID=VALUE", help="The value of a config's ${input:ID}."),
    ] = None
    json: JsonFlag = False
    protocol: Annotated[
        str | None, choice_option("--protocol", "REVISION", REVISIONS, "Ask for this revision.")
    ] = None
    as_: Annotated[
        str | None,
        typer.Option(
            "--as",
            metavar="HOST",
            help="Act as this host, and show what its model gets.",
            autocompletion=host_names,
        ),
    ] = None
    timeout: Annotated[
        float | None,
        text_option(
            metavar="SECONDS",
            help="Bounds the connection and each request; 0 is none.  "
            f"[default: {Settings.timeout}]",
        ),
    ] = None
    env: Annotated[
        list[str] | None,
        text_option(
            "--env",
            "-e",
            metavar="NAME[=VALUE]",
            help="Pass a variable to the server; with no value, the shell's.",
        ),
    ] = None
    env_file: Annotated[
        list[str] | None, text_option(metavar="FILE", help="Pass the variables of a .env file.")
    ] = None
    inherit_env: Annotated[
        bool, typer.Option("--inherit-env", help="Pass all of the shell's variables.")
    ] = False
    cwd: Annotated[
        str | None, text_option("--cwd", metavar="DIR", help="The server's working directory.")
    ] = None
    header: Annotated[
        list[str] | None,
        text_option("--header", "-H", metavar="'NAME: VALUE'", help="Send an HTTP header."),
    ] = None
    token_env: Annotated[
        str | None, text_option(metavar="NAME", help="Send this variable as a bearer token.")
    ] = None
    transport: Annotated[
        str | None, choice_option("--transport", "KIND", ("http", "sse"), "Detected by default.")
    ] = None
    cacert: Annotated[
        str | None, text_option("--cacert", metavar="FILE", help="Also trust this authority.")
    ] = None
    insecure: Annotated[bool, typer.Option("--insecure", help="Do not verify TLS.")] = False
    cert: Annotated[
        str | None, text_option("--cert", metavar="FILE", help="Show this client certificate.")
    ] = None
    key: Annotated[
        str | None, text_option("--key", metavar="FILE", help="Its key, if in another file.")
    ] = None
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Show the server's stderr and logs live.")
    ] = False
    quiet: Annotated[
        bool, typer.Option("--quiet", "-q", help="No notes and no progress. Warnings stay.")
    ] = False
    trace: Annotated[
        bool, typer.Option("--trace", help="Show everything on the wire, timed, on stderr.")
    ] = False
    trace_file: Annotated[
        str | None, text_option(metavar="FILE", help="Write that trace as JSON Lines.")
    ] = None
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 on any warning.")] = False
    max_message_size: Annotated[
        str, text_option(metavar="SIZE", help="Refuse a larger message.")
    ] = "32MiB"

    is_server_from_variable = False  # It has no annotation, since each field becomes an option.

    def __post_init__(self) -> None:
        _refuse_two_values("-e", self.env or (), lambda each: each.partition("=")[0])
        _refuse_two_values("--input", self.input or (), lambda each: each.partition("=")[0])
        _refuse_two_values("-H", self.header or (), lambda each: each.partition(":")[0].lower())

    def refuse(self, names: Iterable[str], why: str) -> None:
        """Raise a usage error if any of these options was given. None is silently ignored."""
        for name in names:
            if getattr(self, name) != getattr(ServerOptions, name):
                raise UsageError(f"--{name.rstrip('_').replace('_', '-')} {why}.")

    def settings(self) -> Settings:
        settings = Settings(self.protocol, max_message_size=_parse_size(self.max_message_size))
        return settings if self.timeout is None else settings.with_timeout(self.timeout or math.inf)


def _refuse_two_values(option: str, settings: Iterable[str], name_in: Callable[[str], str]) -> None:
    """Refuse two different values for one name, since the second would silently win."""
    first: dict[str, str] = {}
    for setting in settings:
        if first.setdefault(name := name_in(setting), setting) != setting:
            raise UsageError(f"{option} {name} is given more than once.", "It takes one value.")


def parse_duration(text: str, option: str) -> float:
    """Return the seconds in `90`, `90s`, `5m` or `2h`. Zero gives infinity."""
    if not (found := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(ms|s|m|h|)", text.strip().lower())):
        raise UsageError(f"{option} takes seconds, or a time such as 90s, 5m or 2h, not {text}.")
    return float(found[1]) * {"ms": 0.001, "m": 60, "h": 3600}.get(found[2], 1) or math.inf


def _parse_size(text: str) -> int:
    found = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?(?:([kmg])i?)?b?", text.strip().lower())
    size = int(float(found[1]) * _UNITS[found[2] or ""]) if found else 0
    if size < 1:
        raise UsageError(f"--max-message-size takes a size such as 500k or 64MiB, not {text}.")
    return size


@dataclass
class MetaOptions:
    meta: Annotated[
        list[str] | None,
        text_option(
            "--meta", metavar="KEY=VALUE", help="A member of the request's _meta; or KEY:=JSON."
        ),
    ] = None

    def read(self, secrets: Secrets) -> JsonObject:
        """Return the members, having registered the credentials among them."""
        members: JsonObject = {}
        for pair in self.meta or ():
            written_key, equals, text = pair.partition("=")
            key = written_key.removesuffix(":")
            if not equals or not key:
                raise UsageError("--meta takes KEY=VALUE or KEY:=JSON.")
            value = text if key == written_key else files.parse_typed(text, f"--meta {key}")
            if members.setdefault(key, value) != value:
                raise UsageError(f"--meta {key} is given more than once.", "It takes one value.")
        secrets.add_traffic(members, with_suspected=True)
        return members


@dataclass
class ArgumentOptions:
    pairs: Annotated[
        list[str] | None,
        typer.Argument(metavar="ARG", help="key=value, key:=JSON or key@=FILE; a.b is nested."),
    ] = None
    args: Annotated[
        str | None, text_option("--args", metavar="JSON", help="All arguments as one object.")
    ] = None
    args_file: Annotated[
        str | None, text_option(metavar="FILE", help="That object from a file; - is stdin.")
    ] = None
    no_validate: Annotated[
        bool, typer.Option("--no-validate", help="Send it as typed, to see how the server copes.")
    ] = False

    def read(self, secrets: Secrets) -> "Arguments":
        """Return the arguments, having registered the credentials among them."""
        from mcpprobe.schema.arguments import Arguments

        pairs = self.pairs or []
        if self.args is not None and self.args_file is not None:
            raise UsageError("Give --args or --args-file, not both.")
        from_stdin = [pair for pair in pairs if re.fullmatch(r"[^=]+@=-", pair)]
        if len(from_stdin) + (files.STDIN in (self.args, self.args_file)) > 1:
            raise UsageError("Only one argument can be read from stdin.")
        whole = None
        if file := self.args_file or (self.args == files.STDIN and self.args):
            whole = files.parse_object(files.read_text(file), file, jsonc.parse)
        elif self.args is not None or self.args_file is not None:
            parse = partial(files.parse_typed, source="--args")
            whole = files.parse_object(self.args or "", "--args", parse)
        arguments = Arguments.read(pairs, whole)
        secrets.add_traffic(arguments.as_given())
        return arguments
