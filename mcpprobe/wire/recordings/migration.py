"""Brings the lines of a trace file with no version, as 0.1.0 wrote them, to format 1.

They name neither their connection nor their HTTP call, so both are worked out from their order.
A line that could belong to several servers is marked `mixed`, and is never paired with another.
"""

from dataclasses import dataclass
from urllib.parse import urlsplit

from mcpprobe.model.spec import HANDSHAKES
from mcpprobe.text.jsontext import JsonObject, as_text, dig
from mcpprobe.wire.frames import FrameKind

MIXED = "mixed"
_OUR_SIGNALS = (-15, -9)


@dataclass
class _OpenCall:
    """An HTTP request whose response has not yet been read to its end."""

    connection: str
    number: int
    method: str
    rpc_id: object = None
    status: int | None = None
    has_endpoint: bool = False

    def line(self, line: JsonObject) -> JsonObject:
        return line | {"connection": self.connection, "call": self.number}

    def could_receive(self, status: int, is_stream: bool) -> bool:
        if status in (202, 405):
            return (self.method == "POST") is (status == 202)
        if is_stream:
            return self.method == "GET" or self.rpc_id is not None
        return status >= 300 or self.method != "GET"


class Migration:
    """Upgrades the lines of one file, which must be given in their order."""

    def __init__(self) -> None:
        self._connections = self._calls = self._running = 0
        self._process = ""
        """The connection of the one process that runs. Empty once several have run together."""
        self._by_host: dict[str, str] = {}
        self._open: list[_OpenCall] = []
        self._request: JsonObject | None = None
        """A POST that is held back until the next line brings its body."""
        self._responded: _OpenCall | None = None
        self._is_mixed = False

    def upgrade(self, line: JsonObject) -> list[JsonObject]:
        kind, request, self._request = FrameKind(line["event"]), self._request, None
        if kind is FrameKind.HTTP_REQUEST:
            method, _, url = as_text(line["text"]).partition(" ")
            line = line | {"method": method, "url": url}
            self._request = line if method == "POST" else None
            return [] if self._request else [self._begin(line, {}).line(line)]
        if kind is FrameKind.SENT and request:
            call = self._begin(request, line)
            return [call.line(request), call.line(line)]
        if kind is FrameKind.HTTP_RESPONSE:
            return self._response(line)
        if "sseEvent" in line:
            return self._event(line)
        if kind is FrameKind.RECEIVED and "status" in line:
            return self._body(line)
        return [self._process_line(kind, line)]

    def _new_connection(self) -> str:
        self._connections += 1
        return f"trace-{self._connections}"

    def _process_line(self, kind: FrameKind, line: JsonObject) -> JsonObject:
        if kind is FrameKind.START:
            self._running += 1
            connection = self._new_connection()
            self._process = connection if self._running == 1 else ""
            return line | {"connection": connection}
        if kind is FrameKind.EXIT:
            self._running -= 1
            line = line | {"stopped": line["status"] in _OUR_SIGNALS}
        return line | {"connection": self._process} if self._process else _mixed(line)

    def _begin(self, request: JsonObject, body: JsonObject) -> _OpenCall:
        host, rpc = urlsplit(request["url"]).netloc, dig(body, "message", "method")
        own = [each for each in self._open if each.connection == self._by_host.get(host)]
        streams = [each for each in own if each.method == "GET"]
        # SSE opens with a GET. Streamable HTTP sends its GET only after the handshake.
        is_initialized = "mcp-protocol-version" in request["headers"]
        opens_sse = request["method"] == "GET" and not is_initialized
        is_over_sse = any(each.has_endpoint for each in streams)
        if opens_sse or (rpc in HANDSHAKES and not is_over_sse) or host not in self._by_host:
            self._is_mixed |= any(each.method == "POST" and not each.status for each in own)
            self._open = [each for each in self._open if each not in own]
            self._by_host[host] = self._new_connection()
        self._calls += 1
        rpc_id = dig(body, "message", "id") if rpc else None
        self._open.append(
            call := _OpenCall(self._by_host[host], self._calls, request["method"], rpc_id)
        )
        return call

    def _one_of(self, calls: list[_OpenCall]) -> _OpenCall | None:
        self._is_mixed |= len({each.connection for each in calls}) > 1
        return calls[0] if calls and not self._is_mixed else None

    def _response(self, line: JsonObject) -> list[JsonObject]:
        status, headers = line["status"], line["headers"]
        is_stream = status == 200 and "event-stream" in as_text(dig(headers, "content-type"))
        waiting = [each for each in self._open if each.status is None]
        fitting = [each for each in waiting if each.could_receive(status, is_stream)]
        self._responded = call = self._one_of(fitting or waiting)
        if call is None:
            return [_mixed(line)]
        call.status = status
        if is_stream:
            return [call.line(line)]
        self._open.remove(call)
        is_empty = status == 204 or dig(headers, "content-length") == "0"
        return [call.line(line), _end(call, line)] if is_empty else [call.line(line)]

    def _body(self, line: JsonObject) -> list[JsonObject]:
        call, self._responded = self._responded, None
        return [call.line(line), _end(call, line)] if call else [_mixed(line)]

    def _event(self, line: JsonObject) -> list[JsonObject]:
        streams = [each for each in self._open if each.status]
        reply_id = None if dig(line, "message", "method") else dig(line, "message", "id")
        asked = [each for each in streams if reply_id is not None and each.rpc_id == reply_id]
        if (call := self._one_of(asked or streams[::-1])) is None:
            return [_mixed(line)]
        if line["sseEvent"] == "endpoint":
            call.has_endpoint = True
        if asked:
            self._open.remove(call)
        return [call.line(line)]


def _end(call: _OpenCall, line: JsonObject) -> JsonObject:
    return call.line({"time": line["time"], "event": FrameKind.HTTP_END})


def _mixed(line: JsonObject) -> JsonObject:
    return line | {"connection": f"{MIXED}-{line['event']}", MIXED: True}
