import pstats
import subprocess
import sys

import pytest

from mcpprobe import startup
from mcpprobe.cli.app import command_named
from mcpprobe.cli.command_table import COMMANDS
from tests.support.running import MCPPROBE, ROOT, faulty

NOTES = ROOT / "examples" / "notes.py"
WITHOUT = [sys.executable, ROOT / "tests" / "support" / "without_trick.py"]
ALL_SCHEMAS = """
import json, sys
from mcpprobe import startup
if sys.argv[1] == "with":
    startup.prepare()
import mcp.client.session, mcp_types.methods, pydantic
schemas = {
    f"{module.__name__}.{name}": each.model_json_schema()
    if isinstance(each, type) else each.json_schema()
    for module in list(sys.modules.values())
    if module.__name__.startswith("mcp_types.") or module is mcp.client.session
    for name, each in list(vars(module).items())
    if "[" not in name  # Pydantic adds these as it needs them.
    if isinstance(each, pydantic.TypeAdapter)
    or isinstance(each, type) and pydantic.BaseModel in each.__mro__[1:]
}
print(len(schemas), json.dumps(schemas, sort_keys=True))
"""
UNTESTED_PYDANTIC = """
from mcpprobe import startup
startup._TESTED_PYDANTIC = ("0.",)
startup.prepare()
import mcp_types, pydantic
from pydantic._internal import _model_construction
print(_model_construction.set_model_fields.__module__)
print(pydantic.TypeAdapter._defer_build.fget.__module__)
"""


def run_in(mcpprobe, *command):
    run = subprocess.run(
        command, cwd=mcpprobe.folder, env=mcpprobe.env, capture_output=True, input=b""
    )
    return run.returncode, run.stdout, run.stderr


def imported(mcpprobe, *arguments):
    run = mcpprobe(*arguments, env={"PYTHONVERBOSE": "1"})
    assert run.status == 0
    return {line.split("'")[1] for line in run.err.splitlines() if line.startswith("import '")}


@pytest.mark.slow
@pytest.mark.parametrize("trick", [*(each.__name__ for each in startup.TRICKS), "leave"])
def test_the_output_is_the_same_without_a_trick(mcpprobe, trick):
    """The call has the SDK validate a handshake, and a request of the server's."""
    line = ["call", "clear_notes", "--answer=sure=true", "--json", "--", sys.executable, NOTES]
    usual = run_in(mcpprobe, MCPPROBE, *line)
    assert usual[0] == 0
    assert run_in(mcpprobe, *WITHOUT, trick, *line) == usual


def test_record_does_the_same_through_typer(mcpprobe):
    line = ["record", "-o", "r.jsonl", "--", "sh", "-c", "echo out; echo err >&2; exit 3"]
    expected = (3, b"out\n", b"err\n")
    assert run_in(mcpprobe, MCPPROBE, *line) == expected
    assert run_in(mcpprobe, *WITHOUT, "usual_record_line", *line) == expected


@pytest.mark.slow
def test_every_type_of_the_sdk_is_the_same_with_the_tricks(mcpprobe):
    usual, tricked = (run_in(mcpprobe, sys.executable, "-c", ALL_SCHEMAS, w) for w in ("", "with"))
    assert int(usual[1].split()[0]) > 400
    assert tricked == usual


def test_an_untested_pydantic_is_left_alone(mcpprobe):
    modules = run_in(mcpprobe, sys.executable, "-c", UNTESTED_PYDANTIC)[1].split()
    assert modules == [b"pydantic._internal._model_construction", b"pydantic.type_adapter"]


@pytest.mark.slow
@pytest.mark.parametrize("line", [["handshake"], ["record", "--", "true"]])
def test_a_profiler_gets_to_save_its_data(mcpprobe, line):
    run_in(mcpprobe, sys.executable, "-m", "cProfile", "-o", "profile", "-m", "mcpprobe", *line)
    functions = pstats.Stats(str(mcpprobe.folder / "profile")).get_stats_profile().func_profiles
    assert "leave" in functions


def test_tab_on_a_commands_name_imports_no_command(mcpprobe):
    modules = imported(mcpprobe, "__complete", "zsh", "mcpprobe ha", "")
    assert "mcpprobe.cli.command_table" in modules
    assert not modules & {"typer", "mcpprobe.cli.commands"}


def test_the_table_of_commands_has_each_ones_own_summary():
    own = {name: command_named(name).help.partition("\n")[0] for name in COMMANDS}
    assert own == {name: entry.summary for name, entry in COMMANDS.items()}


def test_a_plain_command_imports_nothing_of_hosts(mcpprobe):
    for line in (["tools"], ["call", "echo", "text=hi"]):
        modules = imported(mcpprobe, *line, *faulty())
        assert not modules & {"mcpprobe.hosts", "mcpprobe.as_host", "mcpprobe.connect.fallback"}


@pytest.mark.parametrize("arguments", [["--help"], ["--version"], ["call", "--help"]])
def test_the_sdk_is_not_imported_where_no_server_is_needed(mcpprobe, arguments):
    modules = imported(mcpprobe, *arguments)
    assert "typer" in modules
    assert not modules & {"mcp", "pydantic", "asyncio", "rich"}


def test_stdio_imports_neither_the_server_side_nor_http(mcpprobe):
    modules = imported(mcpprobe, "tools", "--json", *faulty())
    assert "mcp.client.session" in modules
    assert not modules & {"mcp.server", "httpx2", "starlette", "rich"}


@pytest.mark.slow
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
