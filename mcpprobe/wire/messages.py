"""Reads lines as messages, and works out what is wrong with the others.

Lines that are not messages are kept for a while. They count as noise, unless the reply that is
awaited turns out to be inside them.
"""

import json
import re
from typing import NamedTuple

from mcpprobe.model.problem import Cause
from mcpprobe.text import jsontext, words
from mcpprobe.text.jsontext import Json, JsonObject, dig, type_name
from mcpprobe.wire import flaws
from mcpprobe.wire.flaws import Flaw
from mcpprobe.wire.frames import Frame, decode_for_display

MISFRAMED = (
    Cause.TEXT_BEFORE_MESSAGE,
    Cause.BYTE_ORDER_MARK,
    Cause.MULTILINE_JSON,
    Cause.CONTENT_LENGTH_FRAMING,
    Cause.MISSING_NEWLINE,
)
"""The ways in which a reply does not have one line to itself."""

_UTF16_JSONRPC = "jsonrpc".encode("utf-16-le")[:-1]
_MESSAGE_START = re.compile(r"""\{\s*\\?["']?(?:jsonrpc|id|result|error|method)\\?["']?\s*:""")
_OBJECT_START = re.compile(r'\{\s*"[^"\n]{0,100}"\s*:')
_REPLY_MEMBER = re.compile(r"""\b(?:result|error)\\?["']?\s*:""")
_LSP_HEADER = re.compile(r"content-length:[ \t]*\d+\r*\n(?:[\w-]+:.*\n)*\s*\Z", re.IGNORECASE)
_LENIENT = json.JSONDecoder(strict=False)
_MOST_BROKEN_STARTS = 100
_MOST_NOISE_SEARCHED = 32 * 2**20


class ParsedMessage(NamedTuple):
    message: Json
    """None unless the bytes are JSON that claims to be JSON-RPC."""
    flaw: Flaw | None = None

    @property
    def objects(self) -> list[JsonObject]:
        """The messages of a batch, or else a list of the one message."""
        members = self.message if isinstance(self.message, list) else [self.message]
        return [each for each in members if isinstance(each, dict)]


NO_MESSAGE = ParsedMessage(None)


def read_message(data: bytes) -> ParsedMessage:
    flaw: Flaw | None = None
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        start, end, text = error.start, error.end, data.decode(errors="replace")
        before, after = data[max(0, start - 200) : start], data[end : end + 200]
        flaw = flaws.NotUtf8(before, data[start:end], after, start)
    try:
        value, repeated = jsontext.parse_noting_repeats(text)
    except jsontext.TooDeep:
        return ParsedMessage(
            None, flaws.DeepMessage(jsontext.MAX_DEPTH) if "jsonrpc" in text else None
        )
    except ValueError:
        return NO_MESSAGE
    return _as_message(value, flaw or (flaws.RepeatedKeys(repeated) if repeated else None))


def message_in(frame: Frame) -> ParsedMessage:
    return read_message(frame.data) if frame.message is None else _as_message(frame.message, None)


def _as_message(value: Json, flaw: Flaw | None) -> ParsedMessage:
    first = value[0] if isinstance(value, list) and value else value
    return (
        ParsedMessage(value, flaw) if isinstance(first, dict) and "jsonrpc" in first else NO_MESSAGE
    )


def envelope_flaw(reply: JsonObject) -> flaws.InvalidReply | None:
    def wrong(member: str, expected: str) -> flaws.InvalidReply:
        value = words.brief(dig(reply, *member.split(".")))
        return flaws.InvalidReply(reply, member, f"{member} is {value}, not {expected}")

    if reply.get("jsonrpc") != "2.0":
        return wrong("jsonrpc", '"2.0"')
    if "result" in reply and "error" in reply:
        return flaws.InvalidReply(reply, "error", "there is both a result and an error")
    if "result" in reply:
        return None if isinstance(reply["result"], dict) else wrong("result", "an object")
    if "error" not in reply:
        return flaws.InvalidReply(reply, "result", "there is neither a result nor an error")
    if not isinstance(error := reply["error"], dict):
        return wrong("error", "an object")
    if type_name(error.get("code")) != "integer":
        return wrong("error.code", "an integer")
    return None if isinstance(error.get("message"), str) else wrong("error.message", "a string")


def request_flaw(request: JsonObject) -> flaws.InvalidRequest | None:
    fitting = {
        "jsonrpc": request.get("jsonrpc") == "2.0",
        "method": isinstance(request["method"], str),
        "id": type_name(request["id"]) in ("string", "integer"),
        "params": isinstance(request.get("params") or {}, dict),
    }
    wrong = (f"{name} is {words.brief(request.get(name))}" for name in fitting if not fitting[name])
    return next((flaws.InvalidRequest(request, how) for how in wrong), None)


def error_in(reply: Json) -> JsonObject | None:
    """The error of a message that is a valid JSON-RPC error."""
    is_error = isinstance(reply, dict) and "error" in reply and not envelope_flaw(reply)
    return reply["error"] if is_error else None


class NonMessageLines:
    """Keeps the lines of stdout that are not messages, since they may hold a broken reply."""

    def __init__(self) -> None:
        self._lines = bytearray()
        self._noise = flaws.Noise(0, "")

    def add(self, line: bytes) -> None:
        if len(self._lines) > _MOST_NOISE_SEARCHED:
            self.dismiss()
        self._lines += line + b"\n"

    def dismiss(self, *, as_noise: bool = True) -> None:
        """Stop looking for a reply in the lines so far."""
        if self._lines and as_noise:
            first = (
                self._noise.first
                or decode_for_display(self._lines[:2000]).strip().partition("\n")[0]
            )
            self._noise = flaws.Noise(self._noise.lines + self._lines.count(b"\n"), first.rstrip())
        self._lines.clear()

    def take_noise(self) -> flaws.Noise | None:
        """Return a summary of the lines that were added since the last call."""
        self.dismiss()
        noise, self._noise = self._noise, flaws.Noise(0, "")
        return noise if noise.lines else None

    def find_broken_reply(self, request_id: Json, unfinished: bytes) -> Flaw | None:
        """If these lines hold the reply to the request, return why clients cannot read it."""
        data = self._lines + unfinished
        if _UTF16_JSONRPC in data:
            return flaws.Utf16(bytes(data[:12]))
        if not any(word in data for word in (b"result", b"error")):
            return None
        text = data.decode(errors="replace")
        flaw = _search(text, _MESSAGE_START, request_id)
        return flaw or (_search(text, _OBJECT_START, request_id) if "jsonrpc" in text else None)


def _search(text: str, openings: re.Pattern[str], request_id: Json) -> Flaw | None:
    position, broken_starts = 0, 0
    while broken_starts < _MOST_BROKEN_STARTS:
        if not (opening := openings.search(text, position)):
            break
        start = opening.start()
        try:
            value, position = _LENIENT.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            fault = max(getattr(error, "pos", start), opening.end())
            line_end = text.find("\n", min(fault, len(text) - 1))
            if line_end < 0:
                break  # the rest may yet come
            spans_lines = "\n" in text[start:fault]
            if _looks_like_reply(text[start : None if spans_lines else line_end], request_id):
                return flaws.Unreadable(text[start:line_end].rstrip())
            position, broken_starts = fault, broken_starts + 1
        else:
            is_reply = "result" in value or "error" in value
            if is_reply and str(value.get("id")) == str(request_id):
                return _misframed(text, start, position)
    return None


def _looks_like_reply(text: str, request_id: Json) -> bool:
    its_id = rf"""\bid\\?["']?\s*:\s*["']?{re.escape(str(request_id))}\b"""
    return "jsonrpc" in text and bool(_REPLY_MEMBER.search(text) and re.search(its_id, text))


def _misframed(text: str, start: int, end: int) -> Flaw:
    before, body = text[text.rfind("\n", 0, start) + 1 : start], text[start:end]
    after, newline, _ = text[end : end + 1000].partition("\n")
    if header := _LSP_HEADER.search(text[max(0, start - 300) : start]):
        return flaws.Misframed(Cause.CONTENT_LENGTH_FRAMING, header[0].splitlines()[0], body, after)
    if before.strip() == "\ufeff":
        return flaws.Misframed(Cause.BYTE_ORDER_MARK, before, body, after)
    if read_message(before.encode()).message is not None:
        return flaws.Misframed(Cause.MISSING_NEWLINE, before, body, after)
    if before.strip() not in ("", "["):
        return flaws.Misframed(Cause.TEXT_BEFORE_MESSAGE, before, body, after)
    if "\n" in body:
        return flaws.Misframed(Cause.MULTILINE_JSON, "", body, after)
    if not newline or after.strip() not in ("", "]"):
        return flaws.Misframed(Cause.MISSING_NEWLINE, "", body, after)
    return flaws.Unreadable(body)
