"""The command that puts a tool under load."""

import math
from typing import TYPE_CHECKING, Annotated

import typer

from mcpprobe.cli.answer_options import AnswerOptions
from mcpprobe.cli.context import CommandContext
from mcpprobe.cli.options import ArgumentOptions, MetaOptions, parse_duration, text_option
from mcpprobe.connect.open_files import MOST_REQUESTS, make_room_for_requests
from mcpprobe.model.problem import ExitStatus, Failure, Problem, UsageError
from mcpprobe.model.target import HttpTarget

if TYPE_CHECKING:
    from mcpprobe.bench.load import Load, LoadRun
    from mcpprobe.connect.connection import Connection

_DEFAULT_CALLS, _DEFAULT_SECONDS = 1000, 5
_CONCURRENCY_AT_A_RATE = 100
_MOST_CALLS = 10**15


async def bench(
    context: CommandContext,
    tool: Annotated[str, typer.Argument(metavar="TOOL", help="The tool's name.")],
    arguments: ArgumentOptions,
    meta: MetaOptions,
    answers: AnswerOptions,
    calls: Annotated[
        int | None, text_option("--calls", metavar="N", help="Stop after this many calls.")
    ] = None,
    duration: Annotated[
        str | None, text_option("--for", metavar="TIME", help="Stop after this long; 0 is never.")
    ] = None,
    concurrency: Annotated[
        int | None,
        text_option("--concurrency", metavar="N", help="Calls at once: 1, or 100 with --rate."),
    ] = None,
    rate: Annotated[
        float | None, text_option("--rate", metavar="N", help="Start this many calls a second.")
    ] = None,
    max_p95: Annotated[
        float | None,
        text_option(
            "--max-p95", metavar="MS", help="Exit 1 if over 5% of calls fail or take longer."
        ),
    ] = None,
) -> ExitStatus:
    """Call a tool under load, and time it.

    Every call is real. With neither --calls nor --for, it stops after 1,000 calls or 5 seconds.

    Examples:
      mcpprobe bench search query=otters -- python server.py
      mcpprobe bench search query=otters --concurrency 10 --for 30s -s @db
      mcpprobe bench greet name=Ada --rate 50 --max-p95 200 -- node server.js
    """
    from mcpprobe.bench.load import LoadRun
    from mcpprobe.render.bench_report import live_progress

    load = _load(calls, duration, concurrency, rate)
    given = arguments.read(context.terminal.secrets)
    members = meta.read(context.terminal.secrets)
    async with context.connect(answers, bundled=False) as client:
        _require_open_files(client.connection, int(min(load.concurrency, load.calls)))
        plan = await client.plan(tool, given, validate=not arguments.no_validate, meta=members)
        run = LoadRun(client, plan, load)
        ending = None
        try:
            with live_progress(context.reporter, run):
                await run.run()
        except Failure as failure:
            ending = failure.problem
            raise
        finally:  # The figures are shown after Ctrl-C too.
            _report(context, run, max_p95, ending)
        if first := run.stats.first_success:
            client.check_output(first.tool, first.result)
    has_passed = run.stats.ok and (max_p95 is None or run.stats.meets_p95(max_p95))
    return ExitStatus.OK if has_passed else ExitStatus.FAILED


def _require_open_files(connection: "Connection", requests: int) -> None:
    from mcpprobe.connect.open import DirectConnection

    is_http = isinstance(connection, DirectConnection) and isinstance(connection.target, HttpTarget)
    if is_http and (room := make_room_for_requests(requests)) < requests:
        message = f"The limit on open files leaves room for {room:,} calls at once."
        raise UsageError(message, "Lower --concurrency, or raise the limit with ulimit -n.")


def _load(
    calls: int | None, duration: str | None, concurrency: int | None, rate: float | None
) -> "Load":
    from mcpprobe.bench.load import Load

    if calls is not None and not 1 <= calls <= _MOST_CALLS:
        raise UsageError("--calls takes 1 or more, in at most 15 digits.")
    if concurrency is not None and not 1 <= concurrency <= MOST_REQUESTS:
        raise UsageError(f"--concurrency takes 1 to {MOST_REQUESTS:,}.")
    if rate in (0, math.inf):
        raise UsageError("--rate takes a number above 0.", "Leave it out to call without pause.")
    concurrency = concurrency or (_CONCURRENCY_AT_A_RATE if rate else 1)
    if calls is None and duration is None:
        return Load(_DEFAULT_CALLS, _DEFAULT_SECONDS, concurrency, rate)
    seconds = math.inf if duration is None else parse_duration(duration, "--for")
    return Load(calls or math.inf, seconds, concurrency, rate)


def _report(
    context: CommandContext, run: "LoadRun", max_p95: float | None, ending: Problem | None
) -> None:
    from mcpprobe.render import bench_report as render

    stats = run.stats
    if stats.ok or stats.tool_errors or not ending:
        document, lines = stats.to_json(), list(render.bench_lines(stats, context.terminal.stdout))
        if max_p95 is not None and stats.calls:
            document["threshold"] = render.verdict_json(stats, max_p95)
            lines.append(render.verdict_line(stats, max_p95))
        context.present(document, lambda: lines)
    render.warn_of_first_errors(context.reporter, stats, ending=ending)
    for warning in run.warnings():
        context.reporter.warn(warning)
