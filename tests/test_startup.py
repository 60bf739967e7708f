import subprocess
import sys

import pytest

from tests.support.running import ROOT, faulty


def imported(mcpprobe, *arguments):
    run = mcpprobe(*arguments, env={"PYTHONVERBOSE": "1"})
    assert run.status == 0
    return {line.split("'")[1] for line in run.err.splitlines() if line.startswith("import '")}


@pytest.mark.parametrize("arguments", [["--help"], ["--version"], ["call", "--help"]])
def test_the_sdk_is_not_imported_where_no_server_is_needed(mcpprobe, arguments):
    modules = imported(mcpprobe, *arguments)
    assert "typer" in modules
    assert not modules & {"mcp", "pydantic", "asyncio", "rich"}


def test_stdio_imports_neither_the_server_side_nor_http(mcpprobe):
    modules = imported(mcpprobe, "tools", "--json", *faulty())
    assert "mcp.client.session" in modules
    assert not modules & {"mcp.server", "httpx2", "starlette", "rich"}


@pytest.mark.parametrize("first", ["pass", "import mcp.client.session"])
def test_the_sdk_is_whole_after_the_start_up_measures(first):
    program = f"""
from mcpprobe import startup; startup.prepare()
{first}
from mcp import ClientSession, Tool, stdio_server, types
from mcp.client import Client
from mcp_types.methods import validate_server_result
validate_server_result("tools/list", "2025-11-25", {{"tools": []}})
print(Tool(name="t", input_schema={{"type": "object"}}).name, types.Tool is Tool)
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.stdout == "t True\n", run.stderr


def test_commands_that_start_no_server_import_no_sdk(mcpprobe):
    stored = ROOT / "tests" / "fixtures" / "snapshot-1.json"
    for arguments in (["servers"], ["diff", stored, stored]):
        assert not imported(mcpprobe, *arguments) & {"mcp", "mcp_types", "pydantic"}
