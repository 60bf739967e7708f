"""Keeps all that a server sends while it is probed."""

import asyncio

from mcpprobe.check.facts import TranscriptEntry
from mcpprobe.connect.observer import Observer, WarningCollector
from mcpprobe.model.problem import Cause, Failure, Problem
from mcpprobe.text.jsontext import JsonObject
from mcpprobe.wire.conversation import Message, Side
from mcpprobe.wire.frames import Frame, FrameKind

_MAX_MESSAGES = 100_000


class Transcript(WarningCollector):
    """Collects the messages and the warnings of all the connections of one prober."""

    def __init__(self, observer: Observer) -> None:
        super().__init__(observer)
        self.messages: list[TranscriptEntry] = []
        self.changed = asyncio.Event()
        self.server_pid = 0
        self._has_overflowed = False
        self._connection, self._is_before_initialized = 0, True

    def begin_connection(self) -> None:
        self._connection += 1
        self._is_before_initialized = True

    def take(self) -> tuple[list[TranscriptEntry], list[Problem]]:
        """Return the messages and the warnings so far, and forget them.

        Raise Failure if some were dropped, since no verdict could then be trusted.
        """
        if self._has_overflowed:
            message = f"The server sent over {_MAX_MESSAGES:,} messages, more than check can judge."
            hint = "Look for a loop that sends notifications. --trace shows them."
            raise Failure(Problem(Cause.MESSAGE_TOO_LARGE, message, hint))
        taken, self.messages, self.warnings = (self.messages, self.warnings), [], []
        return taken

    def on_frame(self, frame: Frame) -> None:
        super().on_frame(frame)
        if frame.kind is FrameKind.START:
            self.server_pid = frame.detail["pid"]

    def on_message(self, message: Message) -> None:
        if message.sender is Side.CLIENT:
            self._is_before_initialized &= message.body.get("method") != "notifications/initialized"
        elif len(self.messages) < _MAX_MESSAGES:
            entry = TranscriptEntry(
                message.body, message.reply_to, self._is_before_initialized, self._connection
            )
            self.messages.append(entry)
            self.changed.set()
        else:
            self._has_overflowed = True

    def since(self, count: int) -> list[JsonObject]:
        return [message.body for message in self.messages[count:]]
