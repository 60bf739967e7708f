"""Stands between the SDK's `stdio_client` and the server, as a process of its own.

`stdio_client` hides the exit status, raw bytes and unfinished lines, has no size limit and
leaks grandchildren. So it talks to this script, which starts the server, relays its stdin and
stdout, and reports all that happens on its own stderr. Except on Windows, the script is started
before the SDK is imported, and is handed `stdio_client`'s pipes over the socket on its stdin.

Invariants:
- Standard library only, and little of that: it runs under `python -I -S` on every command.
  On Windows it also imports `model.windows_command`, which keeps the same rule.
- The server sees nothing of it. Its environment comes whole in numbered variables, because
  Python adds to its own, and a command line is public.
- Bytes are reported before they are relayed. Except on Windows, what the server wrote to stderr
  before a reply is reported before that reply.
- When its stdin closes, even because mcpprobe was killed, the server and its children end.
"""

import os
import select
import signal
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import SimpleQueue

HEADER = struct.Struct("!cdI")
"""Before each report: its kind, its time and the length of its payload."""
STARTED, NOT_STARTED, STDIN_CLOSED, STDOUT, STDOUT_CLOSED, OVERFLOW, STDERR, EXITED = (
    bytes([kind]) for kind in b"SNIOCLEX"
)
STDIN_STATE = b"U"
"""On Linux, the answer to SIGURG: the unread bytes in the server's stdin, and that pipe's inode."""
FIRST = (STARTED, NOT_STARTED)
VARIABLE_PREFIX = "MCPPROBE_TAP_"

# On Windows the SDK kills the tap after 4 s, so the first two must add up to less.
_SECONDS_TO_SAVE = 2.0
_SECONDS_AFTER_SIGTERM = 1.0
_SECONDS_TO_DRAIN = 0.5
_CHUNK = 65536

_reporting = threading.Lock()


def _write(descriptor: int, data: bytes) -> None:
    """Write all the data. A closed pipe is ignored, since the server must still be ended."""
    with suppress(OSError):
        while data:
            data = data[os.write(descriptor, data) :]


def _report(kind: bytes, payload: bytes = b"") -> None:
    with _reporting:
        _write(2, HEADER.pack(kind, time.time(), len(payload)) + payload)


def _chunks(descriptor: int) -> Iterator[bytes]:
    with suppress(OSError):
        yield from iter(lambda: os.read(descriptor, _CHUNK), b"")


if sys.platform != "win32":

    def _receive_pipes() -> None:
        import socket

        with suppress(OSError), socket.socket(fileno=os.dup(0)) as sender:
            for own, received in enumerate(socket.recv_fds(sender, 1, 2)[1]):
                os.dup2(received, own)
                os.close(received)


def _in_background(work: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


class ProcessTree:
    """The server and all that it started. The platforms differ here and nowhere else."""

    def __init__(self, server: "subprocess.Popen[bytes]") -> None:
        self._server = server
        if sys.platform == "linux":
            # Adopt orphans, so that a child that left the process group is still found.
            with suppress(ImportError, OSError, AttributeError):
                import ctypes

                set_child_subreaper = 36
                ctypes.CDLL(None).prctl(set_child_subreaper, 1, 0, 0, 0)

    def end(self) -> None:
        if sys.platform == "win32":
            self._server.kill()  # The SDK's job object ends the rest when the tap exits.
        else:
            for number, seconds in (signal.SIGTERM, _SECONDS_AFTER_SIGTERM), (signal.SIGKILL, 0.5):
                deadline = time.monotonic() + seconds
                signalled: set[int] = set()
                while (living := self._living()) and time.monotonic() < deadline:
                    for pid in living - signalled:
                        with suppress(OSError):
                            os.kill(pid, number)
                    signalled |= living
                    time.sleep(0.005)

    if sys.platform != "win32":

        def _living(self) -> set[int]:
            """The process group, as a negative id, and the adopted children outside it."""
            living = set()
            for child in self._children() - {self._server.pid}:
                with suppress(OSError):
                    if (
                        not os.waitpid(child, os.WNOHANG)[0]
                        and os.getpgid(child) != self._server.pid
                    ):
                        living.add(child)
            with suppress(OSError):
                os.killpg(self._server.pid, 0)
                living.add(-self._server.pid)
            return living

    @staticmethod
    def _children() -> set[int]:
        with suppress(OSError), open(f"/proc/self/task/{os.getpid()}/children") as listing:
            return set(map(int, listing.read().split()))
        return set()


class Tap:
    """Relays a running server's stdin and stdout, and reports them with its stderr and exit."""

    def __init__(self, server: "subprocess.Popen[bytes]", limit: int) -> None:
        assert server.stdin and server.stdout and server.stderr  # noqa: PT018
        self._server, self._limit = server, limit
        self._stdin, self._stdout, self._stderr = server.stdin, server.stdout, server.stderr
        # A queue, so that a server that stops reading cannot hide the end of our own stdin.
        self._for_server: SimpleQueue[bytes] = SimpleQueue()
        self._fed = 0
        self._reading_stderr = threading.Lock()
        self._over = threading.Event()

    def run(self) -> None:
        for name in ("SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT"):
            if number := getattr(signal, name, None):
                signal.signal(number, lambda *_: self._for_server.put(b""))
        if sys.platform == "linux":
            signal.signal(signal.SIGURG, lambda *_: _in_background(self._report_stdin))
        _in_background(self._take_input)
        _in_background(self._feed_server)
        readers = [_in_background(self._relay_stdout), _in_background(self._report_stderr)]
        processes = ProcessTree(self._server)
        waiter = _in_background(self._await_exit)
        self._over.wait()
        waiter.join(_SECONDS_TO_SAVE)
        was_stopped = waiter.is_alive()
        processes.end()
        for thread in (waiter, *readers):
            thread.join(_SECONDS_TO_DRAIN)
        _report(EXITED, b"%d %d" % (self._server.returncode or 0, was_stopped))

    def _await_exit(self) -> None:
        self._server.wait()
        self._over.set()

    def _take_input(self) -> None:
        if sys.platform != "win32":
            _receive_pipes()
        queued = 0
        for chunk in _chunks(0):
            if queued == self._fed and self._fits_at_once(chunk):  # This saves waking a thread.
                _write(self._stdin.fileno(), chunk)
            else:
                queued += 1
                self._for_server.put(chunk)
        _report(STDIN_CLOSED)
        self._for_server.put(b"")
        self._over.set()

    def _fits_at_once(self, chunk: bytes) -> bool:
        if sys.platform == "win32" or self._stdin.closed:
            return False
        return len(chunk) <= select.PIPE_BUF and any(select.select([], [self._stdin], [], 0))

    def _feed_server(self) -> None:
        for chunk in iter(self._for_server.get, b""):
            _write(self._stdin.fileno(), chunk)
            self._fed += 1
        self._stdin.close()
        self._over.set()

    if sys.platform == "linux":

        def _report_stdin(self) -> None:
            import fcntl
            import termios

            with suppress(OSError, ValueError):
                [unread] = struct.unpack("i", fcntl.ioctl(self._stdin, termios.FIONREAD, bytes(4)))
                _report(STDIN_STATE, b"%d %d" % (unread, os.fstat(self._stdin.fileno()).st_ino))

    def _relay_stdout(self) -> None:
        line_length, stderr = 0, [self._stderr.fileno()]
        for chunk in _chunks(self._stdout.fileno()):
            if line_length + len(chunk) > self._limit:
                first, *others = map(len, chunk.split(b"\n"))
                if max([line_length + first, *others]) > self._limit:
                    _report(OVERFLOW, chunk[:1000])
                    self._stdout.close()
                    return
            newline = chunk.rfind(b"\n")
            line_length = len(chunk) + (line_length if newline < 0 else -newline - 1)
            if sys.platform != "win32" and (
                select.select(stderr, (), (), 0)[0] or self._reading_stderr.locked()
            ):
                self._report_waiting_stderr()
            _report(STDOUT, chunk)
            _write(1, chunk)
        _report(STDOUT_CLOSED)

    def _report_stderr(self) -> None:
        if sys.platform == "win32":
            for chunk in _chunks(self._stderr.fileno()):
                _report(STDERR, chunk)
        else:
            while select.select([self._stderr], (), ()) and self._report_waiting_stderr():
                pass

    def _report_waiting_stderr(self) -> bool:
        """Report what waits on stderr, and say whether that is still open."""
        with self._reading_stderr:
            if not select.select([self._stderr], (), (), 0)[0]:
                return True
            if chunk := os.read(self._stderr.fileno(), _CHUNK):
                _report(STDERR, chunk)
            return bool(chunk)


def _for_popen(command: list[str], cwd: str, env: dict[str, str]) -> list[str] | str:
    if sys.platform == "win32":
        sys.path.append(os.path.join(os.path.dirname(__file__), *[os.pardir] * 3))
        from mcpprobe.model.windows_command import command_line

        return command_line(command, cwd, env)
    return command


def main() -> None:
    """Its arguments are the limit on a line's length, the working directory and the command."""
    limit, cwd, *command = sys.argv[1:]
    passed = (value for name, value in os.environ.items() if name.startswith(VARIABLE_PREFIX))
    env = dict(each.split("=", 1) for each in passed)
    try:
        server = subprocess.Popen(
            _for_popen(command, cwd, env),
            env=env,
            cwd=cwd or None,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        _report(NOT_STARTED, f"{error.errno or 0} {error.strerror}".encode())
    else:
        _report(STARTED, b"%d" % server.pid)
        Tap(server, int(limit)).run()
    os._exit(0)  # Threads may be blocked on pipes that others still hold.
