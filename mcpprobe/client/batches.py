"""Reads the requests of `batch` from the lines of stdin."""

import asyncio
import codecs
import os
from collections.abc import AsyncIterator

from mcpprobe import files
from mcpprobe.model.problem import UsageError
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject
from mcpprobe.wire.frames import LineSplitter

_CHUNK = 65536
_MEMBERS = ("jsonrpc", "id", "method", "params")


async def stdin_lines(limit: int) -> AsyncIterator[tuple[int, bytes]]:
    """Yield each line that is not blank, with its number. A line over the limit may be cut."""
    lines, number = LineSplitter(), 0
    while True:
        try:
            # Read in a thread, so that the server is still served while stdin is idle.
            chunk = await asyncio.to_thread(os.read, 0, _CHUNK)
        except OSError as error:
            raise UsageError(f"Cannot read stdin: {error.strerror}.") from None
        for line in lines.feed(chunk or b"\n"):
            number += 1
            if (line := line.removeprefix(codecs.BOM_UTF8)).strip():
                yield number, line
        del lines.unfinished[limit + 1 :]
        if not chunk:
            return


def decode_line(line: bytes, number: int, limit: int) -> str:
    """Return the text of a line from `stdin_lines`, unless it is too long or is not UTF-8."""
    if len(line) > limit:
        raise UsageError(f"Line {number} is over {words.size(limit)}.", "Raise --max-message-size.")
    try:
        return line.decode()
    except UnicodeDecodeError:
        raise UsageError(f"Line {number} is not UTF-8.", "Save the input as UTF-8.") from None


def read_request(line: bytes, number: int, limit: int) -> JsonObject:
    return files.parse_object(decode_line(line, number, limit), f"Line {number}")


def method_and_params(request: JsonObject, number: int) -> tuple[str, JsonObject | None]:
    method, params = request.get("method"), request.get("params")
    shape = '{"method": "...", "params": {...}}'
    if unknown := [key for key in request if key not in _MEMBERS]:
        nearest = words.did_you_mean(unknown[0], _MEMBERS)
        raise UsageError(
            f"Line {number} has the member {words.brief(unknown[0])}, so it was not sent.",
            nearest or f'A line is {shape}. All that the method takes goes inside "params".',
        )
    if not isinstance(method, str) or not isinstance(params, dict | None):
        raise UsageError(f"Line {number} is not {shape}.")
    return method, params
