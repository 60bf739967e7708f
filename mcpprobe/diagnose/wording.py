"""From a flaw to a problem: its words and its hint come last."""

from collections.abc import Sequence
from typing import assert_never, cast

from mcpprobe.diagnose import messages, process, responses, silence, starting
from mcpprobe.diagnose.hints import advised, explain
from mcpprobe.model.environment import server_variables
from mcpprobe.model.problem import Cause, Problem
from mcpprobe.model.target import HttpTarget, StdioTarget, Target
from mcpprobe.secrets.registry import MASK
from mcpprobe.text import words
from mcpprobe.wire import flaws
from mcpprobe.wire.flaws import Flaw


def to_problem(flaw: Flaw, target: Target, phase: str | None = None) -> Problem:
    """`phase` is the method whose reply was awaited, if one was."""
    problem = _word(flaw, target, phase or "a request")
    return problem.during(phase) if phase else problem


def recorded_problem(
    flaw: Flaw, target: Target, phase: str | None, variables: Sequence[str]
) -> Problem:
    """The same from frames alone. `variables` names those that a host gave the server."""
    local = cast(StdioTarget, target)
    if isinstance(flaw, flaws.NotStarted):
        problem = starting.not_started_elsewhere(flaw, local)
    elif isinstance(flaw, flaws.Exited):
        given = {name: MASK for name in variables if name != "PATH"}
        problem = process.exited(flaw, local, given, is_here=False)
    else:
        problem = to_problem(flaw, target, phase)
    problem = problem.during(phase) if phase else problem
    return advised(problem, in_config=bool(variables), is_recorded=True)


def _word(flaw: Flaw, target: Target, method: str) -> Problem:
    local, remote = cast(StdioTarget, target), cast(HttpTarget, target)  # the flaw says which
    match flaw:
        case flaws.Noise():
            return messages.noise(flaw)
        case flaws.NotUtf8():
            return messages.not_utf8(flaw)
        case flaws.RepeatedKeys():
            return messages.repeated_keys(flaw)
        case flaws.DeepMessage():
            return messages.too_deep(flaw)
        case flaws.LargeMessage():
            return messages.too_large(flaw)
        case flaws.Misframed():
            return messages.misframed(flaw, method)
        case flaws.Utf16():
            return messages.utf16(flaw, method)
        case flaws.Unreadable():
            return messages.unreadable(flaw.text, method)
        case flaws.WrongId():
            return messages.wrong_id(flaw, method)
        case flaws.IdRetyped():
            return messages.id_retyped(flaw)
        case flaws.NotificationAnswered():
            return messages.notification_answered(flaw)
        case flaws.InvalidReply():
            return messages.invalid_reply(flaw, method)
        case flaws.InvalidRequest():
            return messages.invalid_request(flaw)
        case flaws.RpcError():
            return messages.rpc_error(flaw.error, method, flaw.stderr)
        case flaws.Echoed():
            return messages.echoed(flaw.method)
        case flaws.Cancelled():
            message = f"{method} was cancelled after {words.duration(flaw.seconds)}, with no reply."
            return explain(Cause.TIMEOUT, message, method, seconds=flaw.seconds)

        case flaws.NotStarted():
            return starting.not_started(flaw, local, server_variables(local.env))
        case flaws.Exited():
            return process.exited(flaw, local, server_variables(local.env))
        case flaws.ClosedStdout():
            return process.closed_stdout(flaw, method)
        case flaws.SilentProcess():
            return silence.silent_process(flaw, method)

        case flaws.SilentEndpoint():
            return responses.silent_endpoint(flaw, remote, method)
        case flaws.Unreachable():
            from mcpprobe.diagnose.network import unreachable

            return unreachable(flaw)
        case flaws.Refused():
            return responses.refusal(flaw, remote)
        case flaws.SignInLapsed():
            return responses.sign_in_lapsed(flaw, remote)
        case flaws.Redirected():
            return responses.redirect(flaw)
        case flaws.ForeignBody():
            return responses.foreign_body(flaw.response)
        case flaws.ForeignEvent():
            return responses.foreign_event(flaw, method)
        case flaws.Endpoint():
            return responses.endpoint(flaw)
        case flaws.StreamEnded():
            return responses.stream_ended(flaw, method)
    assert_never(flaw)
