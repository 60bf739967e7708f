"""The command that tests a server against the spec and against host limits."""

from dataclasses import dataclass
from typing import Annotated

import typer

from mcpprobe.cli.context import CommandContext
from mcpprobe.cli.options import JunitOption, choice_option, read_hosts, text_option
from mcpprobe.model.problem import ExitStatus, Failure, UsageError


@dataclass
class CheckOptions:
    deep: Annotated[
        bool,
        typer.Option("--deep", help="Also probe the server's handlers. No listed tool is called."),
    ] = False
    host: Annotated[
        list[str] | None,
        text_option("--host", metavar="NAME", help="Make this host's limits errors."),
    ] = None
    max_tokens: Annotated[
        int | None, text_option(metavar="N", help="Make tools over this many tokens an error.")
    ] = None
    fail_on: Annotated[
        str,
        choice_option(
            "--fail-on", "LEVEL", ("error", "warning", "note"), "Exit 1 from this level up."
        ),
    ] = "error"
    only: Annotated[
        list[str] | None,
        text_option("--only", metavar="RULES", help="Judge only these ids or groups."),
    ] = None
    skip: Annotated[
        list[str] | None,
        text_option("--skip", metavar="RULES", help="Leave these ids or groups out."),
    ] = None
    notes: Annotated[bool, typer.Option("--notes", help="Show the notes too.")] = False
    junit: JunitOption = None
    list_rules: Annotated[bool, typer.Option("--list-rules", help="List the rules, and stop.")] = (
        False
    )


async def check(context: CommandContext, options: CheckOptions) -> ExitStatus:
    """Test a server against the spec and against host limits.

    No tool is called, so it is safe to point at any server.

    Examples:
      mcpprobe check -- python server.py
      mcpprobe check --host vscode --max-tokens 8000 --junit check.xml -s notes
      mcpprobe check --list-rules --only host
    """
    from mcpprobe.check.gather import FactGatherer
    from mcpprobe.check.judge import judge, select
    from mcpprobe.check.rule import Level
    from mcpprobe.hosts.known_hosts import LIMITS
    from mcpprobe.render import check_report as render

    rules, terminal = select(options.only or (), options.skip or ()), context.terminal
    if options.list_rules:
        context.present(
            {"rules": list(map(render.rule_json, rules))}, lambda: [render.rules_table(rules)]
        )
        return ExitStatus.OK
    hosts = read_hosts(options.host, LIMITS)
    if not rules:
        raise UsageError("--only and --skip leave no rule to judge.")

    is_about_sign_in = all(rule.group == "auth" for rule in rules)
    target = context.target(bundled=False)
    gatherer = FactGatherer(
        target, context.settings, context.reporter, options.deep, is_about_sign_in
    )
    eras = await gatherer.gather()
    for note in gatherer.notes:
        context.reporter.note(note)
    for facts in eras:
        facts.token_budget = options.max_tokens
        facts.server_name = context.server_name(facts.server_name)
    report = judge(eras, rules, hosts)

    fail_on = Level[options.fail_on.upper()]
    if context.options.strict:
        fail_on = min(fail_on, Level.WARNING)
    has_failed = any(verdict.level >= fail_on for verdict in report.findings)
    if (
        not (has_failed or is_about_sign_in)
        and (problem := eras[0].handshake_reply.problem)
        and not eras[0].is_usable
    ):
        # The rule that the handshake breaks was not chosen, but such a server must not pass.
        raise Failure(problem)
    if context.reporter.json:
        terminal.output_json(render.report_json(report, terminal.secrets))
    else:
        notes = options.notes or context.options.verbose or fail_on is Level.NOTE
        terminal.output("".join(render.report_text(report, terminal.stdout, notes=notes)))
    context.render_junit = lambda: render.report_junit(report, fail_on, terminal.secrets)
    return ExitStatus.FAILED if has_failed else ExitStatus.OK
