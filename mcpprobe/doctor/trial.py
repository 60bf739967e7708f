"""One server, tried as one host would use it."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from mcpprobe.client.answers import Answers
from mcpprobe.client.client import Client
from mcpprobe.connect.direct import connect
from mcpprobe.connect.observer import Observer, WarningCollector
from mcpprobe.model.problem import Failure, Problem
from mcpprobe.model.spec import TOOLS, Handshake
from mcpprobe.model.target import Settings, StdioTarget, Target
from mcpprobe.text.jsontext import JsonObject


class Setback(NamedTuple):
    problem: Problem
    is_fatal: bool
    """The host will not use the server."""


@dataclass
class Trial:
    handshake: Handshake | None = None
    tools: list[JsonObject] = field(default_factory=list)
    """Those that the host gets."""
    problems: list[Setback] = field(default_factory=list)


async def try_as_host(target: Target, settings: Settings, observer: Observer) -> Trial:
    """Connect as `settings.manner` says, and list the tools. Raises no Failure.

    `settings.timeout` stands for the host's own limit, which an entry may have raised.
    """
    trial, quiet = Trial(), WarningCollector(observer, shows_waits=False)
    if settings.behaviour:
        # A server that is started away from the project is not pointed back at it by its roots.
        folder = Path((isinstance(target, StdioTarget) and target.cwd) or ".").resolve()
        behaviour = replace(settings.behaviour, seconds_to_connect=settings.timeout)
        settings = replace(
            settings, behaviour=behaviour, answerer=Answers().as_host(behaviour, folder)
        )
    try:
        async with connect(target, settings, quiet) as connection:
            trial.handshake = connection.handshake
            trial.tools = (await Client(connection).list_all(TOOLS))["tools"]
    except Failure as failure:
        trial.problems.append(Setback(failure.problem, is_fatal=True))
    trial.problems += (Setback(warning, is_fatal=False) for warning in quiet.warnings)
    return trial
