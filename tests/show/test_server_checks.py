"""The stored trace of each fault gets the cause that the live command gave."""

import errno

import pytest

from mcpprobe.wire.frames import Frame, FrameKind
from tests.show.retrace import STORED, TRACES
from tests.support.trace_problems import causes_in, server_problems


@pytest.mark.parametrize("fault", STORED, ids=lambda fault: fault.mode)
def test_fault(fault):
    *earlier, last = causes_in(TRACES / f"{fault.mode}.jsonl")
    assert last == fault.cause
    # Some faults first look like a timeout, and some come with a line that is no message.
    # A result that breaks its schema may also be lost on some hosts.
    assert set(earlier) <= {fault.cause, "timeout", "stdout-noise", "result-hazard"}


@pytest.mark.parametrize(
    ("code", "cause"), [(errno.EACCES, "not-executable"), (errno.ENOENT, "command-not-found")]
)
def test_a_launch_on_another_machine(code, cause):
    frame = Frame(
        "c", FrameKind.NOT_STARTED, 0, b"/nonesuch/server", {"errno": code, "strerror": "No"}
    )
    assert [each.problem.cause.id for each in server_problems([frame])] == [cause]
