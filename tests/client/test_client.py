"""The Client as a library: nothing that it learns belongs to the process."""

import asyncio
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest

from mcpprobe.client.client import Client
from mcpprobe.connect.observer import Observer, WarningCollector
from mcpprobe.connect.open import connect
from mcpprobe.model.target import HttpTarget, Settings, StdioTarget
from mcpprobe.schema.arguments import Arguments
from tests.servers.faulty import FAULTS, tool
from tests.support.running import script

IMPORT_ALL = """
import importlib, logging, pkgutil, mcpprobe

def state():
    loggers = [logging.getLogger(name) for name in ("", "mcp", "httpx2", "asyncio")]
    each = [(x.level, x.handlers[:], x.filters[:], x.propagate, x.disabled) for x in loggers]
    return each, logging.root.manager.disable, logging.lastResort, logging.getLoggerClass()

before = state()
for module in pkgutil.walk_packages(mcpprobe.__path__, "mcpprobe."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
assert state() == before, state()
"""


@asynccontextmanager
async def client_of(target):
    async with connect(target, Settings(), WarningCollector(Observer())) as connection:
        yield Client(connection)


async def names(client):
    return [each["name"] for each in (await client.tools())["tools"]]


def test_two_clients_share_no_secret_warning_or_cache(web):
    def target(name, **headers):
        server = FAULTS["string-id"]()
        server.tools = [tool(name)]
        return HttpTarget(web(lambda request: request.as_mcp(server)).url, headers)

    async def both():
        signed = target("a", authorization="Bearer made-up-0123456789")
        async with client_of(signed) as one, client_of(target("b")) as other:
            assert (await names(one), await names(other)) == (["a"], ["b"])
            return one, other

    clients = asyncio.run(both())
    masked = [each.settings.secrets.mask("made-up-0123456789") for each in clients]
    assert masked == ["***", "made-up-0123456789"]
    for each in clients:  # a flaw is told once to each, not once in all
        assert [problem.cause.id for problem in each.observer.warnings] == ["id-type-changed"]


def test_the_tools_are_asked_for_again_only_after_a_change():
    async def use():
        async with client_of(StdioTarget(tuple(script("respelled.py", "announces")[1:]))) as client:
            assert await client.tools() is await client.tools()
            assert await client.definition("new3") == {}
            await client.call("echo", Arguments())
            assert (await names(client))[-1] == "new3"
            assert await client.definition("new3") == tool("new3")

    asyncio.run(use())


@pytest.mark.slow
def test_importing_changes_no_logging():
    run = subprocess.run([sys.executable, "-c", IMPORT_ALL], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
