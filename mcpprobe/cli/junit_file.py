"""Writes the file of `--junit`, however the command ends. A run that failed is never green."""

from collections.abc import Callable
from pathlib import Path

from mcpprobe import files
from mcpprobe.cli.context import Invocation
from mcpprobe.model.problem import ExitStatus, Failure
from mcpprobe.render.junit import JunitCase, has_failure, junit_xml, with_error
from mcpprobe.render.terminal import StdoutClosed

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
    command = invocation.arguments[0]
    suite = f"mcpprobe {command}"

    def report() -> bytes:
        render = invocation.render_junit
        return render() if render else junit_xml(suite, [])

    def write_error(kind: str, message: str, hint: str = "") -> None:
        lines = invocation.terminal.secrets.mask(f"{message}\n{hint}").strip().splitlines()
        case = JunitCase(command, _RUN, lines[0], kind, details=lines)
        files.replace_file(Path(name), with_error(report(), case))

    def write(status: ExitStatus) -> None:
        kind, xml = status.name.lower().replace("_", "-"), report()
        if status in _MESSAGES:
            write_error(kind, _MESSAGES[status])
        elif status and not has_failure(xml):
            is_strict = status is ExitStatus.FAILED and invocation.reporter.warned
            why = "There were warnings." if is_strict else "Its output says why."
            write_error(kind, f"{suite} exited with status {status:d}. {why}")
        else:
            files.replace_file(Path(name), xml)

    files.require_writable(name)
    if not files.is_stream(name):  # A process that is killed gets no chance to write later.
        write_error("unfinished", _STOPPED)
    try:
        status = run()
    except Failure as failure:
        problem = failure.problem
        write_error(problem.cause.id, problem.message, problem.hint or "")
        raise
    except (StdoutClosed, KeyboardInterrupt):
        write(ExitStatus.INTERRUPTED)
        raise
    except Exception:
        write(ExitStatus.BUG)
        raise
    write(status)
    return status
