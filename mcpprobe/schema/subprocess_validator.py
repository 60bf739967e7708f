"""Runs the validator in a worker process, which may be killed at any moment."""

import contextlib
import pickle
import subprocess
import sys
import threading
import weakref
from collections.abc import Iterator

from mcpprobe.schema import worker
from mcpprobe.schema.compiler import Faults
from mcpprobe.text.jsontext import Json

_Process = subprocess.Popen[bytes]


class SubprocessValidator:
    """Validates in a child process, which is reused until a value passes its limits."""

    def __init__(self, schema: Json, seconds: float, memory: int) -> None:
        self._schema = pickle.dumps(schema)
        self._command = [sys.executable, "-P", worker.__file__, str(seconds), str(memory)]
        self._process: _Process | None = None
        self._lock = threading.Lock()

    def faults(self, value: Json) -> Faults | None:
        """Return the worker's fullest answer before it met a limit.

        Raises ValueError for a broken schema.
        """
        best = None
        with self._lock, contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            for answer in self._answers(pickle.dumps(value)):
                best = answer
        if isinstance(best, ValueError):
            raise best
        return best

    def _answers(self, value: bytes) -> Iterator[Faults | ValueError | None]:
        requests = [value] if self._process else [self._schema, value]
        process = self._process = self._process or self._start()
        assert process.stdin
        assert process.stdout
        try:
            for request in requests:
                pickle.dump(request, process.stdin)
            process.stdin.flush()
            while (answer := pickle.load(process.stdout)) is not ...:
                yield answer
        except BaseException:  # The process passed a limit, or the wait was interrupted.
            self._process = None
            self._stop()
            raise

    def _start(self) -> _Process:
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            self._command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )
        self._stop = weakref.finalize(self, _kill, process)
        return process


def _kill(process: _Process) -> None:
    with contextlib.suppress(OSError), process:
        process.kill()
