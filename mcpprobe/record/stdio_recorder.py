"""`record` over stdio: this process is the server, as far as the host can tell.

It takes over the process's streams, signals and exit. The server is started before the rest is
imported, so that the two overlap, and before there is any thread.
"""

import errno
import os
import sys
from typing import NoReturn

if sys.platform == "win32":
    from mcpprobe.record.windows_child import WindowsChild as Child
else:
    from mcpprobe.record.posix_child import PosixChild as Child

_NOT_FOUND, _NOT_RUNNABLE = 127, 126
"""A shell's statuses."""


def stand_in(command: list[str], output: str | None) -> NoReturn:
    try:
        child = Child(command)
    except OSError as error:
        from mcpprobe.record.stdio_framer import Notes

        Notes(command, Child.environment(), output).not_started(error)
        os._exit(_NOT_FOUND if error.errno == errno.ENOENT else _NOT_RUNNABLE)

    from mcpprobe.record.relay import Relay
    from mcpprobe.record.stdio_framer import Notes

    sys.setswitchinterval(0.0002)  # how long the writer's thread may keep the relay's waiting
    notes = Notes(command, Child.environment(), output)
    notes.started(child.process.pid)
    relay = Relay(child.process, notes)

    def take_signal(number: int) -> None:
        notes.signalled(number)
        if child.process.returncode is not None:
            relay.abandon()

    child.forward_signals(take_signal)
    status = child.process.wait()
    relay.drain()
    notes.exited(status)
    child.leave_as(status)
