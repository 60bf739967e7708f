"""Keeps the recordings made without `-o` in the state folder, up to a total size and count."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from mcpprobe import files

MOST_BYTES = 512 * 2**20
MOST_FILES = 200


def folder() -> Path:
    return files.state_folder() / "recordings"


def latest() -> Path | None:
    """Return the recording that was written to last."""
    return next((file for file, _ in _newest_first()), None)


def new_file(room: int) -> Path:
    """Return a path for a new recording, after deleting the oldest to make this much room."""
    files.make_private_folder(folder())
    for count, (file, size) in enumerate(_newest_first(), start=2):
        room += size
        if room > MOST_BYTES or count > MOST_FILES:
            with suppress(OSError):
                _delete_unless_locked(file)
    return folder() / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(4).hex()}.jsonl"


def lock_while_open(descriptor: int) -> None:
    """Keep a recording from being dropped while it is open. Windows does that by itself."""
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)


def _delete_unless_locked(file: Path) -> None:
    """Delete a recording. Raises OSError if a recorder still has it open."""
    if sys.platform != "win32":
        import fcntl

        with file.open("rb") as stream:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
    file.unlink()


def _newest_first() -> list[tuple[Path, int]]:
    """Return each recording with its size."""
    found = []
    for file in folder().glob("*.jsonl"):
        with suppress(OSError):  # another recorder has just dropped it
            status = file.stat()
            found.append((status.st_mtime_ns, file, status.st_size))
    return [(file, size) for _, file, size in sorted(found, reverse=True)]
