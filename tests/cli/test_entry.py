"""The way in: the entry point, and what is asked of Typer."""

import inspect
import signal

import pytest
import typer
from typer.core import TyperArgument, TyperCommand, TyperOption


@pytest.mark.parametrize(
    "words",
    [
        "tools --server=@a --server @b",
        "call t -s@a x=1 -vs @b",
        "logout -s @a --json --server=@b",
    ],
)
def test_a_second_server_is_refused(mcpprobe, words):
    run = mcpprobe(*words.split())
    assert (run.status, "more than once" in run.err) == (2, True)


def test_a_value_that_reads_as_the_option_is_no_second_server(mcpprobe):
    assert "more than once" not in mcpprobe("call", "t", "--save", "-s", "-s", "@a").err


@pytest.mark.parametrize("module", ["signal", "typer", "asyncio", "mcp.client.session"])
def test_ctrl_c_during_an_import(mcpprobe, module):
    (mcpprobe.folder / "sitecustomize.py").write_text(f"""
import os, sys
class Interrupter:
    def find_spec(name, *_):
        if name == {module!r}:
            os.kill(os.getpid(), {signal.SIGINT:d})
sys.meta_path.insert(0, Interrupter)
""")
    run = mcpprobe("tools", "--", "true", env={"PYTHONPATH": str(mcpprobe.folder)})
    assert (run.status, run.err) == (130, "")


def test_typers_private_api_is_where_we_use_it():
    app = typer.Typer(add_completion=False)

    @app.command()
    def command(count: int = 0): ...

    built = typer.main.get_command(app)
    (option,) = built.params
    assert (option.param_type_name, option.is_flag, option.opts) == ("option", False, ["--count"])
    assert option.type_descriptor.annotation is int
    coerce = inspect.signature(option.get_runtime_param().coerce)
    assert list(coerce.parameters)[1:] == ["param", "ctx"]
    for kind in (TyperArgument, TyperOption):
        assert list(inspect.signature(kind.display_type_rich).parameters) == ["self", "ctx"]
    context = typer.Context(built)
    assert TyperCommand.collect_usage_pieces(built, context) == ["[OPTIONS]"]
    assert built.make_parser(context).parse_args(["--count=1"] * 2)[-1] == [option] * 2


def test_typer_still_calls_what_we_replace(mcpprobe):
    assert "whole number of 0 or more" in mcpprobe("check", "--max-tokens", "many").err
    shown = mcpprobe("call", "--help").out
    assert ("[-- COMMAND...]" in shown, "list[str]" in shown) == (True, False)
