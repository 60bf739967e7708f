"""The interface through which a connection reports what happens on it."""

import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from mcpprobe.model.problem import Problem
from mcpprobe.model.restart import Restart
from mcpprobe.text.jsontext import Json, JsonObject
from mcpprobe.wire.frames import Frame, FrameKind

if TYPE_CHECKING:
    from mcpprobe.wire.conversation import Message


class Observer:
    """Is told of a connection's events. A subclass overrides those that it wants."""

    def on_frame(self, frame: Frame) -> None:
        """Something went over the wire, or happened to the server."""

    def on_message(self, message: "Message") -> None:
        """Either side sent a message."""

    def on_notification(self, notification: JsonObject) -> None:
        """The server sent a notification."""

    def on_wait(self, method: str | None) -> None:
        """The wait for a reply to this method began or, with None, ended."""

    def on_task_status(self, status: str | None) -> None:
        """A task has this status or, with None, is no longer followed."""

    def on_experiment(self, change: str) -> None:
        """After a failure, the server is tried again with this change."""

    def on_new_secrets(self) -> None:
        """The settings may have gained credentials, which the next server is started with."""

    def on_restart(self, restart: Restart) -> None:
        """The holder of a kept connection restarted its server after an edit, or failed to."""

    def warn(self, problem: Problem) -> None:
        """Something is wrong that clients survive."""

    def on_failure(self, problem: Problem) -> None:
        """The connection is about to close over this problem, which may take seconds."""


class WarningCollector(Observer):
    """Passes events on, but collects the warnings for its owner to judge."""

    def __init__(self, observer: Observer, *, shows_waits: bool = True) -> None:
        self._observer, self._shows_waits = observer, shows_waits
        self.warnings: list[Problem] = []

    def on_frame(self, frame: Frame) -> None:
        self._observer.on_frame(frame)

    def on_notification(self, notification: JsonObject) -> None:
        self._observer.on_notification(notification)

    def on_experiment(self, change: str) -> None:
        self._observer.on_experiment(change)

    def on_restart(self, restart: Restart) -> None:
        self._observer.on_restart(restart)

    def on_wait(self, method: str | None) -> None:
        if self._shows_waits:
            self._observer.on_wait(method)

    def warn(self, problem: Problem) -> None:
        self.warnings.append(problem)


class FrameSource:
    """Makes the frames of one connection. Their times never go back."""

    def __init__(self, take: Callable[[Frame], None]) -> None:
        self._take, self._connection, self._latest = take, os.urandom(4).hex(), 0.0

    def __call__(
        self, kind: FrameKind, data: bytes = b"", at: float | None = None, /, **detail: Json
    ) -> None:
        self._latest = max(self._latest, at or time.time())
        self._take(Frame(self._connection, kind, self._latest, data, detail))
