"""The command that runs test files."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from mcpprobe.cli.answer_options import AnswerOptions
from mcpprobe.cli.context import CommandContext
from mcpprobe.cli.options import JunitOption, choice_option, text_option
from mcpprobe.cli.suggested_commands import server_words
from mcpprobe.client.preset_answers import Answers
from mcpprobe.connect.observer import Observer
from mcpprobe.model.answerer import Answerer
from mcpprobe.model.problem import ExitStatus, UsageError
from mcpprobe.model.spec import MODERN, REVISIONS
from mcpprobe.model.target import Target

if TYPE_CHECKING:
    from mcpprobe.connect.connection import Connection
    from mcpprobe.suites.runner import Connect


class SuiteContext(CommandContext):
    OMITS = ("protocol",)  # `test` has its own, which may be repeated.


async def test(
    context: SuiteContext,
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
    reuse: Annotated[
        bool, typer.Option("--reuse", help="Run all tests on one connection, which is faster.")
    ] = False,
    protocols: Annotated[
        list[str] | None,
        choice_option("--protocol", "REVISION", REVISIONS, "Test under this. Repeatable."),
    ] = None,
    junit: JunitOption = None,
) -> ExitStatus:
    """Run test files against a server.

    A YAML file holds tests, and any setup and teardown. Each test gets a fresh connection,
    unless there is --reuse or -s @NAME.

    Examples:
      mcpprobe test examples/notes.yaml -- python examples/notes.py
      mcpprobe test tests/ --reuse --protocol 2026-07-28 -s notes
      mcpprobe test tests/ -k search --var API_TOKEN --junit tests.xml -s notes
    """
    from mcpprobe.experiments.newer_revision import speaks_modern
    from mcpprobe.render.suite_report import SuiteReport
    from mcpprobe.suites.given_variables import mask_passed_credentials, read_variables
    from mcpprobe.suites.loader import load_tests, pick_tests
    from mcpprobe.suites.runner import ScenarioResult, ScenarioRunner
    from mcpprobe.suites.steps import needed_answers

    fixed_by = context.kept_name or (context.behaviour and context.behaviour.title)
    if protocols and fixed_by:
        raise UsageError(f"--protocol cannot change the revision of {fixed_by}.")
    terminal, roots = context.terminal, AnswerOptions(root=root)
    variables = read_variables(var or (), terminal.secrets)
    tests = load_tests(paths, variables)
    mask_passed_credentials(variables, tests, terminal.secrets)
    tests = pick_tests(tests, keywords or (), context.reporter.warn)
    target = None if context.kept_name else context.target(bundled=False)
    reporter, defaults = context.reporter, context.answers(roots)
    revisions: list[str | None] = [*dict.fromkeys(protocols or ())] or [None]
    server = [
        *roots.words(),
        *server_words(context.server_command, context.options, terminal.secrets),
    ]
    report = SuiteReport(server, terminal.secrets, context.options.timeout, len(revisions) > 1)
    context.render_junit = report.as_junit

    def show_result(result: ScenarioResult) -> None:
        report.results.append(result)
        report.tools, report.uncalled = runner.tools, runner.uncalled_tools
        if not reporter.json:
            terminal.output(report.result_text(result, terminal.stdout))

    connect = _connector(context, target, needed_answers(tests, defaults), defaults)
    runner = ScenarioRunner(connect, defaults, reporter, variables, reporter.note, show_result)
    await runner.run(tests, revisions, reuse=reuse or not target)
    is_chosen = protocols or context.behaviour
    if target and report.revisions and MODERN not in report.revisions and not is_chosen:
        is_spoken = await speaks_modern(
            target, context.settings, reporter, runner.seconds_to_connect
        )
        report.untested_revision = MODERN if is_spoken else None
    if context.reporter.json:
        terminal.show_json(report.as_json())
    else:
        terminal.output(report.summary_text(terminal.stdout))
    if report.is_all_skipped:
        return ExitStatus.USAGE
    return ExitStatus.FAILED if report.count("failed") else ExitStatus.OK


def _connector(
    context: CommandContext, target: Target | None, needed: Answers, defaults: Answers
) -> "Connect":
    """With no target, it attaches to the kept connection, whose answers become the defaults."""
    from mcpprobe.connect.open import connect

    @asynccontextmanager
    async def connect_for_tests(
        revision: str | None, answerer: Answerer, observer: Observer
    ) -> AsyncIterator["Connection"]:
        settings = replace(context.settings, protocol=revision, answerer=answerer)
        if target:
            async with connect(target, settings, observer) as connection:
                yield connection
        else:
            async with context.attach(context.kept_name or "", settings, needed, observer) as kept:
                defaults.fall_back_on(kept.info.answers)
                yield kept

    return connect_for_tests
