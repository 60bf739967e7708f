"""Masks frames and writes them, in its own thread, so that no fault or delay reaches the relay."""

import os
import stat
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from io import FileIO
from queue import Empty, SimpleQueue

from mcpprobe.model.problem import Failure
from mcpprobe.secrets.registry import Secrets
from mcpprobe.wire.frames import Frame, FrameKind
from mcpprobe.wire.recordings import store
from mcpprobe.wire.recordings.format import LARGE, encode
from mcpprobe.wire.recordings.redaction import FrameRedactor

SIZE_LIMIT = 128 * 2**20

_BACKLOG_TO_THROTTLE, _LARGEST_BACKLOG = 2**20, 64 * 2**20
_OVERHEAD_OF_A_FRAME = 256
_BATCH = 2**16
_SECONDS_TO_HOLD_A_LOG = 0.1
_PAUSE_PER_BYTE, _LONGEST_PAUSE = 15e-6, 1.0
_SECONDS_OF_A_SLOW_WRITE, _SECONDS_OF_A_STUCK_WRITE = 0.02, 1.0

SecretsUpdate = Callable[[Secrets], None]


class RecordingWriter:
    """Appends frames to the file `output` or, if that is None, to a new file in the store."""

    def __init__(self, output: str | None, secrets: Secrets, *, masks: bool = True) -> None:
        self._output, self._secrets = output, Secrets()
        self._secrets.adopt(secrets)
        self._redactor = FrameRedactor(self._secrets) if masks else None
        self._origins: dict[str, float] = {}
        self._frames: SimpleQueue[Frame | SecretsUpdate | None] = SimpleQueue()
        self._queued = self._taken = 0
        self._queueing = threading.RLock()
        self._is_open = True
        self._write_began: float | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def write(self, frame: Frame) -> None:
        """Queue a frame. This never raises or waits, and any thread may call it."""
        with self._queueing:
            if not self._is_open:
                return
            if self.backlog > _LARGEST_BACKLOG:
                frame, self._is_open = _cut_frame(frame, "backlog", _LARGEST_BACKLOG), False
            self._queued += _queued_size(frame)
            self._frames.put(frame)

    def update_secrets(self, update: SecretsUpdate) -> None:
        """Run the update before any later frame is masked. Any thread may call this."""
        if self._is_open:
            self._frames.put(update)

    @property
    def backlog(self) -> int:
        """About how many bytes wait to be written."""
        return self._queued - self._taken

    def throttle(self, passed: int) -> None:
        """Pause the caller while masking lags behind, so that memory stays flat.

        A slow disk never causes a pause. The pause is in proportion to the bytes just passed,
        so a small message is not held up by a flood on another stream.
        """
        deadline = time.monotonic() + min(passed * _PAUSE_PER_BYTE, _LONGEST_PAUSE)
        while (left := deadline - time.monotonic()) > 0:
            is_behind = self._is_open and self.backlog > _BACKLOG_TO_THROTTLE
            if not is_behind or self._seconds_in_write() > _SECONDS_OF_A_SLOW_WRITE:
                return
            time.sleep(min(left, 0.002))

    def flush(self) -> None:
        """Wait until all that is queued has been masked, unless the disk is stuck."""
        is_reached = threading.Event()
        self._frames.put(lambda _: is_reached.set())
        while not is_reached.wait(0.02) and self._thread.is_alive():
            if self._seconds_in_write() > _SECONDS_OF_A_STUCK_WRITE:
                return

    def close(self) -> None:
        """Wait for the rest to be written, unless the disk is stuck."""
        self._is_open = False
        self._frames.put(None)
        while self._thread.is_alive():
            if self._seconds_in_write() > _SECONDS_OF_A_STUCK_WRITE:
                # Stderr may be what is stuck, so the notice is not awaited for long.
                why = "The disk does not respond, so the end is missing."
                notice = threading.Thread(target=self._give_up, args=(why,), daemon=True)
                notice.start()
                notice.join(_SECONDS_OF_A_STUCK_WRITE)
                return
            self._thread.join(0.05)

    def stop_for_bug(self, error: Exception, connection: str) -> None:
        """End the recording with a `cut`."""
        self.write(_bug_frame(connection, time.time(), error))
        self._is_open = False

    def _run(self) -> None:
        try:
            with self._timing_write():
                file = _open_to_append(self._output or str(store.new_file(SIZE_LIMIT)))
            with file:
                store.lock_while_open(file.fileno())
                for batch in self._batches():
                    with self._timing_write():
                        _write_whole(file, batch)
        except Failure as failure:
            self._give_up(failure.problem.message)
        except OSError as error:
            self._give_up(f"Cannot write {self._output or store.folder()}: {error.strerror}.")
        except Exception as error:
            self._give_up(f"A bug in mcpprobe raised {type(error).__name__}.")
        finally:
            self._is_open = False

    def _batches(self) -> Iterator[bytearray]:
        """Yield whole lines, each batch for one write, so that no other process splits a line."""
        batch, room = bytearray(), SIZE_LIMIT
        waiting: deque[Frame | None] = deque()
        while frame := self._next(waiting):
            try:
                line = self._line(frame)
            except Exception as error:
                line = self._line(frame := _bug_frame(frame.connection, frame.at, error))
            if len(batch) + len(line) > room:
                line = self._line(frame := _cut_frame(frame, "size", SIZE_LIMIT))
            batch += line
            if frame.kind is FrameKind.CUT:
                self._give_up(frame.data.decode())
                break
            del frame, line  # a large frame would otherwise stay in memory until the next one comes
            if len(batch) >= _BATCH or not waiting:
                room -= len(batch)
                yield batch
                batch.clear()
        yield batch

    def _next(self, waiting: deque[Frame | None]) -> Frame | None:
        """Return the next frame to write.

        A log line is held back for a moment, since it may hold a credential that only the
        following reply shows to be one.
        """
        if not waiting:
            waiting.append(frame := self._take(None))
            if frame and self._redactor and _is_log(frame):
                deadline, limit = time.monotonic() + _SECONDS_TO_HOLD_A_LOG, self._taken + _BATCH
                with suppress(Empty):
                    while frame and frame.kind is not FrameKind.SIGNAL and self._taken < limit:
                        waiting.append(frame := self._take(max(0, deadline - time.monotonic())))
                        if frame and len(frame.data) <= LARGE:
                            with suppress(Exception):  # it is reported when the frame is written
                                self._redactor.learn(frame)
        return waiting.popleft()

    def _take(self, timeout: float | None) -> Frame | None:
        while callable(taken := self._frames.get(timeout=timeout)):
            taken(self._secrets)
        self._taken += _queued_size(taken) if taken else 0
        return taken

    def _line(self, frame: Frame) -> bytes:
        if self._redactor and frame.kind is not FrameKind.CUT:
            frame = self._redactor.redact(frame)
        return encode(frame, self._origins.setdefault(frame.connection, frame.at))

    def _give_up(self, why: str) -> None:
        self._is_open = False
        with suppress(OSError), self._timing_write():
            os.write(2, os.fsencode(f"mcpprobe: The recording has stopped. {why}\n"))

    @contextmanager
    def _timing_write(self) -> Iterator[None]:
        self._write_began = time.monotonic()
        yield
        self._write_began = None

    def _seconds_in_write(self) -> float:
        since = self._write_began
        return 0 if since is None else time.monotonic() - since


def _is_log(frame: Frame) -> bool:
    return frame.kind is FrameKind.STDERR or b'"notifications/message"' in frame.data


def _queued_size(frame: Frame) -> int:
    return len(frame.data) + _OVERHEAD_OF_A_FRAME


def _cut_frame(frame: Frame, reason: str, limit: int) -> Frame:
    """Return the frame that ends a recording early, in place of the first that is left out."""
    why = "it reached its limit" if reason == "size" else "the disk fell behind by its limit"
    said = f"The recording stops here: {why} of {limit >> 20} MiB."
    detail = {"reason": reason, "limit": limit}
    return Frame(frame.connection, FrameKind.CUT, frame.at, said.encode(), detail)


def _bug_frame(connection: str, at: float, error: Exception) -> Frame:
    """Return the frame that reports a bug. It omits the message, which might quote a secret."""
    said = f"A bug in mcpprobe raised {type(error).__name__}."
    return Frame(connection, FrameKind.CUT, at, said.encode(), {"reason": "bug"})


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
