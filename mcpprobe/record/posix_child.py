"""Starts the recorded server on POSIX, with the environment and signals that the host gave us."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

assert sys.platform != "win32"

_FORWARDED = {
    signal.Signals[f"SIG{name}"]
    for name in ("HUP", "INT", "QUIT", "TERM", "USR1", "USR2", "ALRM", "ABRT", "WINCH")
}
_SET_PARENT_DEATH_SIGNAL = 1


class PosixChild:
    """The server's process, which gets our signals and whose end becomes our own."""

    def __init__(self, command: list[str]) -> None:
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _FORWARDED)
        on_child = signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if ignored, no status is kept
        self._group_signals = _GroupSignalDetector()
        die_with_parent = _parent_death_request()

        def prepare() -> None:
            die_with_parent()
            signal.signal(signal.SIGCHLD, on_child)
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command,
            bufsize=0,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env=self.environment(),
            close_fds=False,
            preexec_fn=prepare,
        )

    @staticmethod
    def environment() -> dict[str, str]:
        """Return the host's environment, without the LC_CTYPE that Python adds in the C locale."""
        with suppress(OSError), open("/proc/self/environ", "rb") as given:
            settings = (os.fsdecode(each).partition("=") for each in given.read().split(b"\0"))
            return {name: value for name, equals, value in settings if name and equals}
        variables = dict(os.environ)
        if _began_in_c_locale() and variables.get("LC_CTYPE") in ("C.UTF-8", "C.utf8", "UTF-8"):
            del variables["LC_CTYPE"]
        return variables

    def forward_signals(self, on_signal: Callable[[int], None]) -> None:
        def forward() -> None:
            while number := signal.sigwait(_FORWARDED):
                on_signal(number)
                if not self._group_signals.was_sent_to_group(number):
                    self.process.send_signal(number)

        threading.Thread(target=forward, daemon=True).start()

    def follow_exit(self, status: int) -> int:
        """If a signal ended the server, end this process by it. Otherwise return its status."""
        self._group_signals.stop()
        if status < 0:
            import resource

            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # ours would replace the server's
            with suppress(OSError):  # SIGKILL has no other action
                signal.signal(-status, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [-status])
            signal.raise_signal(-status)
        return status if status >= 0 else 128 - status


class _GroupSignalDetector:
    """Tells whether a signal went to our whole process group, by keeping an idle process in it.

    The server has received such a signal already, so it must not be forwarded: a second Ctrl-C
    would cut the server's clean-up short.
    """

    def __init__(self) -> None:
        (questions, self._ask), (self._hear, answers) = os.pipe(), os.pipe()
        self._pid = os.fork()
        if not self._pid:
            try:
                for descriptor in (0, 1, 2, self._ask):
                    os.close(descriptor)
                while asked := os.read(questions, 1):
                    if is_pending := asked[0] in signal.sigpending():
                        signal.sigwait(asked)
                    os.write(answers, bytes([is_pending]))
            finally:
                os._exit(0)
        os.close(questions)
        os.close(answers)

    def was_sent_to_group(self, number: int) -> bool:
        with suppress(OSError):
            os.write(self._ask, bytes([number]))
            return os.read(self._hear, 1) == b"\1"
        return False

    def stop(self) -> None:
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)


def _began_in_c_locale() -> bool:
    """Whether Python is known to have started in the C locale.

    The only sign is that it turned UTF-8 mode on unasked, and from 3.15 it always does.
    """
    was_asked = bool(os.environ.get("PYTHONUTF8")) or "utf8" in sys._xoptions
    return bool(sys.flags.utf8_mode) and not was_asked and sys.version_info < (3, 15)


def _parent_death_request() -> Callable[[], object]:
    """Return a function that has Linux kill the child when we die, as by an uncatchable SIGKILL."""
    if sys.platform == "linux":
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            prctl = ctypes.CDLL(None).prctl
            return lambda: prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0)
    return lambda: None
