"""The command that serves a recording as a mock server."""

import sys
from functools import cache
from typing import Annotated

import typer

from mcpprobe import files
from mcpprobe.cli.context import Invocation
from mcpprobe.model.problem import UsageError


def replay(
    invocation: Invocation,
    file: Annotated[str, typer.Argument(metavar="FILE", help="A recording or a trace file.")],
    port: Annotated[
        int | None,
        typer.Option("--listen", metavar="PORT", help="Serve HTTP on loopback. 0 picks a port."),
    ] = None,
) -> None:
    """Serve a recording as a mock server.

    A request gets the reply that was recorded for it, or an error that shows the nearest one.

    Examples:
      mcpprobe tools -- mcpprobe replay notes.jsonl
      mcpprobe replay notes.jsonl --listen 8000
    """
    from mcpprobe.replay.exchanges import read_exchanges
    from mcpprobe.replay.index import ReplayIndex
    from mcpprobe.replay.player import Player
    from mcpprobe.replay.stdio_player import play_lines
    from mcpprobe.wire.recordings.reader import read_frames

    if file == files.STDIN and port is None:
        raise UsageError("The client speaks on stdin, so the recording must be a file.")
    exchanges = read_exchanges(read_frames(file))
    if not any(exchange.reply for exchange in exchanges):
        raise UsageError(f"{file} holds no reply to serve.", "To see why, use mcpprobe show.")
    index, terminal = ReplayIndex(exchanges), invocation.terminal
    note_once = cache(terminal.note)
    if port is None:
        player = Player(index, note_once)
        play_lines(player, sys.stdin.buffer if sys.stdin else (), terminal.output)
        return
    from mcpprobe.connect.http.local_server import listen
    from mcpprobe.replay.http_player import HttpPlayer

    listen(HttpPlayer(index, note_once), port, terminal.output_text)
