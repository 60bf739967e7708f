"""Which server to talk to, and how."""

import re
from binascii import b2a_base64
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from mcpprobe.model.answerer import Answerer
from mcpprobe.model.problem import Problem, UsageError
from mcpprobe.model.spec import CLIENT_INFO
from mcpprobe.secrets.masks import MASK
from mcpprobe.secrets.registry import Secrets
from mcpprobe.text.jsontext import JsonObject

HEADER_NAME = r"[A-Za-z0-9_!#$%&'*+.^`|~-]+"


@dataclass(frozen=True)
class StdioTarget:
    command: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)
    """The variables that the server gets besides the SDK's few defaults."""
    cwd: str | None = None
    command_is_array: bool = field(default=False, compare=False)
    """Whether its entry writes the program and the arguments as one array, as opencode's do."""
    shell_path: str | None = field(default=None, compare=False)
    """This shell's PATH, kept for a second try if `env` has a host's PATH instead."""
    may_start_here: bool = field(default=False, compare=False)
    """Whether an experiment may start the server in our own folder instead of `cwd`."""

    def with_shell_path(self) -> Self:
        assert self.shell_path
        return replace(self, env={**self.env, "PATH": self.shell_path}, shell_path=None)


@dataclass(frozen=True)
class OAuthClient:
    """What a host's entry says about signing in to its server."""

    client_id: str | None = None
    secret: str | None = field(default=None, repr=False)
    scopes: tuple[str, ...] = ()
    redirect_uri: str | None = None
    unset: tuple[str, ...] = ()
    """The placeholders in these settings that have no value, each with its field."""


@dataclass(frozen=True)
class HttpTarget:
    url: str
    """The URL without `user:password@`, which has been moved into the headers."""
    headers: Mapping[str, str] = field(default_factory=dict)
    transport: str | None = None
    """`http`, `sse`, or None to find out."""
    cacert: str | None = None
    insecure: bool = False
    cert: str | None = None
    """The client certificate's file. It is presented only to this URL's origin."""
    key: str | None = None
    named_by: tuple[str, ...] = ()
    """The words that name it on a command line, with no secret in them."""
    sse_after: tuple[int, ...] = ()
    """More statuses of the first POST that lead to trying SSE, as in the chosen host."""
    oauth_client: OAuthClient = OAuthClient()
    uses_sign_in: bool = True
    """Whether a stored sign-in is sent, where no Authorization header is given."""
    authorization_source: str = field(default="the Authorization header", compare=False)
    """Where the user gave that header, for a message that says it was refused."""

    def without_authorization(self) -> Self:
        headers = {name: value for name, value in self.headers.items() if name != "authorization"}
        return replace(self, headers=headers)


Target = StdioTarget | HttpTarget


def http_target(
    url: str,
    headers: Mapping[str, str],
    named_by: tuple[str, ...],
    secrets: Secrets,
    transport: str | None = None,
) -> HttpTarget:
    """Check the URL and the headers, and register the secrets in them."""
    secrets.add_url(url)
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        (parts.hostname or "").encode("idna")
    except ValueError:
        is_valid = False
    if not is_valid or not url.isprintable() or " " in parts.netloc:
        raise UsageError("The URL is not an http or https one with a valid host and port.")
    if MASK in url:
        raise UsageError(f"The URL has {MASK} where mcpprobe masked a value. Put the value back.")
    headers = {name.lower(): value.strip() for name, value in headers.items()}
    user, at, host = parts.netloc.rpartition("@")
    if is_in_url := at and "authorization" not in headers:
        credentials = unquote(user if ":" in user else f"{user}:").encode()
        headers["authorization"] = f"Basic {b2a_base64(credentials, newline=False).decode()}"
    for name, value in headers.items():
        if name in ("content-length", "transfer-encoding"):
            raise UsageError(f"The header {name} is set for each request, and cannot be given.")
        secrets.add_header(name, value)
        if not re.fullmatch(HEADER_NAME, name) or not value.replace("\t", " ").isprintable():
            raise UsageError(f"The header {name} holds a character that HTTP does not allow.")
    address = parts._replace(netloc=host, fragment="").geturl()
    target = HttpTarget(address, headers, transport, named_by=named_by)
    return replace(target, authorization_source="the URL's user part") if is_in_url else target


@dataclass(frozen=True)
class Settings:
    """Holds the choices for a connection that do not depend on which server it reaches."""

    protocol: str | None = None
    """The revision to ask for. None tries `initialize`, then `server/discover`."""
    timeout: float = 60
    """Seconds for the connection and for each request; infinity for no limit."""
    max_message_size: int = 32 * 2**20
    log_level: str | None = None
    """Under 2026-07-28, logs come only to a request that names a level."""
    answerer: Answerer = field(default_factory=Answerer)
    secrets: Secrets = field(default_factory=Secrets)
    client_info: JsonObject = field(default_factory=CLIENT_INFO.copy)
    always_asks_for_progress: bool = False
    drops_byte_order_mark: bool = False
    """Whether to ignore a byte-order mark before an HTTP body, as JavaScript's `fetch` does."""
    is_timeout_chosen: bool = False
    """Whether the user gave `timeout`, so that no other limit takes its place."""
    run_experiments: Callable[[Problem, Any], Awaitable[Problem]] | None = None
    """Is given a failure and its connection, and may try again with a change to find the cause."""

    def with_timeout(self, seconds: float) -> Self:
        return replace(self, timeout=seconds, is_timeout_chosen=True)

    def timeout_for(self, method: str) -> float | None:
        """Return the timeout to give a shared connection. None leaves it to that connection."""
        return self.timeout
