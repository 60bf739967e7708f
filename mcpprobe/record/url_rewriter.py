"""How the proxy's addresses stand for the server's, and what must change to keep a client on it."""

import re
from collections.abc import Iterable
from contextlib import suppress

import httpx2

from mcpprobe.model.target import HttpTarget
from mcpprobe.secrets.registry import mask_url
from mcpprobe.wire.frames import visible
from mcpprobe.wire.http_parts import EventStream

RawHeaders = list[tuple[bytes, bytes]]

_OF_ONE_HOP = {
    *(b"connection", b"keep-alive", b"proxy-authenticate", b"proxy-authorization"),
    *(b"proxy-connection", b"te", b"trailer", b"transfer-encoding", b"upgrade", b"expect"),
}
_READABLE_ENCODING = re.compile(rb"\s*(gzip|deflate|identity)\b", re.IGNORECASE)
_END_OF_EVENT = re.compile(rb"(?:\r\n|\r(?!\n)|\n){2}")
_LONGEST_FIRST_EVENT = 2**16


def end_to_end(headers: Iterable[tuple[bytes, bytes]]) -> RawHeaders:
    return [(name, value) for name, value in headers if name.lower() not in _OF_ONE_HOP]


class Detour:
    """A path on the proxy is the same path on the server. No request can choose the origin."""

    def __init__(self, target: HttpTarget) -> None:
        self._url = httpx2.URL(target.url)
        self._given = [(name.encode(), value.encode()) for name, value in target.headers.items()]
        self._path = _path_of(self._url)
        self._mcp_paths = {self._path}
        path = self._path.decode()
        self.entrance = path if mask_url(path) == path else "/mcp"
        """The path to announce, which holds no secret."""

    def is_for_mcp(self, url: httpx2.URL) -> bool:
        """Whether it is the server's own path, or one that the server has sent a client to."""
        return _path_of(url) in self._mcp_paths

    def url_for(self, path: bytes, query: bytes) -> httpx2.URL:
        """Raises InvalidURL for anything but a path."""
        if not path.startswith(b"/"):
            raise httpx2.InvalidURL("not a path")
        if path in (self.entrance.encode(), self._path):
            asked = query.split(b"&")
            given = [each for each in self._url.query.split(b"&") if each not in asked]
            path, query = self._path, b"&".join(filter(None, [*given, query]))
        return self._url.copy_with(raw_path=path + b"?" + query if query else path)

    def headers_for(self, url: httpx2.URL, method: str, asked: RawHeaders) -> RawHeaders:
        replaced = {b"host": url.netloc} | dict(self._given if self.is_for_mcp(url) else ())
        if offered := dict(asked).get(b"accept-encoding"):
            # What is recorded must be read, to be masked. A GET may bring an endpoint to rewrite.
            offered = b"" if method == "GET" else offered
            readable = b",".join(filter(_READABLE_ENCODING.match, offered.split(b",")))
            replaced[b"accept-encoding"] = readable.strip() or b"identity"
        if b"transfer-encoding" in dict(asked):
            replaced[b"transfer-encoding"] = b"chunked"
        return [*replaced.items(), *(each for each in end_to_end(asked) if each[0] not in replaced)]

    def lead_back(self, reference: bytes, url: httpx2.URL, seen_as: httpx2.URL) -> bytes:
        """A reference in the response from `url`, for a client that knows that as `seen_as`."""
        with suppress(httpx2.InvalidURL, ValueError):
            meant = url.join(visible(reference))
            if (meant.scheme, meant.netloc) == (self._url.scheme, self._url.netloc):
                if self.is_for_mcp(url):
                    self._mcp_paths.add(_path_of(meant))
                by_proxy = seen_as.copy_with(raw_path=meant.raw_path)
                if seen_as.join(visible(reference)) != by_proxy:
                    return str(by_proxy).encode()
        return reference


class EndpointRewriter:
    """Passes on an event stream, whose first event may tell the client where to post."""

    def __init__(self, detour: Detour, url: httpx2.URL, seen_as: httpx2.URL) -> None:
        self._detour, self._url, self._seen_as = detour, url, seen_as
        self._is_over = False
        self.held = b""

    def feed(self, chunk: bytes) -> bytes:
        passed, self.held = b"", self.held + chunk
        while not self._is_over and (end := _END_OF_EVENT.search(self.held)):
            passed += self._rewritten(self.held[: end.end()])
            self.held = self.held[end.end() :]
        self._is_over |= len(self.held) > _LONGEST_FIRST_EVENT
        if self._is_over:
            passed, self.held = passed + self.held, b""
        return passed

    def _rewritten(self, block: bytes) -> bytes:
        event = next(EventStream().feed(block), {})
        data = event.get("data", b"")
        self._is_over = bool(data)
        if data and event.get("event") == b"endpoint":
            new = self._detour.lead_back(data, self._url, self._seen_as)
            return new.join(block.rsplit(data, 1))
        return block


def _path_of(url: httpx2.URL) -> bytes:
    return url.raw_path.partition(b"?")[0]
