"""A script that validates values under limits on time and memory, and dies if it passes them.

A call into the validator library cannot be interrupted, so costly ones are made in this process.
It imports little of mcpprobe, so that it starts quickly.
"""

import faulthandler
import os
import pickle
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

import jsonschema_rs

from mcpprobe.schema.compiler import MOST_FAULTS, Faults, compile_schema

_MEMORY_PER_INPUT_BYTE = 20
_LONGEST_STALL = 15
"""This limit is in seconds of real time, since a process that is stuck uses no processor time."""
_UNLOCATED = "the value does not fit the schema, and finding where would take too long"


def _progressive_answers(
    validator: jsonschema_rs.Validator, schema: Any, value: Any
) -> Iterator[Faults | None]:
    """Yield the verdict, then the first reason, then more, since each may cost far more to find.

    The caller keeps the last answer that arrives. None means that the verdict is unknown after all.
    """
    if validator.is_valid(value):
        yield []
        return
    yield [((), _UNLOCATED)]
    from mcpprobe.schema.violations import explain  # A valid value has no use for this module.

    try:
        validator.validate(value)
    except jsonschema_rs.ValidationError as first:
        if _hit_backtrack_limit(first):
            yield None
            return
        yield explain([first], schema)
    errors = islice(validator.iter_errors(value), MOST_FAULTS)
    yield explain((error for error in errors if not _hit_backtrack_limit(error)), schema)


def _hit_backtrack_limit(error: jsonschema_rs.ValidationError) -> bool:
    """The library reports a pattern that backtracks past its limit as if it did not match."""
    if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.BacktrackLimitExceeded):
        return True
    return any(
        _hit_backtrack_limit(each)
        for branch in getattr(error.kind, "context", ())
        for each in branch
    )


@contextmanager
def _resource_limits(seconds: float, memory: int) -> Iterator[None]:
    if sys.platform == "win32":
        faulthandler.dump_traceback_later(seconds, exit=True)
        yield
        faulthandler.cancel_dump_traceback_later()
        return
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    usual, ceiling = resource.getrlimit(resource.RLIMIT_AS)
    # This fails if the user's own limit is lower. macOS also refuses a limit that is below what the
    # process has already mapped, so there only the time may be bounded.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_AS, (memory, ceiling))
    signal.setitimer(signal.ITIMER_PROF, seconds)
    signal.alarm(_LONGEST_STALL)
    yield
    signal.alarm(0)
    signal.setitimer(signal.ITIMER_PROF, 0)
    resource.setrlimit(resource.RLIMIT_AS, (usual, ceiling))


def _serve(seconds: float, memory: int) -> None:
    """Read a schema and then values. Reply to each value with its answers and then `Ellipsis`."""

    def send(answer: object) -> None:
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()

    pickled_schema = pickle.load(sys.stdin.buffer)
    schema = pickle.loads(pickled_schema)
    validator = None
    while True:
        pickled = pickle.load(sys.stdin.buffer)
        room = memory + _MEMORY_PER_INPUT_BYTE * (len(pickled_schema) + len(pickled))
        with _resource_limits(seconds, room):
            try:
                validator = validator or compile_schema(schema)
                for answer in _progressive_answers(validator, schema, pickle.loads(pickled)):
                    send(answer)
            except ValueError:
                send(ValueError())
        send(...)


if __name__ == "__main__":
    # Rust deadlocks if it writes a backtrace when it is out of memory.
    os.environ["RUST_BACKTRACE"] = "0"
    _serve(float(sys.argv[1]), int(sys.argv[2]))
