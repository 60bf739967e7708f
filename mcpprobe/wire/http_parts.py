"""The parts of HTTP that MCP rests on: calls, responses, origins and event streams."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import urljoin, urlsplit

from mcpprobe.model.spec import SESSION_HEADER
from mcpprobe.text.jsontext import Json

_AUTH_PARAMETER = re.compile(r'([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]+))')
_FIELD = re.compile(rb"(?:\xef\xbb\xbf)?(data|event|id|retry)(?:: ?|\Z)")


@dataclass
class HttpCall:
    """An HTTP request, and the JSON-RPC request or notification in it, if any."""

    method: str
    url: str
    headers: Mapping[str, str]
    rpc_method: str | None = None
    rpc_id: Json = None
    is_resumable: bool = False
    """Whether its stream had an event with an id, from which a GET can go on."""
    relays_sign_in: bool = False
    """Whether it came through the proxy of `record`, with signing in left to the client."""


@dataclass
class HttpResponse:
    call: HttpCall
    status: int
    headers: Mapping[str, str]
    """The names are in lower case."""
    body: bytes = b""
    cut_after: float | None = None
    """If its stream broke off instead of ending, the seconds of silence before that."""

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    @property
    def is_stream(self) -> bool:
        return self.status == 200 and self.media_type == "text/event-stream"

    @property
    def is_challenge(self) -> bool:
        lacks_scope = self.status == 403 and self.challenge("error") == "insufficient_scope"
        return self.status == 401 or lacks_scope

    @property
    def offers_oauth(self) -> bool:
        """Whether OAuth is offered. Servers that take an API key also send a bare `Bearer`."""
        return self.status == 401 and bool(self.challenge("resource_metadata"))

    @property
    def schemes(self) -> list[str]:
        """The kinds of authentication that WWW-Authenticate offers, in lower case."""
        bare = _AUTH_PARAMETER.sub("", self.headers.get("www-authenticate", ""))
        return re.findall(r"(?:^|,)\s*([\w-]+)", bare.lower())

    @property
    def has_unusable_session(self) -> bool:
        return not self.headers.get(SESSION_HEADER, "").isascii()

    def challenge(self, name: str) -> str | None:
        """Return one parameter of WWW-Authenticate. Text in another's quotes does not count."""
        parameters = _AUTH_PARAMETER.findall(self.headers.get("www-authenticate", ""))
        return next((a or b for key, a, b in parameters if key.lower() == name), None)


def status_line(status: int) -> str:
    return f"{status} {next((each.phrase for each in HTTPStatus if each == status), '')}".strip()


def resource_covers(resource: str, url: str) -> bool:
    """The official clients accept a resource with the URL's origin, and its path or a parent."""
    try:
        ours, theirs = (urlsplit(each).path.rstrip("/") + "/" for each in (url, resource))
        return is_same_origin(url, resource) and ours.startswith(theirs)
    except ValueError:
        return False


def is_same_origin(url: str, reference: str) -> bool:
    """Compare two origins. As in the SDK, an upgrade to https on the default ports is the same."""
    try:
        old, new = urlsplit(url), urlsplit(urljoin(url, reference))
        ports = [each.port or {"http": 80, "https": 443}.get(each.scheme) for each in (old, new)]
    except ValueError:
        return False
    is_upgrade = (old.scheme, new.scheme, *ports) == ("http", "https", 80, 443)
    is_same = old.scheme == new.scheme and ports[0] == ports[1]
    return old.hostname == new.hostname and not new.username and (is_same or is_upgrade)


class EventStream:
    """Parses server-sent events into their fields, exactly as they were sent.

    A library's parser would replace bad bytes, and carry each id over to the following events.
    """

    def __init__(self) -> None:
        self._line = bytearray()
        self._fields: dict[str, list[bytes]] = {}
        self._size = 0
        self._ended_in_return = False

    @property
    def unfinished_size(self) -> int:
        return self._size + len(self._line)

    def feed(self, chunk: bytes) -> Iterator[dict[str, bytes]]:
        rest = chunk.removeprefix(b"\n") if self._ended_in_return else chunk
        self._ended_in_return = chunk.endswith(b"\r") if chunk else self._ended_in_return
        *ends, start = rest.replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n")
        for end in ends:
            self._line += end
            if self._line:
                self._take_line()
            elif self._fields:
                fields, self._fields, self._size = self._fields, {}, 0
                yield {k: b"\n".join(v) if k == "data" else v[-1] for k, v in fields.items()}
        self._line += start

    def _take_line(self) -> None:
        """Add the line to the event. Its value may be large, so it is copied only once."""
        if field := _FIELD.match(self._line):
            value = bytes(memoryview(self._line)[field.end() :])
            self._fields.setdefault(field[1].decode(), []).append(value)
            self._size += len(self._line)
        self._line.clear()
