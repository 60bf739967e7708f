"""Reading the files that users name, and writing our own."""

import errno
import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from mcpprobe.model.problem import UsageError, WriteFailed
from mcpprobe.text import jsontext
from mcpprobe.text.jsontext import Json, JsonObject

STDIN = STDOUT = "-"

_DESCRIPTOR_PATH = r"(?:/dev|(?P<process>/proc/\d+)(?:/task/\d+)?)/fd/(?P<number>[0-9]{1,9})"
_MOST_LINKS = 40

planned_outputs: list[str] = []
"""The files and folders that this run will write, which `--reload` must not take for edits."""

_Parser = Callable[[str], Json]


def read_text(name: str) -> str:
    """The text of a UTF-8 file, or of stdin for `-`, less any byte-order mark."""
    try:
        with open(0 if name == STDIN else name, "rb", closefd=name != STDIN) as stream:
            return stream.read().decode("utf-8-sig")
    except OSError as error:
        raise UsageError(f"Cannot read {name}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        lines = error.object[: error.start].split(b"\n")
        raise UsageError(
            f"{name}, line {len(lines)}, column {len(lines[-1]) + 1}: the text is not UTF-8.",
            "Save the file as UTF-8.",
        ) from None


def parse_json(text: str, source: str, parse: _Parser = jsontext.parse) -> Json:
    try:
        return parse(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise UsageError(f"{source} is not JSON: {place}: {error.msg}.") from None
    except ValueError as error:
        raise UsageError(f"{source} cannot be read: {error}.") from None


def parse_typed(text: str, source: str) -> Json:
    """Parse JSON from a command line, which a shell may have stripped of its quotes."""
    try:
        return parse_json(text, source)
    except UsageError as error:
        hint = """JSON needs double quotes, and a shell needs single ones around it: '{"a": "b"}'"""
        raise UsageError(error.problem.message, hint) from None


def parse_object(text: str, source: str, parse: _Parser = jsontext.parse) -> JsonObject:
    value = parse_json(text, source, parse)
    if not isinstance(value, dict):
        raise UsageError(f"{source} must be a JSON object, not {jsontext.type_name(value)}.")
    return value


def read_env_file(name: str) -> dict[str, str]:
    from io import StringIO

    from dotenv.parser import parse_stream

    variables = {}
    # dotenv_values would skip a broken line, and the server would miss a variable unnoticed.
    for binding in parse_stream(StringIO(read_text(name), newline=None)):
        text = binding.original.string
        if binding.error or (binding.key and binding.value is None) or "\0" in text:
            line = binding.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            raise UsageError(f"{name}, line {line}, column 1: expected NAME=VALUE.")
        if binding.key and binding.value is not None:
            variables[for_process(binding.key)] = for_process(binding.value)
    return variables


def for_process(text: str) -> str:
    """Text from a file, such that a process gets its UTF-8 bytes whatever the locale."""
    return os.fsdecode(text.encode(errors="surrogateescape"))


def state_folder() -> Path:
    from platformdirs import user_state_path

    return user_state_path("mcpprobe", appauthor=False)


def make_private_folder(folder: Path) -> None:
    """Make a folder in the state folder, closed to other users all the way down."""
    try:
        for each in reversed((folder, *folder.parents)):
            if each.is_relative_to(state_folder()):
                each.mkdir(0o700, parents=True, exist_ok=True)
                each.chmod(0o700)
    except OSError as error:
        raise UsageError(f"Cannot make {folder}: {error.strerror}.") from None


def require_writable(name: str) -> None:
    """Refuse an output file that cannot be written, before any work is done."""
    planned_outputs.append(os.path.realpath(name))
    with _writing(name):
        if _descriptor(name) is not None:
            return
        folder = os.path.dirname(os.path.realpath(name))
        needed = name if is_stream(name) else os.path.join(folder, "")
    if not name or os.path.isdir(name) or not os.access(needed, os.W_OK):
        why = "it is a folder" if os.path.isdir(name) else "its folder is missing or read-only"
        raise UsageError(f"Cannot write {name}: {why}.")


def refuse_to_replace(output: str, server_command: list[str]) -> None:
    """Refuse an output file that is also a part of the server, such as its script."""
    for word in filter(os.path.isfile, server_command if os.path.isfile(output) else ()):
        if os.path.samefile(word, output) and not is_stream(output):
            raise UsageError(f"{output} is in the server's command, so it is not written over.")


def open_output(name: str) -> BinaryIO:
    """Open a file to write bit by bit. A new one is private, and a stream keeps what it holds."""
    with _writing(name):
        if (descriptor := _descriptor(name)) is not None:
            return open(os.dup(descriptor), "wb")
        if is_stream(name):
            return open(name, "ab")
        return open(name, "wb", opener=partial(os.open, mode=0o600))


def replace_file(file: Path, data: bytes, *, private: bool = False) -> None:
    """Write a file so that a reader, or a failure, finds either the old one whole or the new."""
    try:
        if is_stream(str(file)):
            with open_output(str(file)) as stream:
                stream.write(data)
            return
        file = file.resolve()
        draft = file.with_name(f".mcpprobe-{os.urandom(8).hex()}")
        mode = file.stat().st_mode if file.exists() else None
        create_file(draft, data, private=private or mode is not None)
        try:
            if mode is not None:
                draft.chmod(mode)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise WriteFailed(str(file), error) from None


def create_file(file: Path, data: bytes, *, private: bool = False) -> None:
    """Write a new file whole, or leave none. Raises OSError, also if the name is taken."""
    file.touch(0o600 if private else 0o666, exist_ok=False)
    try:
        with file.open("wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
    except BaseException:
        file.unlink(missing_ok=True)
        raise


@contextmanager
def _writing(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"Cannot write {name}: {error.strerror}.") from None


def is_stdout(name: str) -> bool:
    with suppress(OSError):
        return name == STDOUT or _descriptor(name) == 1
    return False


def is_stream(name: str) -> bool:
    """Whether this is a device, a pipe or a process's open file, which must not be replaced."""
    return bool(_descriptor_path(name)) or (os.path.exists(name) and not os.path.isfile(name))


def _descriptor_path(name: str) -> re.Match[str] | None:
    """Match the /dev/fd/N that a name links to, without following that on to the file behind it."""
    for _ in range(_MOST_LINKS):
        folder = os.path.realpath(os.path.dirname(name))
        name = os.path.join(folder, os.path.basename(name))
        if (found := re.fullmatch(_DESCRIPTOR_PATH, name)) or not os.path.islink(name):
            return found
        name = os.path.join(folder, os.readlink(name))
    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))


def _descriptor(name: str) -> int | None:
    """The descriptor of this process that a name such as /dev/stdout stands for."""
    if sys.platform == "win32":
        return None
    found = _descriptor_path(name)
    if not found or found["process"] not in (None, os.path.realpath("/proc/self")):
        return None
    import fcntl

    number = int(found["number"])
    is_read_only = fcntl.fcntl(number, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY
    # One that was not inherited is mcpprobe's own, such as a pipe to the server.
    if is_read_only or not os.get_inheritable(number):
        raise OSError(errno.EBADF, "it is not open for writing")
    return number
