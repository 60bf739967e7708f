"""Raises this process's limit on open files. Over HTTP, each open request takes one."""

import sys
from contextlib import suppress

MOST_REQUESTS = 10_000
"""macOS gives a process at most 10,240 files."""
_FOR_OTHER_FILES = 64


def make_room_for_requests(count: int) -> int:
    """Raise the limit as far as the system allows. Return how many of the requests then fit."""
    if sys.platform == "win32":
        return count
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = count + _FOR_OTHER_FILES
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return count
    raised = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    with suppress(ValueError, OSError):  # macOS has a further cap of its own.
        resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
        soft = raised
    return max(soft - _FOR_OTHER_FILES, 1)
