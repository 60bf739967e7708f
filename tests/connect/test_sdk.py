"""Fails when what we use of the SDK, beyond its stable API, moves."""

import inspect
import subprocess
import sys

import pytest
from mcp.client import sse, stdio, streamable_http
from mcp.client.session import ClientSession
from mcp.shared.dispatcher import Dispatcher

from mcpprobe.connect import dispatcher
from mcpprobe.model.environment import usual_variables

PUT_OFF = """
import sys
from mcpprobe import startup
startup.prepare()
import mcp.client.stdio
assert "mcp.server" not in sys.modules
import mcp, mcp_types, pydantic
assert pydantic.BaseModel.model_config["defer_build"]
assert mcp_types.JSONRPCRequest(jsonrpc="2.0", id=1, method="m").id == 1
assert mcp_types.Tool(name="t", input_schema={}).name == "t"
assert mcp.ClientSession.__name__ == "ClientSession"
"""


def parameters(function):
    return [(each.name, each.kind) for each in inspect.signature(function).parameters.values()]


def test_our_session_is_a_whole_dispatcher():
    assert "dispatcher" in inspect.signature(ClientSession).parameters
    wanted = {name for name in dir(Dispatcher) if not name.startswith("_")}
    assert wanted == {"run", "send_raw_request", "notify"}
    for name in wanted:
        assert parameters(getattr(dispatcher.Dispatcher, name)) == parameters(
            getattr(Dispatcher, name)
        )


@pytest.mark.parametrize(
    ("transport", "call"),
    [(stdio, ".model_dump_json("), (sse, ".model_dump("), (streamable_http, ".model_dump(")],
)
def test_how_a_transport_writes_a_message(transport, call):
    assert f"message{call}" in inspect.getsource(transport)


def test_what_start_up_puts_off_still_works():
    run = subprocess.run([sys.executable, "-c", PUT_OFF], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")


def test_servers_get_the_variables_that_the_sdk_gives(monkeypatch):
    from mcpprobe.model import environment

    ours = environment._ON_WINDOWS if sys.platform == "win32" else environment._ELSEWHERE
    assert sorted(ours) == sorted(stdio.DEFAULT_INHERITED_ENV_VARS)
    monkeypatch.setenv("TERM", "() { :; }")
    assert usual_variables() == stdio.get_default_environment()
