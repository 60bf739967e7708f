"""After a refused handshake, tries what the refusal points to: 2026-07-28, or the SSE transport."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from mcpprobe.connect.wire import NotOpened
from mcpprobe.diagnose.refused_handshake import (
    describe_refusal,
    may_be_modern_only,
    may_be_sse,
    supported_revisions,
)
from mcpprobe.model.problem import Cause, Failure, Problem
from mcpprobe.model.spec import MODERN
from mcpprobe.model.target import HttpTarget, Settings, Target

Retry = Callable[[Target, str], Awaitable[None]]
"""Asks for a revision on a new connection to the target. Raises Failure."""

_CAUSES_AN_SSE_SERVER_MAY_GIVE = (Cause.AUTH_REQUIRED, Cause.REDIRECT_REFUSED, Cause.TIMEOUT)


async def fall_back(
    refusal: Problem, asked: str, target: Target, settings: Settings, retry: Retry
) -> None:
    """Return once a retry has made the handshake. Otherwise raise the most telling failure."""
    is_offered = MODERN in supported_revisions(refusal)
    if asked == MODERN and is_offered:  # The spec has clients retry with what is offered.
        return await retry(target, MODERN)
    if not settings.protocol and may_be_modern_only(refusal, asked):
        try:
            return await retry(target, MODERN)
        except Failure:
            if is_offered:
                raise
    if _is_worth_trying_sse(target, refusal):
        assert isinstance(target, HttpTarget)
        target = replace(target, transport="sse")
        try:
            return await retry(target, asked)
        except NotOpened as failure:
            if is_an_sse_servers_failure(failure.problem, refusal):
                raise
        except Failure as failure:
            return await fall_back(failure.problem, asked, target, settings, retry)
    raise Failure(describe_refusal(refusal, asked)) from None


def _is_worth_trying_sse(target: Target, refusal: Problem) -> bool:
    if not isinstance(target, HttpTarget) or target.transport:
        return False
    return may_be_sse(refusal) or refusal.http_status in target.sse_after


def is_an_sse_servers_failure(not_opened: Problem, refusal: Problem) -> bool:
    """Whether an SSE stream that did not open says more than that this is no SSE server either."""
    return not_opened.cause in _CAUSES_AN_SSE_SERVER_MAY_GIVE and refusal.http_status != 400
