"""No command drops a repeated option."""

import pytest
import typer

from mcpprobe.cli.app import command_named
from mcpprobe.cli.command_table import COMMANDS
from mcpprobe.cli.options import ServerOptions
from mcpprobe.cli.shell import grammar
from mcpprobe.model.problem import UsageError
from mcpprobe.render.reporter import Reporter
from mcpprobe.render.terminal import Terminal
from mcpprobe.suites.loader import load_tests, pick_tests


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_adds_up_or_is_refused(name):
    command = command_named(name)
    for option in command.params:
        if option.param_type_name != "option" or option.is_flag:
            continue
        words, ctx = [option.opts[0], "1", option.opts[-1], "2"], typer.Context(command)
        if option.multiple:
            assert command.make_parser(ctx).parse_args(words)[0][option.name] == ["1", "2"]
        else:
            with pytest.raises(UsageError, match="more than once"):
                command.parse_args(ctx, words)


def test_a_line_of_the_shell_may_repeat_only_what_drops_nothing():
    reporter = Reporter(Terminal(), json=False)
    line = ["tools", "--json", "--json", "--timeout", "3"]
    assert grammar.parse_line([*line, "--timeout=3"], reporter).options.timeout == 3
    with pytest.raises(UsageError, match="more than once"):
        grammar.parse_line([*line, "--timeout=4"], reporter)


def test_each_keyword_adds_its_tests(mcpprobe):
    file = mcpprobe.folder / "t.yaml"
    file.write_text("".join(f"- name: {name}\n  steps:\n    - call: t\n" for name in "abc"))
    warnings = []
    tests = pick_tests(load_tests([str(file)]), ["c", "A", "x"], warnings.append)
    assert [test.name for test in tests] == ["a", "c"]
    assert [each.message for each in warnings] == ["No test has x in its name."]
    run = mcpprobe("test", "t.yaml", "-k", "typo", "-k", "x")
    assert (run.status, "No test has typo or x" in run.err) == (2, True)


def test_a_kept_name_without_its_option_is_corrected(mcpprobe):
    run = mcpprobe("tools", "@db")
    assert (run.status, "mcpprobe tools -s @db" in run.err) == (2, True)


@pytest.mark.parametrize(
    "given", [{"env": ["A=1", "A=2"]}, {"input": ["a=1", "a=2"]}, {"header": ["A: 1", "a: 2"]}]
)
def test_one_name_takes_one_value(given):
    with pytest.raises(UsageError, match="more than once"):
        ServerOptions(**given)
