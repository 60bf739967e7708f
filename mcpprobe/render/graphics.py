"""Finds out how a terminal can show pixels, without taking what the user has typed."""

import os
import re
import struct
import sys
import time
from contextlib import suppress
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

_KITTY_TERMINALS = ("xterm-kitty", "xterm-ghostty")
_ASK_CELL_SIZE_AND_ATTRIBUTES = b"\x1b[16t\x1b[c"
_CELL_SIZE = re.compile(rb"\x1b\[6;([1-9]\d{0,2});([1-9]\d{0,2})t")
_ATTRIBUTES = re.compile(rb"\x1b\[\?([\d;]*)c")
_SIXEL_ATTRIBUTE = b"4"
_SHORTEST_ANSWER = len(b"\x1b[?6c")
_USUAL_CELL = 10, 20
_SECONDS_TO_ANSWER, _SECONDS_OVER_SSH = 0.15, 1.0


class GraphicsProtocol(Enum):
    HALF_BLOCKS = auto()
    SIXEL = auto()
    KITTY = auto()


class Graphics(NamedTuple):
    protocol: GraphicsProtocol = GraphicsProtocol.HALF_BLOCKS
    cell: tuple[int, int] = (1, 2)
    """The width and the height of a character, in pixels."""


if sys.platform == "win32":

    def graphics_of(descriptor: int) -> Graphics:
        return Graphics()

else:
    import fcntl
    import termios
    import tty

    @cache
    def graphics_of(descriptor: int) -> Graphics:
        terminal = os.environ.get("TERM", "")
        # tmux claims sixel whether or not the terminal around it has that.
        if "TMUX" in os.environ or terminal.startswith(("tmux", "screen")):
            return Graphics()
        if terminal in _KITTY_TERMINALS:
            return Graphics(GraphicsProtocol.KITTY, _cell_size(descriptor))
        answer = b""
        with suppress(OSError, termios.error):
            own = os.open(os.ttyname(descriptor), os.O_RDWR | os.O_NOCTTY)
            with open(own, "rb"):  # stdout may be open only for writing.
                answer = _ask(own)
        attributes = _ATTRIBUTES.search(answer)
        if not attributes or _SIXEL_ATTRIBUTE not in attributes[1].split(b";")[1:]:
            return Graphics()
        said = _CELL_SIZE.search(answer)
        cell = (int(said[2]), int(said[1])) if said else _cell_size(descriptor)
        return Graphics(GraphicsProtocol.SIXEL, cell)

    def _cell_size(descriptor: int) -> tuple[int, int]:
        size = fcntl.ioctl(descriptor, termios.TIOCGWINSZ, bytes(8))
        rows, columns, width, height = struct.unpack("4H", size)
        is_known = 0 < columns <= width and 0 < rows <= height
        return (width // columns, height // rows) if is_known else _USUAL_CELL

    def _ask(descriptor: int) -> bytes:
        """Return the terminal's answer, which comes as input. Do not ask if other input waits."""
        with suppress(OSError):  # It need not be our controlling terminal.
            if os.tcgetpgrp(descriptor) != os.getpgrp():
                return b""  # A job in the background would be stopped for reading.
        usual, answer = termios.tcgetattr(descriptor), b""
        seconds = _SECONDS_OVER_SSH if "SSH_CONNECTION" in os.environ else _SECONDS_TO_ANSWER
        try:
            tty.setcbreak(descriptor, termios.TCSANOW)
            if _waiting_input(descriptor):
                return b""
            os.write(descriptor, _ASK_CELL_SIZE_AND_ATTRIBUTES)
            deadline = time.monotonic() + seconds
            while not _ATTRIBUTES.search(answer) and time.monotonic() < deadline:
                # Fewer bytes than any answer has are keystrokes, and are left where they are.
                if (count := _waiting_input(descriptor)) >= (1 if answer else _SHORTEST_ANSWER):
                    answer += os.read(descriptor, count)
                else:
                    time.sleep(0.002)
        finally:
            termios.tcsetattr(descriptor, termios.TCSANOW, usual)
        with suppress(OSError):  # Put back any keystrokes, where the system allows that.
            for byte in _ATTRIBUTES.sub(b"", _CELL_SIZE.sub(b"", answer)):
                fcntl.ioctl(descriptor, termios.TIOCSTI, bytes([byte]))
        return answer

    def _waiting_input(descriptor: int) -> int:
        return int(struct.unpack("i", fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4)))[0])
