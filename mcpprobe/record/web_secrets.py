"""Finds the credentials in a relayed client's HTTP traffic, where any header may hold one."""

import re
from base64 import b64decode
from contextlib import suppress
from urllib.parse import parse_qsl

import httpx2

from mcpprobe.secrets.masks import MASK
from mcpprobe.secrets.names import mentions_credential
from mcpprobe.secrets.registry import Secrets
from mcpprobe.text import jsontext
from mcpprobe.wire.frames import decode_for_display

_OF_THE_PROTOCOL = re.compile(
    r"accept(-encoding|-language)?|content-(type|length|encoding)|transfer-encoding|host|origin"
    r"|user-agent|cache-control|pragma|sec-fetch-\w+|last-event-id"
    r"|mcp-(protocol-version|session-id|method|name)"
)
_OF_ONE_REQUEST = re.compile(
    r"mcp-param-.*|trace(parent|state)|baggage|.*-trace(-id)?|.*(request|correlation)-id|date"
)
_OF_A_GRANT = re.compile(r"(device_)?code(_verifier)?|(client_)?assertion")


def shown(headers: httpx2.Headers) -> dict[str, str]:
    """Return a request's headers for a frame, with all but the protocol's own masked."""
    return {
        name: value if _OF_THE_PROTOCOL.fullmatch(name) else MASK
        for name, value in headers.multi_items()
    }


def learn_request(url: httpx2.URL, headers: httpx2.Headers, secrets: Secrets) -> None:
    secrets.add_url(str(url))
    for name, value in headers.multi_items():
        is_passing = _OF_ONE_REQUEST.fullmatch(name) and not mentions_credential(name)
        if not (_OF_THE_PROTOCOL.fullmatch(name) or is_passing):
            secrets.add_header(name, value)
    scheme, _, credential = headers.get("authorization", "").partition(" ")
    secrets.add(credential)
    with suppress(ValueError):
        if scheme.lower() == "basic":
            secrets.add(decode_for_display(b64decode(credential)).partition(":")[2])


def learn_response(headers: httpx2.Headers, secrets: Secrets) -> None:
    for name, value in headers.multi_items():
        if name == "set-cookie":
            secrets.add_setting("cookie", value.partition(";")[0])
        elif mentions_credential(name):
            secrets.add_setting(name, value)


def learn_sign_in(body: bytes, secrets: Secrets) -> None:
    """Register the credentials in a form or a JSON object, to or from an authorization server."""
    try:
        members = list(jsontext.as_object(jsontext.parse(decode_for_display(body))).items())
    except ValueError:
        members = list(parse_qsl(decode_for_display(body)))
    for name, value in members:
        if isinstance(value, str) and _OF_A_GRANT.fullmatch(name):
            secrets.add(value)
        elif isinstance(value, str) and mentions_credential(name) and "endpoint" not in name:
            secrets.add_setting(name, value)
