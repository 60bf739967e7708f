"""Starts the recorded server on Windows, in a job that ends it if this process is terminated."""

import ctypes
import os
import signal
import struct
import subprocess
import sys
from collections.abc import Callable

from mcpprobe.model.windows_command import command_line

_EXTENDED_LIMITS, _KILL_ON_CLOSE = 9, 0x2000


if sys.platform == "win32":

    class WindowsChild:
        def __init__(self, command: list[str]) -> None:
            line = command_line(command, None, os.environ)
            self._kernel = ctypes.WinDLL("kernel32")
            self._kernel.CreateJobObjectW.restype = ctypes.c_void_p
            self._job = ctypes.c_void_p(self._kernel.CreateJobObjectW(None, None))
            self._limit_job(_KILL_ON_CLOSE)
            this_process = ctypes.c_void_p(-1)
            self._kernel.AssignProcessToJobObject(self._job, this_process)
            pipe = subprocess.PIPE
            self.process = subprocess.Popen(line, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe)

        @staticmethod
        def environment() -> dict[str, str]:
            return dict(os.environ)

        def forward_signals(self, on_signal: Callable[[int], None]) -> None:
            """The console sends its signals to the server too, so we only have to survive them."""
            for each in (signal.SIGINT, signal.SIGBREAK):
                signal.signal(each, lambda number, _: on_signal(number))

        def follow_exit(self, status: int) -> int:
            self._limit_job(0)  # processes that the server left running must outlive us
            return ctypes.c_int(status).value

        def _limit_job(self, flags: int) -> None:
            # JOBOBJECT_EXTENDED_LIMIT_INFORMATION: basic limits, I/O counters, memory limits.
            limits = struct.pack("2qI2NINII6Q4N", 0, 0, flags, *[0] * 16)
            self._kernel.SetInformationJobObject(self._job, _EXTENDED_LIMITS, limits, len(limits))
