"""Reads recordings while they are written."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

from mcpprobe.files import STDIN
from mcpprobe.wire.frames import Frame
from mcpprobe.wire.recordings import store
from mcpprobe.wire.recordings.reader import FrameReader, OnSkippedLine, open_recording

_POLL_SECONDS = 0.1
_PREFIX_BYTES = 200


class _FollowedFile:
    def __init__(self, name: str, skipped: OnSkippedLine) -> None:
        self._name, self._skipped = name, skipped
        self._reader = FrameReader(name, skipped)
        self._position = self._size = 0
        self._prefix = b""

    def skip_until_it_grows(self) -> None:
        with suppress(OSError):
            self._size = os.path.getsize(self._name)

    def new_frames(self) -> Iterator[Frame]:
        try:
            size = os.path.getsize(self._name)
        except OSError:
            return  # The file does not exist yet, or was deleted.
        if size == self._size:
            return
        self._size = size
        with open_recording(self._name) as stream:
            prefix = stream.read(_PREFIX_BYTES)
            was_replaced = size < self._position or not prefix.startswith(self._prefix)
            if was_replaced:
                self._reader, self._position = FrameReader(self._name, self._skipped), 0
            self._prefix = prefix
            stream.seek(self._position)
            while (line := stream.readline()).endswith(b"\n"):
                self._position += len(line)
                yield from self._reader.take(line)
        self._reader.finish()


def is_abandoned(name: str) -> bool:
    """Whether it is known that no recorder has the file open. Each holds a lock while it does."""
    if sys.platform == "win32" or name == STDIN or not os.path.isfile(name):
        return False
    import fcntl

    try:
        with open(name, "rb") as stream:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def follow(name: str | None, skipped: OnSkippedLine) -> Iterator[Frame | None]:
    """Yield frames for ever, and None each time that all written frames have been read.

    With no name, follow the latest recording and any other that appears or grows.
    """
    followed = {name: _FollowedFile(name, skipped)} if name else _existing_recordings(skipped)
    while True:
        for file in () if name else sorted(map(str, store.folder().glob("*.jsonl"))):
            if file not in followed:
                followed[file] = _FollowedFile(file, skipped)
        for followed_file in followed.values():
            yield from followed_file.new_frames()
        yield None
        time.sleep(_POLL_SECONDS)


def _existing_recordings(skipped: OnSkippedLine) -> dict[str, _FollowedFile]:
    """Follow the latest recording. An older one is read, whole, only if it grows."""
    latest, followed = store.latest(), {}
    for file in store.folder().glob("*.jsonl"):
        followed[str(file)] = followed_file = _FollowedFile(str(file), skipped)
        if file != latest:
            followed_file.skip_until_it_grows()
    return followed
