"""Runs a command's coroutine, and winds it down on a signal."""

import asyncio
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

from mcpprobe.model.problem import ExitStatus
from mcpprobe.render.reporter import Reporter

_STATUSES = {signal.SIGINT: ExitStatus.INTERRUPTED, signal.SIGTERM: ExitStatus.TERMINATED}
if sys.platform == "win32":
    _STATUSES[signal.SIGBREAK] = ExitStatus.INTERRUPTED
else:
    _STATUSES[signal.SIGHUP] = ExitStatus.HUNG_UP
_SECONDS_A_FRAME = 0.1
_SECONDS_TO_WIND_DOWN = 8


def run_to_end(
    command: Coroutine[Any, Any, ExitStatus | None], reporter: Reporter
) -> ExitStatus | None:
    """Run a command to its end.

    The first signal cancels its requests and lets its servers exit. A second exits at once, and the
    tap then ends the servers.
    """
    logging.disable()  # The SDK logs a traceback for each flaw that we explain in words.
    loop = asyncio.new_event_loop()
    task = loop.create_task(command)
    stopped: ExitStatus | None = None
    bugs: list[BaseException] = []

    def stop(number: int, _: object) -> None:
        nonlocal stopped
        if stopped:
            os._exit(stopped)
        stopped = _STATUSES[signal.Signals(number)]
        # The loop may be blocked on a stream that nobody reads.
        threading.Timer(_SECONDS_TO_WIND_DOWN, os._exit, [stopped]).start()
        interrupt(task, again=True)

    def crash(_: object, context: dict[str, Any]) -> None:
        """Raise the exception of a callback, which would otherwise show only as a timeout."""
        if "exception" in context and "future" not in context:
            bugs.append(context["exception"])
            task.cancel()

    def animate() -> None:
        reporter.animate()
        loop.call_later(_SECONDS_A_FRAME, animate)

    for number in _STATUSES:
        if number == signal.SIGINT or signal.getsignal(number) is not signal.SIG_IGN:  # as by nohup
            signal.signal(number, stop)
    loop.set_exception_handler(crash)
    if reporter.terminal.stderr.is_terminal:
        loop.call_soon(animate)
    try:
        return loop.run_until_complete(task)
    except asyncio.CancelledError:
        if bugs:
            raise bugs[0] from None
        return stopped
    finally:
        reporter.on_wait(None)
        reporter.animate()


@contextmanager
def on_ctrl_c(react: Callable[[], None]) -> Iterator[None]:
    """Have Ctrl-C call `react`, in place of ending the command."""
    usual = signal.signal(signal.SIGINT, lambda *_: react())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)


def interrupt(task: "asyncio.Task[Any]", *, again: bool = False) -> None:
    """Cancel a task from a signal's handler: with `again`, even if it is being cancelled."""
    loop = task.get_loop()
    if asyncio.current_task(loop) is task:
        raise asyncio.CancelledError  # It may be blocked on a read or a write.
    loop.call_soon_threadsafe(lambda: (again or not task.cancelling()) and task.cancel())
