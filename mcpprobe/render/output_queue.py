"""Writes lines to stdout from a thread, so that a command goes on while nobody reads them."""

import asyncio
import threading
import time
from queue import SimpleQueue

from mcpprobe.diagnose.hints import explain
from mcpprobe.model.problem import Cause, Failure
from mcpprobe.render.terminal import Terminal
from mcpprobe.text import words

_MAX_CHARACTERS = 64 * 2**20
_SECONDS_OF_GRACE = 1


class OutputQueue:
    def __init__(self, terminal: Terminal) -> None:
        self._terminal, self._loop = terminal, asyncio.get_running_loop()
        self.failure: asyncio.Future[Exception] = self._loop.create_future()
        self._lines: SimpleQueue[str] = SimpleQueue()
        self._waiting = self._characters = 0
        threading.Thread(target=self._write_all, daemon=True).start()

    def add(self, line: str) -> None:
        self._waiting, self._characters = self._waiting + 1, self._characters + len(line)
        if self._characters > _MAX_CHARACTERS:
            self._fail(self._unread_failure())
        else:
            self._lines.put(line)

    async def drain(self, deadline: float) -> None:
        """Wait for the lines to be written, past the deadline only while they are being read.

        Raises an error if any line is lost.
        """
        while self._waiting and not self.failure.done():
            before = self._waiting
            give_up_at = max(deadline, time.monotonic() + _SECONDS_OF_GRACE)
            while self._waiting == before and not self.failure.done():
                if time.monotonic() > give_up_at:
                    raise self._unread_failure()
                await asyncio.sleep(0.005)
        if self.failure.done():
            raise self.failure.result()

    def _write_all(self) -> None:
        try:
            while line := self._lines.get():
                self._terminal.output(line)
                self._loop.call_soon_threadsafe(self._on_written, len(line))
        except Exception as error:  # The command handles it, as it does a closed stdout.
            self._loop.call_soon_threadsafe(self._fail, error)

    def _on_written(self, characters: int) -> None:
        self._waiting, self._characters = self._waiting - 1, self._characters - characters

    def _fail(self, error: Exception) -> None:
        if not self.failure.done():
            self.failure.set_result(error)

    def _unread_failure(self) -> Failure:
        message = f"Nothing reads stdout, so {words.count(self._waiting, 'line')} went unprinted."
        return Failure(explain(Cause.WRITE_FAILED, message, "output"))
