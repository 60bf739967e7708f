"""Reads what a `docker run` command line lets through to the server."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

_SWITCHES = (
    "--detach", "--disable-content-trust", "--init", "--interactive", "--no-healthcheck",
    "--oom-kill-disable", "--privileged", "--publish-all", "--quiet", "--read-only", "--replace",
    "--rm", "--rmi", "--sig-proxy", "--tty", "--use-api-socket",
)  # fmt: skip


class ContainerRun(NamedTuple):
    engine: str
    options: list[tuple[str, str]]
    """The options before the image's name, with their values. Later ones go to the server."""

    def has(self, *names: str) -> bool:
        return any(name in names and value != "false" for name, value in self.options)

    def may_pass(self, variable: str) -> bool:
        named = (value.partition("=")[0] for name, value in self.options if name in ("-e", "--env"))
        return variable in named or self.has("--env-file", "--env-host")


def container_run(command: Sequence[str]) -> ContainerRun | None:
    engine = Path(command[0]).stem.lower()
    if engine not in ("docker", "podman") or "run" not in command:
        return None
    start = command.index("run")
    if {"compose", "mcp", "exec"} & set(command[:start]):
        return None
    return ContainerRun(engine, list(_options(list(command[start + 1 :]))))


def _options(rest: list[str]) -> Iterator[tuple[str, str]]:
    while rest and rest[0].startswith("-"):
        word = rest.pop(0)
        if short := re.fullmatch(r"-(?!-)([ditPq]*)([a-zA-Z]?)=?(.*)", word):
            switches, letter, value = short.groups()
            yield from ((f"-{switch}", "" if letter else value) for switch in switches)
            if not letter:
                continue
            name = f"-{letter}"
        else:
            name, _, value = word.partition("=")
        if not value and name not in _SWITCHES and rest and not rest[0].startswith("-"):
            value = rest.pop(0)
        yield name, value
