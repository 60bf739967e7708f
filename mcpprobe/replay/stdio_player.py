"""Serves a recording to a client that sends one message a line."""

import sys
import time
from collections.abc import Callable, Iterable

from mcpprobe.replay.exchanges import PROGRESS
from mcpprobe.replay.index import ReplayError
from mcpprobe.replay.player import Player, decode_message, encode_message, error_reply
from mcpprobe.text.jsontext import JsonObject

_PAUSE_SECONDS, _MOST_PAUSES = 0.02, 100


def play_lines(player: Player, lines: Iterable[bytes], write: Callable[[bytes], None]) -> None:
    has_sent_progress = False

    def send(message: JsonObject) -> None:
        nonlocal has_sent_progress
        # The TypeScript SDK handles a reply at once and a notification a moment later, so it
        # drops the progress that it gets in the same read as the reply.
        if has_sent_progress and "method" not in message:
            _wait_for_client_to_read()
            has_sent_progress = False
        has_sent_progress |= message.get("method") == PROGRESS
        write(encode_message(message) + b"\n")

    for line in filter(bytes.strip, lines):
        try:
            player.receive(decode_message(line), send)
        except ReplayError as failure:
            send(error_reply(failure))


def _wait_for_client_to_read() -> None:
    for _ in range(_MOST_PAUSES):
        time.sleep(_PAUSE_SECONDS)
        if not _has_unread_output():
            return


def _has_unread_output() -> bool:
    """Node gives a child a socket for its stdout, and only Linux tells how much of it is unread."""
    if sys.platform != "linux":
        return False
    import fcntl
    import termios

    try:
        return any(fcntl.ioctl(sys.stdout, termios.TIOCOUTQ, bytes(4)))
    except OSError:
        return False
