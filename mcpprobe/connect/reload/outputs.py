"""The files that this process writes, which `--reload` must not take for edits."""

import os
import stat
from contextlib import suppress


def output_inodes() -> list[int]:
    """Return the inodes of a trace file, and of any file that stdout or stderr goes to."""
    inodes = []
    for descriptor in map(int, os.listdir("/dev/fd") if os.path.isdir("/dev/fd") else "12"):
        with suppress(OSError):
            if stat.S_ISREG((found := os.fstat(descriptor)).st_mode):
                os.write(descriptor, b"")  # This fails if the file is open only for reading.
                inodes.append(found.st_ino)
    return inodes


def is_running(pid: int) -> bool:
    """Whether a process of this user exists. Only a holder asks, so this never runs on Windows."""
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True
