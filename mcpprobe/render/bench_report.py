"""What `bench` measured: live on a terminal, and at the end."""

import asyncio
import math
from collections.abc import Iterator
from contextlib import contextmanager

from rich.text import Text

from mcpprobe.bench.load import LoadRun
from mcpprobe.bench.stats import Latencies, LoadStats
from mcpprobe.diagnose.hints import explain
from mcpprobe.diagnose.stderr import failure_lines
from mcpprobe.model.problem import Cause, Problem
from mcpprobe.render.reporter import Reporter, Wait
from mcpprobe.render.spinner import Spinner
from mcpprobe.render.terminal import Stream
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, as_list, as_text, dig

_SECONDS_PER_REFRESH = 0.2
_ROWS, _WIDEST_BAR, _BESIDE_BAR = 10, 48, 30
_LINES_QUOTED, _LENGTH_QUOTED = 8, 500


@contextmanager
def live_progress(reporter: Reporter, run: LoadRun) -> Iterator[None]:
    """Show one progress line for the whole run, in place of a spinner for each request."""
    terminal, wait = reporter.terminal, Wait("Calling")

    async def refresh() -> None:
        while True:
            stats = run.stats
            wait.fraction = run.fraction_done
            wait.detail = f"{stats.ok:,} ok, {stats.failed:,} failed, {_calls_per_second(stats)}/s"
            await asyncio.sleep(_SECONDS_PER_REFRESH)

    # The spinner is made before the calls, so that its imports do not add to their latencies.
    if terminal.stderr.is_terminal:
        terminal.spinner = terminal.spinner or Spinner(terminal.stderr.console, terminal.secrets)
    reporter.on_task_status(wait.label)
    reporter.wait, updating = wait, asyncio.create_task(refresh())
    try:
        yield
    finally:
        updating.cancel()
        reporter.on_task_status(None)


def warn_of_first_errors(reporter: Reporter, stats: LoadStats, *, ending: Problem | None) -> None:
    """Warn of the first error of each kind, except the kind that ended the run."""
    if call := stats.first_tool_error:
        text = "\n".join(as_text(dig(each, "text")) for each in as_list(call.result.get("content")))
        lines = reporter.terminal.secrets.mask(text).strip().splitlines() or ["(no text)"]
        quoted = words.quote(words.clip(line, _LENGTH_QUOTED) for line in lines[:_LINES_QUOTED])
        message = f"The first of {words.count(stats.tool_errors, 'tool error')}:\n{quoted}"
        reporter.warn(explain(Cause.TOOL_ERROR, message, "tools/call"))
        reporter.quote_stderr(failure_lines(call.stderr))
    for problem in stats.first_errors.values():
        if not (ending and ending.cause is problem.cause):
            reporter.warn(problem)


def bench_lines(stats: LoadStats, stream: Stream) -> Iterator[Text]:
    took = words.duration(stats.seconds)
    yield _row("Calls", f"{stats.calls:,} in {took}, {_calls_per_second(stats)} a second")
    yield _row("Succeeded", _share(stats.ok, stats), "green" if stats.ok else "red")
    yield _row("Tool errors", _share(stats.tool_errors, stats), "red" if stats.tool_errors else "")
    kinds = ", ".join(f"{count:,} of {kind}" for kind, count in stats.errors.most_common())
    errors = _share(stats.errors.total(), stats)
    yield _row("Errors", f"{errors}: {kinds}", "red") if kinds else _row("Errors", errors)
    if not stats.ok:
        return
    figures = (f"{name} {_figure(ms or 0)}" for name, ms in stats.latency_ms().items())
    yield _row("Latency, ms", "   ".join(figures))
    if stream.is_terminal and stats.ok > 1:
        yield Text()
        yield from _histogram(stats.latencies, stream)


def verdict_line(stats: LoadStats, most: float) -> Text:
    style = "green" if stats.meets_p95(most) else "bold red"
    return _row("Threshold", _verdict(stats, most), style)


def verdict_json(stats: LoadStats, most: float) -> JsonObject:
    p95 = stats.p95_of_all_calls()
    return {
        "p95Ms": p95 if math.isfinite(p95) else None,
        "passed": stats.meets_p95(most),
        "message": _verdict(stats, most),
    }


def _verdict(stats: LoadStats, most: float) -> str:
    p95 = stats.p95_of_all_calls()
    figure = f"p95 of {p95:,} ms" if math.isfinite(p95) else "p95"
    said = f"{figure} is {'within' if stats.meets_p95(most) else 'over'} --max-p95 {most:g}"
    if not stats.failed:
        return said
    failed = f"{stats.failed:,} of {words.count(stats.calls, 'call')} failed"
    return f"{said}; {failed}, and a failed call counts as slower than any limit"


def _histogram(latencies: Latencies, stream: Stream) -> Iterator[Text]:
    rows = latencies.histogram(_ROWS)
    tallest = max(count for _, count in rows)
    room = max(1, min(_WIDEST_BAR, stream.console.width - _BESIDE_BAR))
    for top, count in rows:
        bar = ("■" if stream.is_utf8 else "#") * -(-count * room // tallest)
        edge = f"<= {_figure(top * 1000)} ms"
        yield Text.assemble(
            (f"{edge:>12}", "dim"), f" {count:>{len(f'{tallest:,}')},} ", (bar, "cyan")
        )


def _row(label: str, value: str, style: str = "") -> Text:
    return Text.assemble((f"{label:<13}", "bold"), (value, style))


def _share(count: int, stats: LoadStats) -> str:
    """Format a count with its percentage, unless that would round to none or all."""
    share = count / (stats.calls or 1)
    return f"{count:,} ({share:.1%})" if 0.001 <= share <= 0.999 else f"{count:,}"


def _calls_per_second(stats: LoadStats) -> str:
    return _figure(stats.per_second)


def _figure(number: float) -> str:
    """Format a number with three significant digits, or with all those before the point."""
    return f"{number:,.0f}" if number >= 99.95 else f"{number:#.3g}"
