"""Writes frames down, in a thread of its own, so that no fault or delay reaches the relay."""

import os
import stat
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from io import FileIO
from queue import Empty, SimpleQueue

from mcpprobe.model.problem import Failure
from mcpprobe.record.gathered import GatheredSecrets
from mcpprobe.record.redaction import LARGE, Redactor
from mcpprobe.secrets.registry import Secrets
from mcpprobe.wire.frames import Frame, FrameKind
from mcpprobe.wire.recordings import store
from mcpprobe.wire.recordings.format import encode, encode_large

SIZE_LIMIT = 128 * 2**20

_EASY_BACKLOG, _LARGEST_BACKLOG = 2**20, 64 * 2**20
_BYTES_OF_A_FRAME = 256
_BATCH = 2**16
_SECONDS_TO_HOLD_A_LOG = 0.1
_PAUSE_PER_BYTE, _LONGEST_PAUSE = 15e-6, 1.0
_SECONDS_OF_A_SLOW_WRITE, _SECONDS_OF_A_STUCK_WRITE, _SECONDS_TO_CLOSE = 0.02, 1.0, 10.0

Lesson = Callable[[Secrets], None]


class Recording:
    """Appends to `output`, or with None to a new file in the store."""

    def __init__(self, output: str | None, secrets: Secrets) -> None:
        self._output, self._secrets = output, GatheredSecrets()
        self._secrets.adopt(secrets)
        self._redactor = Redactor(self._secrets)
        self._origins: dict[str, float] = {}
        self._frames: SimpleQueue[Frame | Lesson | None] = SimpleQueue()
        self._queued = self._taken = 0
        self._queueing = threading.RLock()
        self._is_open = True
        self._at_disk_since: float | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def write(self, frame: Frame) -> None:
        """Never raises and never waits. Any thread may call it."""
        with self._queueing:
            if not self._is_open:
                return
            if self.backlog > _LARGEST_BACKLOG:
                frame, self._is_open = _cut(frame, "backlog", _LARGEST_BACKLOG), False
            self._queued += _weight(frame)
            self._frames.put(frame)

    def learn(self, lesson: Lesson) -> None:
        """Have it register secrets before the next frame is masked. Any thread may call it."""
        if self._is_open:
            self._frames.put(lesson)

    @property
    def backlog(self) -> int:
        """About how many bytes wait to be written."""
        return self._queued - self._taken

    def keep_pace(self, passed: int) -> None:
        """In a flood, wait for the masking, so that memory stays flat. Never wait for the disk.

        The wait goes by the bytes just passed, so a message beside the flood is not held up.
        """
        deadline = time.monotonic() + min(passed * _PAUSE_PER_BYTE, _LONGEST_PAUSE)
        while (left := deadline - time.monotonic()) > 0:
            is_behind = self._is_open and self.backlog > _EASY_BACKLOG
            if not is_behind or self._seconds_at_disk() > _SECONDS_OF_A_SLOW_WRITE:
                return
            time.sleep(min(left, 0.002))

    def close(self) -> None:
        """Wait for the rest to be written, unless the disk is stuck."""
        self._is_open = False
        self._frames.put(None)
        deadline = time.monotonic() + _SECONDS_TO_CLOSE
        while self._thread.is_alive() and time.monotonic() < deadline:
            if self._seconds_at_disk() > _SECONDS_OF_A_STUCK_WRITE:
                return
            self._thread.join(0.05)

    def stop_for_bug(self, error: Exception) -> None:
        """Its message is left out, since it might quote what was not masked yet."""
        self._give_up(f"A bug in mcpprobe raised {type(error).__name__}.")

    def _run(self) -> None:
        try:
            with self._at_disk():
                file = _open_to_append(self._output or str(store.new_file(SIZE_LIMIT)))
            with file:
                store.claim(file.fileno())
                for batch in self._batches():
                    with self._at_disk():
                        _write_whole(file, batch)
        except Failure as failure:
            self._give_up(failure.problem.message)
        except OSError as error:
            self._give_up(f"Cannot write {self._output or store.folder()}: {error.strerror}.")
        except Exception as error:
            self.stop_for_bug(error)
        finally:
            self._is_open = False

    def _batches(self) -> Iterator[bytearray]:
        """Whole lines only: one write appends them, so that no other process can come between."""
        batch, room = bytearray(), SIZE_LIMIT
        waiting: deque[Frame | None] = deque()
        while frame := self._next(waiting):
            before = len(batch)
            self._add_line(batch, frame)
            if len(batch) > room:
                del batch[before:]
                self._add_line(batch, frame := _cut(frame, "size", SIZE_LIMIT))
            if frame.kind is FrameKind.CUT:
                break
            del frame  # it may be large, and the next one far off
            if len(batch) >= _BATCH or not waiting:
                room -= len(batch)
                yield batch
                batch.clear()
        yield batch

    def _next(self, waiting: deque[Frame | None]) -> Frame | None:
        """A log waits a moment, since the reply that names a credential in it often comes next."""
        if not waiting:
            waiting.append(frame := self._take(None))
            if frame and _is_log(frame):
                deadline, limit = time.monotonic() + _SECONDS_TO_HOLD_A_LOG, self._taken + _BATCH
                with suppress(Empty):
                    while frame and frame.kind is not FrameKind.SIGNAL and self._taken < limit:
                        waiting.append(frame := self._take(max(0, deadline - time.monotonic())))
                        if frame and len(frame.data) <= LARGE:
                            self._redactor.look_ahead(frame)
        return waiting.popleft()

    def _take(self, timeout: float | None) -> Frame | None:
        while callable(taken := self._frames.get(timeout=timeout)):
            taken(self._secrets)
        self._taken += _weight(taken) if taken else 0
        return taken

    def _add_line(self, batch: bytearray, frame: Frame) -> None:
        origin = self._origins.setdefault(frame.connection, frame.at)
        if len(frame.data) <= LARGE:
            batch += encode(self._redactor.frame(frame), origin)
            return
        envelope = self._redactor.frame(replace(frame, data=b""))
        for piece in encode_large(envelope, origin, self._redactor.pieces(frame.data)):
            batch += piece

    def _give_up(self, why: str) -> None:
        self._is_open = False
        with suppress(OSError), self._at_disk():
            os.write(2, os.fsencode(f"mcpprobe: The recording has stopped. {why}\n"))

    @contextmanager
    def _at_disk(self) -> Iterator[None]:
        self._at_disk_since = time.monotonic()
        yield
        self._at_disk_since = None

    def _seconds_at_disk(self) -> float:
        since = self._at_disk_since
        return 0 if since is None else time.monotonic() - since


def _is_log(frame: Frame) -> bool:
    return frame.kind is FrameKind.STDERR or b'"notifications/message"' in frame.data


def _weight(frame: Frame) -> int:
    return len(frame.data) + _BYTES_OF_A_FRAME


def _cut(frame: Frame, reason: str, limit: int) -> Frame:
    """What stands in the place of the first frame that is left out."""
    why = "it reached its limit" if reason == "size" else "the disk fell behind by its limit"
    said = f"The recording stops here: {why} of {limit >> 20} MiB."
    detail = {"reason": reason, "limit": limit}
    return Frame(frame.connection, FrameKind.CUT, frame.at, said.encode(), detail)


def _open_to_append(name: str) -> FileIO:
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        # The C library's way to append is a seek and then a write, which is not one step.
        append_data, read_attributes, share_read_write, open_always = 4, 128, 3, 4
        access = append_data | read_attributes
        handle = _winapi.CreateFile(name, access, share_read_write, 0, open_always, 0, 0)
        file = FileIO(msvcrt.open_osfhandle(handle, os.O_NOINHERIT), "w")
    else:
        file = FileIO(name, "a", opener=partial(os.open, mode=0o600))
    if stat.S_ISREG((status := os.fstat(file.fileno())).st_mode):
        os.chmod(name, 0o600)
        if status.st_size:
            with open(name, "rb") as earlier:
                earlier.seek(-1, os.SEEK_END)
                if earlier.read(1) != b"\n":  # its last writer was cut off
                    file.write(b"\n")
    return file


def _write_whole(file: FileIO, data: bytearray) -> None:
    done = 0
    while done < len(data):
        done += file.write(memoryview(data)[done:])
