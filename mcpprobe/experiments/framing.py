"""The experiment for a server that may frame messages as the Language Server Protocol does."""

from mcpprobe.connect.failure_probes import initialize_with_header
from mcpprobe.connect.observer import WarningCollector
from mcpprobe.connect.open import open_session
from mcpprobe.connect.wire import Wire
from mcpprobe.diagnose import silence
from mcpprobe.experiments.runner import ExperimentRunner
from mcpprobe.model.problem import Cause, Problem
from mcpprobe.model.spec import LEGACY
from mcpprobe.wire.flaws import SilentProcess


async def content_length_header(problem: Problem, runner: ExperimentRunner) -> Problem | None:
    """Send `initialize` with the header. A reply proves the cause, which replaces the timeout."""
    flaw, header = problem.flaw, ""
    if not (isinstance(flaw, SilentProcess) and problem.cause is Cause.TIMEOUT):
        return None
    if not silence.may_want_a_header(flaw):
        return None
    wire = Wire(runner.target, runner.settings, WarningCollector(runner.failed.observer))
    try:
        async with runner.trying("with a Content-Length header"):
            await open_session(wire, None)
            params = runner.failed.initialize_params(LEGACY[-1])
            if not (header := await initialize_with_header(wire, params)):
                raise TimeoutError
    finally:
        await wire.close()
    return silence.wants_a_header(flaw, problem.phase, header) if header else None
