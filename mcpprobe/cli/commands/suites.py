"""The command that runs test files."""

from typing import Annotated

import typer

from mcpprobe.cli.answer_options import AnswerOptions
from mcpprobe.cli.context import CommandContext
from mcpprobe.cli.options import JunitOption, text_option
from mcpprobe.cli.suggested_commands import server_words
from mcpprobe.model.problem import ExitStatus
from mcpprobe.model.spec import MODERN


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
    var: Annotated[
        list[str] | None,
        text_option(
            "--var",
            metavar="NAME[=VALUE]",
            help="Set ${NAME} in the files. With no value, take the shell's. Repeatable.",
        ),
    ] = None,
    junit: JunitOption = None,
) -> ExitStatus:
    """Run test files against a server.

    A YAML file holds tests, and any setup and teardown. Each test gets a fresh connection.

    Examples:
      mcpprobe test examples/notes.yaml -- python examples/notes.py
      mcpprobe test tests/ -k search --var API_TOKEN --junit tests.xml -s notes
    """
    from mcpprobe.experiments.newer_revision import speaks_modern
    from mcpprobe.render.suite_report import SuiteReport
    from mcpprobe.suites.given_variables import mask_passed_credentials, read_variables
    from mcpprobe.suites.loader import load_tests, pick_tests
    from mcpprobe.suites.runner import ScenarioResult, ScenarioRunner

    terminal, roots = context.terminal, AnswerOptions(root=root)
    variables = read_variables(var or (), terminal.secrets)
    tests = load_tests(paths, variables)
    mask_passed_credentials(variables, tests, terminal.secrets)
    tests = pick_tests(tests, keywords or (), context.reporter.warn)
    target = context.target(bundled=False)
    settings, reporter = context.settings, context.reporter
    runner = ScenarioRunner(
        target, settings, context.answers(roots), reporter, variables, reporter.note
    )
    server = server_words(context.server_command, context.options, terminal.secrets)
    report = SuiteReport([*roots.words(), *server], terminal.secrets, context.options.timeout)
    context.render_junit = report.as_junit

    def show_result(result: ScenarioResult) -> None:
        report.results.append(result)
        report.tools, report.uncalled = runner.tools, runner.uncalled_tools
        if not reporter.json:
            terminal.output(report.result_text(result, terminal.stdout))

    for each in tests:
        await runner.run(each, show_result)
    is_chosen = settings.protocol or context.behaviour
    if report.revisions and MODERN not in report.revisions and not is_chosen:
        is_spoken = await speaks_modern(target, settings, reporter, runner.seconds_to_connect)
        report.untested_revision = MODERN if is_spoken else None
    if context.reporter.json:
        terminal.show_json(report.as_json())
    else:
        terminal.output(report.summary_text(terminal.stdout))
    if report.is_all_skipped:
        return ExitStatus.USAGE
    return ExitStatus.FAILED if report.count("failed") else ExitStatus.OK
