"""Reads a refused handshake: which revision or transport the server may want instead."""

import re
from dataclasses import replace

from mcpprobe.diagnose.broken_messages import error_text
from mcpprobe.diagnose.hints import restate
from mcpprobe.model.problem import Cause, ErrorReply, Problem, Reason
from mcpprobe.model.spec import LEGACY, MODERN, REVISIONS, ErrorCode
from mcpprobe.text.jsontext import Json, as_list, dig, dump

_REFUSALS = {
    ErrorCode.UNSUPPORTED_VERSION,
    ErrorCode.HEADER_MISMATCH,
    ErrorCode.METHOD_NOT_FOUND,
    ErrorCode.INVALID_PARAMS,
    ErrorCode.INVALID_REQUEST,
}


def supported_revisions(refusal: Problem) -> list[Json]:
    """Return the `supported` list from the data of an unsupported-version error."""
    return as_list(dig(refusal.error and refusal.error.data, "supported"))


def offered_revisions(refusal: Problem, asked: str) -> list[str]:
    """Return the known revisions that an error names anywhere, besides the one that it refuses."""
    said = dump([refusal.error.message, refusal.error.data]) if refusal.error else ""
    if not re.search("version|support|protocol", said, re.IGNORECASE):
        return []
    return [revision for revision in REVISIONS if revision != asked and revision in said]


def may_be_modern_only(refusal: Problem, asked: str) -> bool:
    """Return whether the refusal may come from a server that has no `initialize`.

    The spec leaves open which error such a server gives.
    """
    if offered := offered_revisions(refusal, asked):
        return MODERN in offered
    # A gateway may refuse a request that lacks the newest revision's headers, in its own words.
    is_bare = refusal.cause is Cause.HTTP_STATUS and refusal.http_status == 400
    return is_bare or refusal.code in _REFUSALS or _mentions_version(refusal.error)


def _mentions_version(error: ErrorReply | None) -> bool:
    if error is None:
        return False
    about_version = r"(?i)protocol.?version|unsupported.*(version|protocol)"
    return error.code == ErrorCode.UNSUPPORTED_VERSION or bool(
        re.search(about_version, error.message)
    )


def describe_refusal(refusal: Problem, asked: str) -> Problem:
    """Restate an error in the handshake as a mismatch of versions, if it is one."""
    error, offered = refusal.error, offered_revisions(refusal, asked)
    other_era = asked == MODERN and (refusal.code in _REFUSALS or refusal.http_status == 400)
    if error is None or not (offered or other_era or _mentions_version(error)):
        return refusal
    kind = Reason.NEWEST_REFUSED if asked == LEGACY[-1] else Cause.UNSUPPORTED_VERSION
    message = f"The server refused {refusal.phase} for {asked}, with error {error.code}:\n"
    works = offered[-1] if offered else LEGACY[-1] if other_era else None
    problem = restate(refusal, kind, message + error_text(error), asked=asked, works=works)
    return replace(problem, other_revision=works)
