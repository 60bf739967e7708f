"""Reads recordings while they are written."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress

from mcpprobe.wire.frames import Frame
from mcpprobe.wire.recordings import store
from mcpprobe.wire.recordings.reader import FrameReader, Skipped, opened

_SECONDS_BETWEEN_LOOKS = 0.1
_BYTES_OF_IDENTITY = 200


class _Tail:
    def __init__(self, name: str, skipped: Skipped) -> None:
        self._name, self._skipped = name, skipped
        self._reader = FrameReader(name, skipped)
        self._position = self._size = 0
        self._start = b""

    def await_growth(self) -> None:
        with suppress(OSError):
            self._size = os.path.getsize(self._name)

    def news(self) -> Iterator[Frame]:
        try:
            size = os.path.getsize(self._name)
        except OSError:
            return  # it is yet to be made, or was dropped
        if size == self._size:
            return
        self._size = size
        with opened(self._name) as stream:
            start = stream.read(_BYTES_OF_IDENTITY)
            if size < self._position or not start.startswith(self._start):  # it was replaced
                self._reader, self._position = FrameReader(self._name, self._skipped), 0
            self._start = start
            stream.seek(self._position)
            while (line := stream.readline()).endswith(b"\n"):
                self._position += len(line)
                yield from self._reader.take(line)
        self._reader.finish()


def follow(name: str | None, skipped: Skipped) -> Iterator[Frame | None]:
    """Frames without end, and None whenever it has caught up.

    With no name: the latest recording, and whatever any other gains from now on.
    """
    tails = {name: _Tail(name, skipped)} if name else _stored(skipped)
    while True:
        for file in () if name else sorted(map(str, store.folder().glob("*.jsonl"))):
            if file not in tails:
                tails[file] = _Tail(file, skipped)
        for tail in tails.values():
            yield from tail.news()
        yield None
        time.sleep(_SECONDS_BETWEEN_LOOKS)


def _stored(skipped: Skipped) -> dict[str, _Tail]:
    """An older one is left alone until it grows, and then read whole."""
    latest, tails = store.latest(), {}
    for file in store.folder().glob("*.jsonl"):
        tails[str(file)] = tail = _Tail(str(file), skipped)
        if file != latest:
            tail.await_growth()
    return tails
