"""Command lines that mcpprobe writes for the user to run, with no secret in them."""

import os
import re
import shutil
from collections.abc import Sequence
from itertools import takewhile

from mcpprobe.cli.options import ServerOptions
from mcpprobe.model.problem import UsageError
from mcpprobe.secrets.masks import MASK
from mcpprobe.secrets.registry import Secrets, mask_url
from mcpprobe.text import quoting

_BUNDLED_TOOL = "greet"
_LAUNCHER = re.compile(
    r"python[\d.]*|py|node|npx|uvx?|pipx|deno|bunx?|docker|java|dotnet|go|(ba)?sh"
)
_SCRIPT = re.compile(r".+\.(py|[cm]?js|ts|sh|jar|exe)")


def server_words(
    command: Sequence[str] | None, options: ServerOptions, secrets: Secrets
) -> list[str]:
    """Return the words that name this server in another command line, without secrets."""
    named = [word for each in options.env or () for word in ("-e", _variable(each, secrets))]
    named += [word for file in options.env_file or () for word in ("--env-file", file)]
    named += ["--inherit-env"] * options.inherit_env
    named += ["--insecure"] * options.insecure
    for line in options.header or ():
        named += ["-H", f"{line.partition(':')[0]}: {MASK}"]
    for name in ("config", "cwd", "protocol", "token_env", "transport", "cacert", "cert", "key"):
        named += [f"--{name.replace('_', '-')}", value] if (value := getattr(options, name)) else []
    named += ["--as", options.as_] if options.as_ else []
    if options.server:
        masked = mask_url(options.server)
        # A masked URL cannot be run, so the variable is left to supply the whole one.
        if masked == options.server or not options.is_server_from_variable:
            named += ["-s", masked]
    return named + (["--", *secrets.mask_command(command)] if command else [])


def _variable(setting: str, secrets: Secrets) -> str:
    """Write an `-e` setting, with only its name if the value is a credential."""
    is_harmless = secrets.mask_command(["-e", setting])[1] == setting and setting.isprintable()
    return setting if is_harmless else setting.partition("=")[0]


def misplaced_server(arguments: Sequence[str], word: str) -> UsageError | None:
    """Return an error with the corrected line, if this word is a server that lacks `--` or `-s`."""
    if word not in arguments[1:]:  # It is what the parser has left of an unknown option.
        return None
    start = arguments.index(word, 1)
    rest = list(arguments[start + 1 :])
    if re.match(r"https?://|localhost:\d", word):
        url = word if "://" in word else f"http://{word}"
        corrected, what = ["-s", mask_url(url), *rest], "A server's URL goes after -s."
    elif re.fullmatch(r"@[\w.-]+", word):
        corrected, what = ["-s", word, *rest], "A kept connection's name goes after -s."
    elif _looks_like_command(word):
        own = [each for each in rest if each in ("--json", "--trace", "--strict")]
        corrected = [*own, "--", *_runnable(word), *(each for each in rest if each not in own)]
        what = "The server's command goes after --."
    else:
        return None
    return UsageError(what, run_line([*arguments[:start], *corrected]))


def _runnable(word: str) -> list[str]:
    """Put the interpreter before a script that cannot be run by itself."""
    from mcpprobe.diagnose.launch_failures import INTERPRETERS

    if shutil.which(word) or " " in word:
        return [word]
    return [*INTERPRETERS.get(os.path.splitext(word)[1], "").split(), word]


def run_line(arguments: Sequence[str]) -> str:
    masked = Secrets().mask_command(arguments)
    for index, word in enumerate(takewhile(lambda word: word != "--", arguments)):
        # Our own `--key FILE` is no secret, though a server's `--key` is.
        is_key = word.startswith("--key=") or arguments[index - 1] == "--key"
        if is_key and os.path.isfile(word.removeprefix("--key=")):
            masked[index] = word
    return f"Run: {quoting.join(['mcpprobe', *masked])}"


def _looks_like_command(word: str) -> bool:
    if "=" in word or word == _BUNDLED_TOOL:
        return False
    is_data = word.lower().endswith(".json") or (
        os.path.isfile(word) and not os.access(word, os.X_OK)
    )
    is_known = _LAUNCHER.fullmatch(word.partition(" ")[0]) or _SCRIPT.fullmatch(word)
    return bool(is_known or (shutil.which(word) and not is_data))
