"""Which server to talk to, and how."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class StdioTarget:
    command: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)
    """What the server gets on top of the SDK's short list."""
    cwd: str | None = None


@dataclass(frozen=True)
class HttpTarget:
    url: str
    """With no user part: that is in the headers."""
    headers: Mapping[str, str] = field(default_factory=dict)
    transport: str | None = None
    """`http`, `sse`, or None to find out."""
    cacert: str | None = None
    insecure: bool = False
    named_by: tuple[str, ...] = ()
    """The words that name it on a command line, with no secret in them."""


Target = StdioTarget | HttpTarget


@dataclass(frozen=True)
class Settings:
    protocol: str | None = None
    """The revision to ask for. None tries `initialize`, then `server/discover`."""
    timeout: float = 60
    """Seconds for the connection and for each request; infinity for no limit."""
    max_message_size: int = 32 * 2**20
