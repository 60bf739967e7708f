"""Where a kept connection is found: a socket in a folder that only the user can enter."""

import json
import os
import re
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mcpprobe import files
from mcpprobe.model.problem import Cause, Failure, Problem, UsageError
from mcpprobe.text.jsontext import JsonObject

_NAME = re.compile(r"\w[\w.-]{0,63}", re.ASCII)
_SECONDS_TO_CONNECT = 5


def _folder() -> Path:
    return files.state_folder() / "open"


@contextmanager
def _short_path(file: Path) -> Iterator[str]:
    """Yield a path to the socket, by a link if its own is over the limit of about 100 bytes."""
    if len(bytes(file)) < 100:
        yield str(file)
        return
    import tempfile

    with tempfile.TemporaryDirectory(prefix="", dir="/tmp") as scratch:
        os.symlink(file.parent, f"{scratch}/l")
        yield f"{scratch}/l/{file.name}"


def _require_unix() -> None:
    if sys.platform == "win32":
        raise UsageError(
            "mcpprobe cannot keep a connection open on Windows, where Python has no Unix sockets.",
            "mcpprobe shell and mcpprobe batch make many requests on one connection.",
        )


def _unix_socket() -> socket.socket:
    if sys.platform == "win32":
        raise NotImplementedError
    return socket.socket(socket.AF_UNIX)


class ConnectionName:
    """The name of a kept connection, with the socket, lock and record that it has on disk."""

    def __init__(self, name: str) -> None:
        _require_unix()
        self.text = name.removeprefix("@")
        if not _NAME.fullmatch(self.text):
            raise UsageError("A connection's name has up to 64 letters, digits, _, . and -.")
        self.socket = _folder() / f"{self.text}.socket"
        self._record = _folder() / f"{self.text}.json"

    def __str__(self) -> str:
        return f"@{self.text}"

    def claim(self) -> bool:
        """Take the name for as long as this process lives, however it ends."""
        if sys.platform == "win32":
            raise NotImplementedError
        import fcntl

        files.make_private_folder(_folder())
        lock = os.open(_folder() / f"{self.text}.lock", os.O_CREAT | os.O_WRONLY, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        self.remove_files()
        return True

    def listen(self) -> socket.socket:
        listener = _unix_socket()
        with _short_path(self.socket) as path:
            listener.bind(path)
        self.socket.chmod(0o600)
        return listener

    def connect(self) -> socket.socket | None:
        """Return a socket to the holder, or None if no holder listens."""
        connection = _unix_socket()
        connection.settimeout(_SECONDS_TO_CONNECT)
        try:
            with _short_path(self.socket) as path:
                connection.connect(path)
        except (BlockingIOError, TimeoutError):  # The holder's backlog is full.
            connection.close()
            raise Failure(self.unresponsive().during("connect")) from None
        except OSError:
            connection.close()
            return None
        return connection

    def unresponsive(self) -> Problem:
        message = f"The process that holds {self} does not answer. It may be stopped."
        return Problem(Cause.CONNECTION_FAILED, message, "Resume it with kill -CONT, or end it.")

    def write_record(self, record: JsonObject) -> None:
        """Describe the connection for `servers` or, once it has ended, for the next command."""
        files.replace_file(self._record, json.dumps(record).encode(), private=True)

    def read_record(self) -> JsonObject:
        with suppress(OSError, ValueError):
            return dict(json.loads(self._record.read_bytes()))
        return {}

    def remove_files(self) -> None:
        for file in (self.socket, self._record):
            file.unlink(missing_ok=True)


def known_names() -> list[ConnectionName]:
    """Return the connections that are open, and those that have ended and left a file behind."""
    stems = {file.stem for kind in ("socket", "json") for file in _folder().glob(f"*.{kind}")}
    return [ConnectionName(stem) for stem in sorted(stems) if _NAME.fullmatch(stem)]


def open_names() -> list[ConnectionName]:
    found = []
    for name in known_names():
        with suppress(Failure):  # A stopped holder still counts as open.
            if not (connection := name.connect()):
                continue
            connection.close()
        found.append(name)
    return found
