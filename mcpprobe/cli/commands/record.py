"""The command that records what a host and its server say."""

from dataclasses import fields
from typing import Annotated

import typer

from mcpprobe import files
from mcpprobe.cli.context import CommandContext
from mcpprobe.cli.options import ServerOptions, text_option
from mcpprobe.model.problem import UsageError
from mcpprobe.model.target import HttpTarget, StdioTarget

_PROXY_OPTIONS = ("server", "config", "input", "cacert", "insecure", "cert", "key")
_HIGHEST_PORT = 65535


class ProxyContext(CommandContext):
    """`record` relays the host's requests, so it takes only the options that reach the server."""

    OMITS = tuple(each.name for each in fields(ServerOptions) if each.name not in _PROXY_OPTIONS)


def record(
    context: ProxyContext,
    output: Annotated[
        str | None,
        text_option("--output", "-o", metavar="FILE", help="Append here, not in the state folder."),
    ] = None,
    listen: Annotated[
        int | None,
        text_option(metavar="PORT", help="Be an HTTP proxy for -s URL, on loopback; 0 picks one."),
    ] = None,
    no_mask: Annotated[
        bool, typer.Option("--no-mask", help="Store credentials too, for an exact replay.")
    ] = False,
    signed_in: Annotated[
        bool, typer.Option("--signed-in", help="With --listen, add the token that login stored.")
    ] = False,
) -> None:
    """Stand in for a server, and record what it and the host say.

    Put it before the server's command in the host's config. Then read the recording with show.

    Examples:
      mcpprobe record -- python server.py
      mcpprobe record -o run.jsonl --listen 8931 -s https://example.com/mcp
    """
    if output in ("", "-"):
        raise UsageError("-o takes the name of a file.")
    if signed_in and listen is None:
        raise UsageError("--signed-in needs --listen PORT with -s URL.")
    target = context.target(bundled=False)
    if isinstance(target, StdioTarget) and context.server_command and listen is None:
        from mcpprobe.record.stdio_recorder import record_stdio

        raise typer.Exit(record_stdio(context.server_command, output, masks=not no_mask))
    if not isinstance(target, HttpTarget) or listen is None:
        raise UsageError("record takes -- COMMAND, or else --listen PORT with -s URL.")
    if listen > _HIGHEST_PORT:
        raise UsageError(f"--listen takes a port from 0 to {_HIGHEST_PORT}.")
    _proxy(context, target, listen, output, masks=not no_mask, signed_in=signed_in)


def _proxy(
    context: CommandContext,
    target: HttpTarget,
    port: int,
    output: str | None,
    *,
    masks: bool,
    signed_in: bool,
) -> None:
    from mcpprobe.record.proxy import serve
    from mcpprobe.record.sign_in import stored_sign_in
    from mcpprobe.record.writer import RecordingWriter

    def announce(url: str) -> None:
        context.terminal.output(f"{url}\n")

    sign_in = stored_sign_in(target) if signed_in else None
    if output is not None:
        files.require_writable(output)
    recording = RecordingWriter(output, context.terminal.secrets, masks=masks)
    try:
        serve(target, port, recording, sign_in, announce, context.reporter.warn)
    finally:
        recording.close()
