"""Maps the proxy's URLs to the server's and back, so that a client stays on the proxy."""

import re
from collections.abc import Iterable
from contextlib import suppress
from hmac import compare_digest

import httpx2

from mcpprobe.model.target import HttpTarget
from mcpprobe.secrets.registry import mask_url
from mcpprobe.wire.frames import decode_for_display
from mcpprobe.wire.http_parts import EventStream

RawHeaders = list[tuple[bytes, bytes]]

_HOP_BY_HOP_HEADERS = {
    *(b"connection", b"keep-alive", b"proxy-authenticate", b"proxy-authorization"),
    *(b"proxy-connection", b"te", b"trailer", b"transfer-encoding", b"upgrade", b"expect"),
}
_READABLE_ENCODING = re.compile(rb"\s*(gzip|deflate|identity)\b", re.IGNORECASE)
_END_OF_EVENT = re.compile(rb"(?:\r\n|\r(?!\n)|\n){2}")
_LONGEST_FIRST_EVENT = 2**16


def end_to_end_headers(headers: Iterable[tuple[bytes, bytes]]) -> RawHeaders:
    """Drop the fields that are for one hop, with any that `Connection` names (RFC 9110, 7.6.1)."""
    headers = list(headers)
    named = b",".join(value for name, value in headers if name.lower() == b"connection")
    dropped = _HOP_BY_HOP_HEADERS | {name.strip() for name in named.lower().split(b",")}
    return [(name, value) for name, value in headers if name.lower() not in dropped]


class UrlRewriter:
    """A path on the proxy is the same path on the server. No request can choose the origin.

    With a `secret`, every path on the proxy has that as its first segment.
    """

    def __init__(self, target: HttpTarget, secret: str | None = None) -> None:
        self._prefix = f"/{secret}".encode() if secret else b""
        self._url = httpx2.URL(target.url)
        self._given = [(name.encode(), value.encode()) for name, value in target.headers.items()]
        self._path = _path_of(self._url)
        self._mcp_paths = {self._path}
        path = self._path.decode()
        self._shown_path = self._path if mask_url(path) == path else b"/mcp"
        """The path that the proxy announces: the server's, or /mcp if that holds a secret."""
        self.announced_path = (self._prefix + self._shown_path).decode()

    def admits(self, path: bytes) -> bool:
        """Whether a path on the proxy begins with the secret, if there is one."""
        return compare_digest(path[: len(self._prefix)], self._prefix)

    def is_for_mcp(self, url: httpx2.URL) -> bool:
        """Whether it is the server's own path, or one that the server has sent a client to."""
        return _path_of(url) in self._mcp_paths

    def url_for(self, path: bytes, query: bytes) -> httpx2.URL:
        """Return the server's URL for a path on the proxy. Raises InvalidURL for anything else."""
        path = path.removeprefix(self._prefix)
        if not path.startswith(b"/"):
            raise httpx2.InvalidURL("not a path")
        if path in (self._shown_path, self._path):
            asked = query.split(b"&")
            given = [each for each in self._url.query.split(b"&") if each not in asked]
            path, query = self._path, b"&".join(filter(None, [*given, query]))
        return self._url.copy_with(raw_path=path + b"?" + query if query else path)

    def headers_for(self, url: httpx2.URL, method: str, asked: RawHeaders) -> RawHeaders:
        replaced = {b"host": url.netloc} | dict(self._given if self.is_for_mcp(url) else ())
        if offered := dict(asked).get(b"accept-encoding"):
            # A body is masked, so only encodings that we can decompress are offered. A GET is
            # offered none, since its stream may hold an endpoint that has to be rewritten.
            offered = b"" if method == "GET" else offered
            readable = b",".join(filter(_READABLE_ENCODING.match, offered.split(b",")))
            replaced[b"accept-encoding"] = readable.strip() or b"identity"
        if b"transfer-encoding" in dict(asked):
            replaced[b"transfer-encoding"] = b"chunked"
        return [
            *replaced.items(),
            *(each for each in end_to_end_headers(asked) if each[0] not in replaced),
        ]

    def rewrite_reference(self, reference: bytes, url: httpx2.URL, proxy_url: httpx2.URL) -> bytes:
        """Make a redirect or an endpoint that points at the server point at the proxy.

        The reference came in the response from `url`, which the client asked for as `proxy_url`.
        """
        with suppress(httpx2.InvalidURL, ValueError):
            meant = url.join(decode_for_display(reference))
            if (meant.scheme, meant.netloc) == (self._url.scheme, self._url.netloc):
                if self.is_for_mcp(url):
                    self._mcp_paths.add(_path_of(meant))
                by_proxy = proxy_url.copy_with(raw_path=self._prefix + meant.raw_path)
                if proxy_url.join(decode_for_display(reference)) != by_proxy:
                    return str(by_proxy).encode()
        return reference


class EndpointRewriter:
    """Relays an event stream, and points its first event at the proxy if that is an endpoint."""

    def __init__(self, urls: UrlRewriter, url: httpx2.URL, proxy_url: httpx2.URL) -> None:
        self._urls, self._url, self._proxy_url = urls, url, proxy_url
        self._is_past_first_event = False
        self.held_back = b""

    def feed(self, chunk: bytes) -> bytes:
        passed, self.held_back = b"", self.held_back + chunk
        while not self._is_past_first_event and (end := _END_OF_EVENT.search(self.held_back)):
            passed += self._rewritten(self.held_back[: end.end()])
            self.held_back = self.held_back[end.end() :]
        self._is_past_first_event |= len(self.held_back) > _LONGEST_FIRST_EVENT
        if self._is_past_first_event:
            passed, self.held_back = passed + self.held_back, b""
        return passed

    def _rewritten(self, block: bytes) -> bytes:
        event = next(EventStream().feed(block), {})
        data = event.get("data", b"")
        self._is_past_first_event = bool(data)
        if data and event.get("event") == b"endpoint":
            new = self._urls.rewrite_reference(data, self._url, self._proxy_url)
            return new.join(block.rsplit(data, 1))
        return block


def _path_of(url: httpx2.URL) -> bytes:
    return url.raw_path.partition(b"?")[0]
