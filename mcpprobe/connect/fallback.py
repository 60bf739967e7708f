"""After a refused handshake, tries what the refusal points to: 2026-07-28, or the SSE transport."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from mcpprobe.connect.wire import NotOpened
from mcpprobe.diagnose.refused_handshake import (
    describe_refusal,
    may_be_modern_only,
    supported_revisions,
)
from mcpprobe.model.problem import Cause, Failure, Problem, Reason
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
    if isinstance(target, HttpTarget) and not target.transport and _points_to_sse(refusal, target):
        target = replace(target, transport="sse")
        try:
            return await retry(target, asked)
        except NotOpened as failure:
            if is_an_sse_servers_failure(failure.problem, refusal):
                raise
        except Failure as failure:
            return await fall_back(failure.problem, asked, target, settings, retry)
    raise Failure(describe_refusal(refusal, asked)) from None


def _points_to_sse(refusal: Problem, target: HttpTarget) -> bool:
    """Whether to try SSE. By the spec, a POST that is refused outside JSON-RPC is the sign."""
    is_refused = refusal.cause is Cause.HTTP_STATUS and refusal.http_status in (400, 404, 405)
    is_hosts_sign = refusal.http_status in target.sse_after
    return is_refused or is_hosts_sign or refusal.reason is Reason.SPEAKS_SSE


def is_an_sse_servers_failure(not_opened: Problem, refusal: Problem) -> bool:
    """Whether to report why the SSE stream did not open, in place of the POST's refusal.

    After a 400 the server has most likely read the POST, so that refusal says more.
    """
    return not_opened.cause in _CAUSES_AN_SSE_SERVER_MAY_GIVE and refusal.http_status != 400
