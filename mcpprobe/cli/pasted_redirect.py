"""Takes the address that a browser on another machine was redirected to at the end of a sign-in.

It is handed to the port on which `login` waits, so it is checked as if the browser had come.
"""

import asyncio
import os
import signal
import sys
from contextlib import suppress
from functools import partial

import httpx2

from mcpprobe.render.terminal import Terminal

_ADVICE = (
    "If the browser is on another machine, it ends on a page that does not load. "
    "Paste that page's address here."
)
_NOT_OURS = "That is not where this sign-in ends. The right address has code= and state= in it."


def can_paste(terminal: Terminal) -> bool:
    """A job in the background would be stopped if it read the terminal."""
    if not (terminal.can_prompt and terminal.stderr.is_terminal):
        return False
    if sys.platform != "win32":
        with suppress(OSError):
            return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    return True


async def take_pasted_redirect(terminal: Terminal, listener: str) -> None:
    """Ask until the listener accepts an address, the input ends, or the task is cancelled."""
    from prompt_toolkit import PromptSession
    from prompt_toolkit.output import create_output

    # The terminal's own line editing would echo the code, and cut off a long one.
    session: PromptSession[str] = PromptSession(
        "Address: ", is_password=True, erase_when_done=True, output=create_output(sys.stderr)
    )
    ask = partial(session.prompt_async, handle_sigint=False, set_exception_handler=False)
    terminal.note(_ADVICE, style="")
    try:
        with session.input.raw_mode():  # Nothing is echoed between two prompts either.
            while not await _is_accepted(await ask(), httpx2.URL(listener)):
                terminal.note(_NOT_OURS, style="")
    except EOFError:
        return
    except KeyboardInterrupt:
        signal.raise_signal(signal.SIGINT)


async def _is_accepted(pasted: str, listener: httpx2.URL) -> bool:
    """Only the path and the query are used, so nothing is sent to the host that was pasted."""
    address = "".join(pasted.split()).strip("'\"<>")
    with suppress(OSError, ValueError, httpx2.InvalidURL):
        url = httpx2.URL(address if address.startswith("http") else f"http://{address}")
        if not url.params.keys() & {"code", "error"}:  # The first address has the same state.
            return False
        reader, writer = await asyncio.open_connection(listener.host, listener.port)
        try:
            writer.write(b"GET %s HTTP/1.0\r\n\r\n" % url.raw_path)
            return b" 200 " in await reader.readline()
        finally:
            writer.close()
    return False
