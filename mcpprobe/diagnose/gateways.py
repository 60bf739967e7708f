"""What a response shows of a reverse proxy in front of the server."""

import re
from posixpath import dirname
from urllib.parse import urlsplit

from mcpprobe.wire.http_parts import HttpResponse

_NAMES = (
    "nginx|openresty|apache|caddy|envoy|haproxy|traefik|kong|varnish|cloudflare|cloudfront|awselb"
)
_IN_HEADER = re.compile(rf"\b({_NAMES})\b(?!-coyote)", re.I)  # Apache-Coyote is Tomcat
_SIGNATURE = re.compile(rf"<(?:center|address|body)>\s*({_NAMES})\b".encode(), re.I)


def author(response: HttpResponse) -> str | None:
    """The proxy that signed this error page. A Server header also stands on what it passes on."""
    signed = _SIGNATURE.search(response.body)
    return signed[1].decode().lower() if signed else None


def in_between(response: HttpResponse) -> str | None:
    named = _IN_HEADER.search(" ".join(response.headers.get(h, "") for h in ("server", "via")))
    return author(response) or (named[1].lower() if named else None)


def prefix_of(url: str) -> str | None:
    """The path before the last segment: `/team` of `/team/mcp`."""
    return dirname(urlsplit(url).path.rstrip("/")).rstrip("/") or None


def lost_prefix(given: str, reached: str) -> str | None:
    """The prefix of the user's URL, if the server led to an address without it."""
    prefix = prefix_of(given)
    return None if urlsplit(reached).path.startswith(f"{prefix}/") else prefix
