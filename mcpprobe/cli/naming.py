"""From the command line to the server that it names."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from mcpprobe.cli.options import HTTP_OPTIONS, STDIO_OPTIONS, ServerOptions
from mcpprobe.cli.remote import http_target
from mcpprobe.model import files
from mcpprobe.model.problem import UsageError
from mcpprobe.model.secrets import MASK, SECRETS, mask_url
from mcpprobe.model.target import StdioTarget, Target

BUNDLED = (sys.executable, "-P", str(Path(__file__).parents[1] / "hello.py"))
_BUNDLED_TOOL = "greet"

_LAUNCHER = re.compile(
    r"python[\d.]*|py|node|npx|uvx?|pipx|deno|bunx?|docker|java|dotnet|go|(ba)?sh"
)
_ADDRESS = re.compile(
    r"((?P<local>localhost|[\d.]{7,}|\[[\da-f:]+\]|[\w-]+(?=:\d))|[\w-]+(\.[\w-]+)+)"
    r"(:\d+(/|$)|/)|localhost$"
)
_SCRIPT = re.compile(r".+\.(py|[cm]?js|ts|sh|jar|exe)")


def named_target(server: str, options: ServerOptions, arguments: Sequence[str]) -> Target:
    """The server that `-s` names."""
    if not server.strip():
        raise UsageError("-s is empty.")
    if "://" in server:
        options.refuse(STDIO_OPTIONS, "is for a server that mcpprobe starts, not for a URL")
        return http_target(server, options, ["-s", mask_url(server)])
    if found := _ADDRESS.match(server):
        url = f"{'http' if found['local'] else 'https'}://{server}"
        SECRETS.add_url(url)
        SECRETS.add_arguments(arguments)
        corrected = [word.replace(server, mask_url(url)) for word in arguments]
        raise UsageError("The URL has no scheme.", _run_line(corrected))
    raise UsageError(f"{server} is not a URL.", "A server's command goes after --.")


def stdio_target(command: Sequence[str], options: ServerOptions) -> StdioTarget:
    options.refuse(HTTP_OPTIONS, "is for an HTTP server, not for one over stdio")
    if not command or not command[0]:
        raise UsageError("No command follows --.", "Name the server: -- python server.py")
    if options.cwd is not None and not os.path.isdir(options.cwd):
        raise UsageError(f"--cwd {options.cwd} is not a folder.")
    SECRETS.add_arguments(command)
    if re.match("https?://", command[0]):
        raise UsageError("What follows -- is a command.", f"For a URL: -s {mask_url(command[0])}")
    return StdioTarget(tuple(command), environment(options), options.cwd)


def environment(options: ServerOptions) -> dict[str, str]:
    variables = dict(os.environ) if options.inherit_env else {}
    for file in options.env_file or ():
        variables |= files.read_env_file(file)
    for setting in options.env or ():
        name, equals, value = setting.partition("=")
        if not name:
            raise UsageError("-e takes NAME or NAME=VALUE.")
        if not equals and name not in os.environ:
            raise UsageError(
                f"-e {name}: this shell has no such variable.", f"Use -e {name}=VALUE."
            )
        variables[name] = value if equals else os.environ[name]
    SECRETS.add_environment(variables)
    return variables


def server_words(command: Sequence[str] | None, options: ServerOptions) -> list[str]:
    """How to name the same server in another command line, with no secret in it."""
    named = [word for each in options.env or () for word in ("-e", each.partition("=")[0])]
    named += [word for file in options.env_file or () for word in ("--env-file", file)]
    named += ["--inherit-env"] * options.inherit_env
    named += ["--insecure"] * options.insecure
    for line in options.header or ():
        named += ["-H", f"{line.partition(':')[0]}: {MASK}"]
    for name in ("cwd", "protocol", "token_env", "transport", "cacert"):
        named += [f"--{name.replace('_', '-')}", value] if (value := getattr(options, name)) else []
    named += ["-s", mask_url(options.server)] if options.server else []
    return named + (["--", *map(SECRETS.mask, command)] if command else [])


def misplaced_server(arguments: Sequence[str], start: int) -> UsageError | None:
    """The corrected line, if the server was named from `start` on with no `--` or `-s`."""
    word, rest = arguments[start], list(arguments[start + 1 :])
    SECRETS.add_arguments(arguments)
    if re.match(r"https?://|localhost:\d", word):
        url = word if "://" in word else f"http://{word}"
        corrected, what = ["-s", mask_url(url), *rest], "A server's URL goes after -s."
    elif _looks_like_command(word):
        own = [each for each in rest if each in ("--json", "--trace", "--strict")]
        corrected = [*own, "--", word, *(each for each in rest if each not in own)]
        what = "The server's command goes after --."
    else:
        return None
    return UsageError(what, _run_line([*arguments[:start], *corrected]))


def _run_line(arguments: Sequence[str]) -> str:
    return f"Run: {shlex.join(['mcpprobe', *map(SECRETS.mask, arguments)])}"


def _looks_like_command(word: str) -> bool:
    if "=" in word or word == _BUNDLED_TOOL:
        return False
    is_path = os.path.dirname(word) != "" and os.path.isfile(word)
    is_known = _LAUNCHER.fullmatch(word.partition(" ")[0]) or _SCRIPT.fullmatch(word)
    return is_path or bool(is_known or shutil.which(word))
