"""Writes the file of `--junit`, however the command ends. A run that failed is never green."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from mcpprobe import files
from mcpprobe.cli.context import Invocation
from mcpprobe.model.problem import ExitStatus, Failure, Problem, UsageError
from mcpprobe.render.junit import JunitCase, has_failure, junit_xml, with_error
from mcpprobe.render.terminal import StdoutClosed

_REPORT_START = re.compile(rb"(<\?xml[^>]*>)?\s*<testsuites\b")
_RUN = "the run"
_STOPPED = "The run was stopped before it finished."
_MESSAGES = {
    ExitStatus.BUG: "The run ended on a bug in mcpprobe.",
    ExitStatus.INTERRUPTED: _STOPPED,
    ExitStatus.TERMINATED: _STOPPED,
    ExitStatus.HUNG_UP: _STOPPED,
    ExitStatus.STDOUT_CLOSED: _STOPPED,
}


def run_with_junit(name: str, invocation: Invocation, run: Callable[[], ExitStatus]) -> ExitStatus:
    """Run a command, then write what its `render_junit` gives, with any error that ended it."""
    suite = _suite(invocation)

    def write_error(kind: str, message: str) -> None:
        _write_error(name, invocation, kind, message)

    def write(status: ExitStatus) -> None:
        kind, xml = status.name.lower().replace("_", "-"), _report(invocation)
        if status in _MESSAGES:
            write_error(kind, _MESSAGES[status])
        elif status and not has_failure(xml):
            is_strict = status is ExitStatus.FAILED and invocation.reporter.warned
            why = "There were warnings." if is_strict else "Its output says why."
            write_error(kind, f"{suite} exited with status {status:d}. {why}")
        else:
            files.replace_file(Path(name), xml)

    if name.lower().endswith((".yaml", ".yml")) and Path(name).is_file():  # `--junit *.yaml`
        hint = "Give the report its own name, as in --junit report.xml."
        raise UsageError(f"--junit would write over {name}, which may be a test file.", hint)
    files.require_writable(name)
    if not files.is_stream(name):  # A process that is killed gets no chance to write later.
        write_error("unfinished", _STOPPED)
    try:
        status = run()
    except Failure as failure:
        _write_problem(name, invocation, failure.problem)
        raise
    except (StdoutClosed, KeyboardInterrupt):
        write(ExitStatus.INTERRUPTED)
        raise
    except Exception:
        write(ExitStatus.BUG)
        raise
    write(status)
    return status


def replace_earlier_reports(invocation: Invocation, problem: Problem) -> None:
    """Report a failure that came before the options were parsed.

    Only a JUnit file is replaced, since in `test --junit tests.yaml` the word after the option
    was never meant as its value.
    """
    for name in invocation.unparsed_junit_files:
        with suppress(OSError, Failure):  # The first failure is the one to show.
            if _is_report(name):
                _write_problem(name, invocation, problem)


def _is_report(name: str) -> bool:
    if files.is_stream(name) or not Path(name).is_file():
        return False
    with Path(name).open("rb") as file:
        return bool(_REPORT_START.match(file.read(500)))


def _suite(invocation: Invocation) -> str:
    return f"mcpprobe {invocation.arguments[0]}"


def _report(invocation: Invocation) -> bytes:
    render = invocation.render_junit
    return render() if render else junit_xml(_suite(invocation), [])


def _write_problem(name: str, invocation: Invocation, problem: Problem) -> None:
    _write_error(name, invocation, problem.cause.id, f"{problem.message}\n{problem.hint}")


def _write_error(name: str, invocation: Invocation, kind: str, message: str) -> None:
    lines = invocation.terminal.secrets.mask(message).strip().splitlines()
    case = JunitCase(invocation.arguments[0], _RUN, lines[0], kind, details=lines)
    files.replace_file(Path(name), with_error(_report(invocation), case))
