"""`record` over stdio: this process is the server, as far as the host can tell.

It takes over the process's streams and signals. The server is started before the rest is
imported, so that the two overlap, and before there is any thread.
"""

import errno
import sys

if sys.platform == "win32":
    from mcpprobe.record.windows_child import WindowsChild as Child
else:
    from mcpprobe.record.posix_child import PosixChild as Child

_NOT_FOUND, _NOT_RUNNABLE = 127, 126
"""The statuses with which a shell exits when it cannot start a command."""


def record_stdio(command: list[str], output: str | None, *, masks: bool = True) -> int:
    """Return the status with which this process must exit at once."""
    try:
        child = Child(command)
    except OSError as error:
        from mcpprobe.record.stdio_framer import StdioFramer

        StdioFramer(command, Child.environment(), output, masks=masks).not_started(error)
        return _NOT_FOUND if error.errno == errno.ENOENT else _NOT_RUNNABLE

    from mcpprobe.record.relay import Relay
    from mcpprobe.record.stdio_framer import StdioFramer

    sys.setswitchinterval(0.0002)  # the writer's thread must not keep the relay's threads waiting
    framer = StdioFramer(command, Child.environment(), output, masks=masks)
    framer.started(child.process.pid)
    relay = Relay(child.process, framer)

    def take_signal(number: int) -> None:
        framer.signalled(number)
        if child.process.returncode is not None:
            relay.abandon()

    child.forward_signals(take_signal)
    status = child.process.wait()
    relay.drain()
    framer.exited(status)
    return child.follow_exit(status)
