"""The experiments for a server that fails as a host starts it: which difference is to blame?"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path
from typing import Any, NamedTuple

from mcpprobe.as_host import HostSettings
from mcpprobe.experiments.addresses import bridge_in
from mcpprobe.experiments.runner import ExperimentRunner
from mcpprobe.model.problem import Cause, Difference, Problem
from mcpprobe.model.spec import LEGACY
from mcpprobe.model.target import Settings, StdioTarget, Target
from mcpprobe.text import words

_NEVER_STARTED = (Cause.COMMAND_NOT_FOUND, Cause.NOT_EXECUTABLE)
_MAY_BE_THE_CLIENTS_DOING = (
    Cause.SERVER_EXITED, Cause.TIMEOUT, Cause.RPC_ERROR, Cause.HTTP_STATUS,
    Cause.UNSUPPORTED_VERSION,
)  # fmt: skip

_Start = tuple[Target, Settings]


class _Change(NamedTuple):
    """Removes one difference between the host's launch or handshake and mcpprobe's own."""

    difference: Difference
    words: str
    apply: Callable[[_Start], _Start]
    hosts_choice: str | None = None


async def find_difference(problem: Problem, runner: ExperimentRunner) -> Problem | None:
    """Find the difference from the host that makes the server work.

    All changes are tried together first, so that a server which is simply broken costs one try.
    """
    if problem.cause not in (*_NEVER_STARTED, *_MAY_BE_THE_CLIENTS_DOING):
        return None
    if not (changes := [*_launch_changes(runner.target), *_handshake_changes(problem, runner)]):
        return None
    failing: _Start = (runner.target, runner.settings)
    changed = reduce(lambda start, change: change.apply(start), changes, failing)
    together = await runner.attempt(" and ".join(each.words for each in changes), *changed)
    if together.seconds is None:
        return None
    if (await runner.attempt(together.change, *changed)).seconds is None:
        return problem.adding("Tried twice more in one way, it answered once and failed once.")
    if (await runner.attempt("with no change", *failing)).seconds is not None:
        return problem.adding("It answered when it was tried again with no change.")
    for change in changes:
        if not runner.may_go_on:
            break
        is_only = len(changes) == 1
        alone = together if is_only else await runner.attempt(change.words, *change.apply(failing))
        if alone.seconds is not None:
            said = f"It answers in {words.duration(alone.seconds)} {change.words}."
            found = problem.adding(said, hostsChoice=change.hosts_choice)
            return replace(found, difference=change.difference)
    return problem.adding(f"It answers in {words.duration(together.seconds)} {together.change}.")


def _launch_changes(target: Target) -> Iterator[_Change]:
    if not isinstance(target, StdioTarget):
        return
    if target.shell_path:
        in_shell = partial(_started_with, env=target.with_shell_path().env)
        yield _Change(Difference.PATH, "with this shell's PATH", in_shell)
    if target.may_start_here and target.cwd and Path(target.cwd).resolve() != Path.cwd():
        here = partial(_started_with, cwd=None)
        yield _Change(Difference.FOLDER, "when it starts in this folder", here, target.cwd)


def _handshake_changes(problem: Problem, runner: ExperimentRunner) -> Iterator[_Change]:
    settings, target = runner.settings, runner.target
    is_bridge = isinstance(target, StdioTarget) and bridge_in(target)
    if not isinstance(settings, HostSettings) or problem.cause in _NEVER_STARTED or is_bridge:
        return
    host = settings.behaviour
    for name in host.capabilities:
        said = f"when the client does not declare {name}"
        yield _Change(Difference.CAPABILITY, said, partial(_without, name), name)
    if host.seconds_for_discover is not None:
        said = "when the client does not send server/discover first"
        yield _Change(
            Difference.DISCOVER, said, partial(_with_behaviour, seconds_for_discover=None)
        )
    if host.asks_for != LEGACY[-1]:
        said = f"when the client asks for {LEGACY[-1]}"
        asking = partial(_with_behaviour, asks_for=LEGACY[-1], accepts_any_revision=True)
        yield _Change(Difference.REVISION, said, asking, host.asks_for)


def _started_with(start: _Start, **fields: Any) -> _Start:
    target, settings = start
    return replace(target, **fields), settings


def _without(capability: str, start: _Start) -> _Start:
    _, settings = start
    declared = settings.answerer.capabilities
    kept = {name: each for name, each in declared.items() if name != capability}
    return _with_behaviour(start, capabilities=kept)


def _with_behaviour(start: _Start, **fields: Any) -> _Start:
    target, settings = start
    assert isinstance(settings, HostSettings)
    return target, HostSettings.unattended(replace(settings.behaviour, **fields), settings, target)
