"""The command that runs test files."""

from typing import Annotated

import typer

from mcpprobe.cli.answer_options import AnswerOptions
from mcpprobe.cli.context import CommandContext
from mcpprobe.cli.options import JunitOption, text_option
from mcpprobe.cli.suggested_commands import server_words
from mcpprobe.model.problem import ExitStatus


async def test(
    context: CommandContext,
    paths: Annotated[
        list[str],
        typer.Argument(metavar="FILE_OR_FOLDER", help="Test files, or folders that hold them."),
    ],
    root: Annotated[
        list[str] | None, text_option("--root", metavar="DIR", help="Offer this folder as a root.")
    ] = None,
    keywords: Annotated[
        list[str] | None,
        text_option("-k", metavar="TEXT", help="Run the tests with this in the name. Repeatable."),
    ] = None,
    junit: JunitOption = None,
) -> ExitStatus:
    """Run test files against a server.

    A file is a YAML list of tests, and each test gets a fresh connection.

    Examples:
      mcpprobe test examples/notes.yaml -- python examples/notes.py
      mcpprobe test tests/ -k search --junit tests.xml -s notes
    """
    from mcpprobe.render.suite_report import SuiteReport
    from mcpprobe.suites.loader import load_tests
    from mcpprobe.suites.runner import ScenarioRunner

    terminal, roots = context.terminal, AnswerOptions(root=root)
    tests = load_tests(paths, keywords or (), context.reporter.warn)
    target = context.target(bundled=False)
    runner = ScenarioRunner(target, context.settings, context.answers(roots), context.reporter)
    server = server_words(context.server_command, context.options, terminal.secrets)
    if context.options.timeout is not None:
        server = ["--timeout", f"{context.options.timeout:g}", *server]
    report = SuiteReport([*roots.words(), *server], terminal.secrets)
    context.render_junit = report.as_junit
    for each in tests:
        report.results.append(await runner.run(each))
        report.tools, report.uncalled = runner.tools, runner.uncalled_tools
        if not context.reporter.json:
            terminal.output(report.result_text(report.results[-1], terminal.stdout))
    if context.reporter.json:
        terminal.show_json(report.as_json())
    else:
        terminal.output(report.summary_text(terminal.stdout))
    return ExitStatus.FAILED if report.failed else ExitStatus.OK
