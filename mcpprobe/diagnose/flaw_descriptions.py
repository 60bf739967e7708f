"""Turns each kind of flaw that a conversation found into a problem for the user."""

from collections.abc import Sequence
from dataclasses import replace
from typing import assert_never, cast

from mcpprobe.diagnose import broken_messages, http_responses, launch_failures, process, silence
from mcpprobe.diagnose.hints import explain, with_hint
from mcpprobe.model.environment import server_variables
from mcpprobe.model.problem import Cause, Problem
from mcpprobe.model.target import HttpTarget, StdioTarget, Target
from mcpprobe.secrets.masks import MASK
from mcpprobe.text import words
from mcpprobe.wire import flaws
from mcpprobe.wire.flaws import Flaw


def to_problem(flaw: Flaw, target: Target, phase: str | None = None) -> Problem:
    """Describe a flaw. `phase` is the method whose reply was awaited, if one was."""
    return _with_flaw(_describe_flaw(flaw, target, phase or "a request"), flaw, phase)


def recorded_problem(
    flaw: Flaw, target: Target, phase: str | None, variables: Sequence[str]
) -> Problem:
    """Describe a flaw in a recording, with no look at this machine's files or environment.

    `variables` names the environment variables that the host gave the server.
    """
    local = cast(StdioTarget, target)
    if isinstance(flaw, flaws.NotStarted):
        problem = launch_failures.not_started_in_recording(flaw, local)
    elif isinstance(flaw, flaws.Exited):
        server_env = {name: MASK for name in variables if name != "PATH"}
        problem = process.exited(flaw, local, server_env, is_live=False)
    else:
        problem = _describe_flaw(flaw, target, phase or "a request")
    return with_hint(_with_flaw(problem, flaw, phase), in_config=bool(variables), is_recorded=True)


def _with_flaw(problem: Problem, flaw: Flaw, phase: str | None) -> Problem:
    return replace(problem, flaw=flaw, http_status=_http_status(flaw), phase=problem.phase or phase)


def _http_status(flaw: Flaw) -> int | None:
    match flaw:
        case flaws.NonMcpBody(response) if response.has_unusable_session:
            return None  # The response itself was sound.
        case flaws.Refused(response) | flaws.Redirected(response) | flaws.NonMcpBody(response):
            return response.status
        case flaws.SignInLapsed(refusal=latest) | flaws.SilentEndpoint(latest=latest) if latest:
            return latest.status
        case flaws.StreamEnded():
            return 200
    return None


def _describe_flaw(flaw: Flaw, target: Target, method: str) -> Problem:
    local, remote = cast(StdioTarget, target), cast(HttpTarget, target)  # the flaw says which
    match flaw:
        case flaws.Noise():
            return broken_messages.noise(flaw)
        case flaws.NotUtf8():
            return broken_messages.not_utf8(flaw)
        case flaws.RepeatedKeys():
            return broken_messages.repeated_keys(flaw)
        case flaws.DeepMessage():
            return broken_messages.too_deep(flaw)
        case flaws.LargeMessage():
            return broken_messages.too_large(flaw)
        case flaws.Misframed():
            return broken_messages.misframed(flaw, method)
        case flaws.Utf16():
            return broken_messages.utf16(flaw, method)
        case flaws.Unreadable():
            return broken_messages.unreadable(flaw.text, method)
        case flaws.WrongId():
            return broken_messages.wrong_id(flaw, method)
        case flaws.IdRetyped():
            return broken_messages.id_retyped(flaw)
        case flaws.NotificationAnswered():
            return broken_messages.notification_answered(flaw)
        case flaws.InvalidReply():
            return broken_messages.invalid_reply(flaw, method)
        case flaws.InvalidRequest():
            return broken_messages.invalid_request(flaw)
        case flaws.RpcError():
            return broken_messages.rpc_error(flaw.error, method, flaw.stderr)
        case flaws.Echoed():
            return broken_messages.echoed(flaw.method)
        case flaws.Cancelled():
            message = f"{method} was cancelled after {words.duration(flaw.seconds)}, with no reply."
            return explain(Cause.TIMEOUT, message, method, seconds=flaw.seconds)

        case flaws.NotStarted():
            return launch_failures.not_started(flaw, local, server_variables(local.env))
        case flaws.Exited():
            return process.exited(flaw, local, server_variables(local.env))
        case flaws.ClosedStdout():
            return process.closed_stdout(flaw, method)
        case flaws.SilentProcess():
            return silence.silent_process(flaw, method)

        case flaws.SilentEndpoint():
            return http_responses.silent_endpoint(flaw, remote, method)
        case flaws.Unreachable():
            from mcpprobe.diagnose.network import unreachable  # which loads ssl

            return unreachable(flaw)
        case flaws.Refused():
            return http_responses.refusal(flaw, remote)
        case flaws.SignInLapsed():
            return http_responses.sign_in_lapsed(flaw, remote)
        case flaws.Redirected():
            return http_responses.redirect(flaw)
        case flaws.NonMcpBody():
            return http_responses.foreign_body(flaw.response)
        case flaws.NonMcpEvent():
            return http_responses.foreign_event(flaw, method)
        case flaws.EndpointEvent():
            return http_responses.endpoint(flaw)
        case flaws.StreamEnded():
            return http_responses.stream_ended(flaw, method)
    assert_never(flaw)
