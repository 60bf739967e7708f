"""Opens a connection, as mcpprobe itself or as a host, and closes it with a diagnosis."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mcpprobe.connect.direct import DirectConnection
from mcpprobe.connect.observer import Observer
from mcpprobe.model.problem import Failure
from mcpprobe.model.target import Settings, Target


def new_connection(target: Target, settings: Settings, observer: Observer) -> DirectConnection:
    if settings.behaviour and not settings.protocol:
        from mcpprobe.connect.as_host import HostConnection

        return HostConnection(target, settings, observer, settings.behaviour)
    return DirectConnection(target, settings, observer, investigates=True)


@asynccontextmanager
async def connect(
    target: Target, settings: Settings, observer: Observer
) -> AsyncIterator[DirectConnection]:
    connection = new_connection(target, settings, observer)
    try:
        await connection.perform_handshake()
        yield connection
    except Failure as failure:
        connection.transport.flush_warnings()
        failure.problem = await connection.diagnose_failure(failure.problem)
        observer.on_failure(failure.problem)
        raise
    finally:
        await connection.close()
    connection.warn_of_crash()
