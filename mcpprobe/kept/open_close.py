"""Starts and ends holders, for the `open` and `close` commands."""

import asyncio
import socket
import subprocess
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mcpprobe.client.preset_answers import Answers
from mcpprobe.connect.observer import Observer
from mcpprobe.kept.caller import KeptConnection, exchange_headers, not_open_failure
from mcpprobe.kept.ipc import Channel
from mcpprobe.kept.names import ConnectionName, known_names
from mcpprobe.model.problem import Failure, UsageError
from mcpprobe.model.spec import Handshake
from mcpprobe.model.target import Settings, Target

if TYPE_CHECKING:
    from mcpprobe.connect.reload.reloading import Reload

_SECONDS_TO_CLOSE = 15


@dataclass
class HolderConfig:
    """What `open` sends to the holder that it starts."""

    name: str
    target: Target
    settings: Settings
    answers: Answers
    idle_seconds: float
    reload: "Reload | None" = None


async def open_connection(config: HolderConfig, observer: Observer) -> Handshake:
    """Start a holder, and wait until its server has finished the handshake or has failed."""
    ours, theirs = socket.socketpair()
    with theirs:
        # The holder gets none of our streams, so that `$(mcpprobe open ...)` returns.
        subprocess.Popen(
            [sys.executable, "-P", "-m", "mcpprobe.kept"],
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    channel = await Channel.open(ours)
    channel.send("config", config)
    kept = KeptConnection(ConnectionName(config.name), channel, config.settings, observer)
    observer.on_wait("the handshake")
    try:
        await kept.wait_until_attached()
    except Failure as failure:
        observer.on_failure(failure.problem)
        await asyncio.wait([kept.receiving], timeout=_SECONDS_TO_CLOSE)
        raise
    finally:
        observer.on_wait(None)
        channel.close()
    return kept.handshake


async def close_all() -> None:
    """Close every kept connection, even if the holder of one does not answer."""
    closings = map(close_connection, known_names())
    for outcome in await asyncio.gather(*closings, return_exceptions=True):
        if isinstance(outcome, BaseException) and not isinstance(outcome, UsageError):
            raise outcome  # A UsageError says only that the connection ended meanwhile.


async def close_connection(name: ConnectionName) -> None:
    """Return once the server and the holder are gone."""
    if (connection := name.connect()) is None:
        if not (name.read_record() or name.socket.exists()):
            raise not_open_failure(name)
        name.claim()  # This removes the leftover files, unless a new holder has the name by now.
        return
    channel, _ = await exchange_headers(name, connection, _SECONDS_TO_CLOSE, close=True)
    try:
        await asyncio.wait_for(channel.receive(), _SECONDS_TO_CLOSE)
    except TimeoutError:
        raise Failure(name.unresponsive()) from None
