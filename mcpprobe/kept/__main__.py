"""The entry point of a holder. `mcpprobe open` starts it."""

import asyncio
import logging
import os
import sys

from mcpprobe import startup

assert sys.platform != "win32"

startup.prepare()
logging.disable()
try:
    from mcpprobe.kept.holder import hold

    # Stdin is the socket to `open`. It is moved, or the next file opened would become stdin.
    opener = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    asyncio.new_event_loop().run_until_complete(hold(opener))
finally:
    startup.leave(0)
