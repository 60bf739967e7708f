"""Whether a server that refuses one loopback address listens on the other."""

import asyncio
from collections.abc import Sequence

import httpx2

_SECONDS_TO_CONNECT = 0.5


async def url_on_other_loopback(url: httpx2.URL, tried: Sequence[str]) -> str | None:
    """Return the URL on the untried loopback address, if that accepts a connection.

    No data is sent to it.
    """
    untried = {"127.0.0.1", "::1"} - {"::1" if ":" in each else "127.0.0.1" for each in tried}
    if len(untried) != 1:
        return None
    host, port = untried.pop(), url.port or (443 if url.scheme == "https" else 80)
    try:
        async with asyncio.timeout(_SECONDS_TO_CONNECT):
            _, writer = await asyncio.open_connection(host, port)
    except OSError:
        return None
    writer.close()
    return str(url.copy_with(host=host))
