"""The experiments. Each row returns the problem with its finding, or None if it has none."""

from dataclasses import replace

from mcpprobe.connect.open import DirectConnection
from mcpprobe.diagnose.hints import with_hint
from mcpprobe.experiments import addresses, framing, host_differences
from mcpprobe.experiments.runner import ExperimentRunner
from mcpprobe.model.problem import Problem
from mcpprobe.model.spec import HANDSHAKES, LIST_KIND_BY_METHOD

_PHASES = ("launch", "connect", *HANDSHAKES, "notifications/initialized", *LIST_KIND_BY_METHOD)

_TABLE = (
    addresses.other_loopback_address,
    addresses.other_paths,
    framing.content_length_header,
    host_differences.find_difference,
    addresses.without_bridge,
)


async def run_table(problem: Problem, failed: DirectConnection) -> Problem:
    if problem.phase not in _PHASES:
        return problem
    runner = ExperimentRunner(problem, failed)
    for row in _TABLE:
        if found := await row(problem, runner):
            has_own_hint = with_hint(found).hint != with_hint(problem).hint
            problem = with_hint(found) if has_own_hint else found
            break
    tried = [each.as_json() for each in runner.outcomes]
    return replace(problem, evidence=problem.evidence | {"tried": tried}) if tried else problem
