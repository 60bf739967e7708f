"""Values for the `${input:...}` placeholders of a config entry."""

import getpass
import sys

from mcpprobe.cli.options import ServerOptions
from mcpprobe.config.placeholders import AskForInput
from mcpprobe.model.problem import UsageError
from mcpprobe.render import escape
from mcpprobe.render.terminal import Terminal
from mcpprobe.text.jsontext import JsonObject, as_text


def input_asker(options: ServerOptions, terminal: Terminal) -> AskForInput:
    """`--input` comes first, then a person at the terminal, then the declared default."""
    if not all("=" in pair for pair in options.input or ()):
        raise UsageError("--input takes ID=VALUE.")
    known = dict(pair.split("=", 1) for pair in options.input or ())

    def ask(name: str, declared: JsonObject) -> str | None:
        default = as_text(declared.get("default")) or None
        if name not in known and terminal.can_prompt:
            question = escape.line(as_text(declared.get("description")) or name) + ": "
            if declared.get("password"):
                try:
                    answer = getpass.getpass(question, sys.stderr)
                except EOFError:
                    answer = ""
            else:
                answer = terminal.ask(question) or ""
            known[name] = answer or default or ""
        return known.get(name, default)

    return ask
