"""Rules for stdio."""

from mcpprobe.check.facts import Facts, NotRun
from mcpprobe.check.rule import ERROR, WARNING, Fault, rule
from mcpprobe.check.rules.common import Faults, diagnosed
from mcpprobe.model.problem import Cause
from mcpprobe.wire.messages import MISFRAMED

_SLOWEST_FAIR_START = 5
"""In seconds. Past this, the machine or the server is too slow to hold to a quick exit."""


@rule(
    "stdio/clean-stdout",
    ERROR,
    "basic/transports/stdio",
    transports=["stdio"],
    needs_connection=False,
    fix="Write only messages to stdout, one a line. Print to stderr.",
)
def clean_stdout(facts: Facts) -> Faults:
    """From launch to exit, stdout holds only messages, one a line."""
    return diagnosed(facts, Cause.STDOUT_NOISE, *MISFRAMED)


@rule(
    "stdio/exit-on-eof",
    WARNING,
    "basic/transports/stdio#shutdown",
    transports=["stdio"],
    fix="Exit when stdin ends.",
)
def exit_on_eof(facts: Facts) -> Faults:
    """The process ends within 2 s of the end of its stdin. Only 2026-07-28 spells this out."""
    if not facts.outlived_stdin:
        raise NotRun("the server was never still running when its stdin was closed")
    if any(facts.outlived_stdin):
        if facts.seconds_to_start > _SLOWEST_FAIR_START:
            raise NotRun("the server started too slowly to judge how fast it stops")
        yield Fault("the process", "was still running 2 s after its stdin closed")
