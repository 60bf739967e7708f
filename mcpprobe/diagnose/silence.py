"""Explains why a process that still runs has not replied."""

import re
from collections.abc import Iterator

from mcpprobe.diagnose.hints import explain, restate
from mcpprobe.diagnose.stderr import describe_stderr, last_lines
from mcpprobe.model.problem import Cause, Problem, Reason
from mcpprobe.text import quoting, words
from mcpprobe.wire.flaws import PingOutcome, ProcessOutput, SilentProcess, TimeoutFindings
from mcpprobe.wire.frames import decode_for_display

SECONDS_TO_FLUSH = 0.22
"""How long to wait for a buffered reply after stdin is closed.

This is short, because a server that is merely slow may happen to answer within it.
"""
_ANNOUNCED = re.compile(
    r"(?:running|listening|serving|started|available)\b.{0,60}?"
    r"(?:(?P<url>https?://[^\s'\"),\x1b]+)"
    r"|(?:\bport:? ?|(?:[\d.]{7,}|localhost|\s):)(?P<port>\d{2,5})\b)",
    re.IGNORECASE,
)
# Neither is a matter of framing: the server can reply, or has not read the request yet.
_NOT_A_MATTER_OF_FRAMING = (PingOutcome.ANSWERED, PingOutcome.UNREAD)
_PING_SENTENCES: dict[str | None, str] = {
    PingOutcome.ANSWERED: "It still answers a ping.",
    PingOutcome.READ: "A ping was read from its stdin, but not answered.",
    PingOutcome.UNREAD: "It read the request, but not a ping that followed.",
    PingOutcome.UNANSWERED: "It does not answer a ping.",
}


def silent_process(flaw: SilentProcess, method: str) -> Problem:
    message = f"No reply to {method} came within {words.duration(flaw.seconds)}."
    message += " The process is still running."
    message = " ".join([message, *_sentences(flaw.findings)])
    if unfinished := words.clip(decode_for_display(flaw.unfinished), 200) or None:
        message += f"\nIts stdout ends in an unfinished line:\n{words.quote([unfinished])}"
    stderr = last_lines(flaw.output.stderr)
    message += f"\n{describe_stderr(stderr, of_a_request=flaw.output.any_reply)}"
    return explain(
        Cause.TIMEOUT,
        message,
        method,
        seconds=flaw.seconds,
        running=True,
        stderr="\n".join(stderr),
        unfinished=unfinished,
        address=None if flaw.output.any_reply else _announced_address(flaw.output),
        replied_before=flaw.output.any_reply,
        **{name: found or None for name, found in flaw.findings._asdict().items()},
    )


def _sentences(found: TimeoutFindings) -> Iterator[str]:
    if found.late:
        yield "It is alive: it answered the request, or its cancellation, just afterwards."
    elif found.unread:
        yield f"It has not read the request: {words.size(found.unread)} still wait in its stdin."
    elif found.ping in _PING_SENTENCES:
        yield _PING_SENTENCES[found.ping]
    if found.child:
        yield f"Its child process {words.brief(found.child)} has the same stdin."
    if found.non_ascii and found.ping == PingOutcome.ANSWERED:
        yield "It ignores a ping that holds the request's non-ASCII characters."
    elif found.non_ascii:
        yield "The request holds non-ASCII text."


def reply_came_at_close(timeout: Problem) -> Problem:
    """Restate a timeout whose reply came as soon as stdin was closed.

    An unflushed buffer is only one of the possible reasons.
    """
    flaw = timeout.flaw
    if (
        not isinstance(flaw, SilentProcess)
        or flaw.findings.child
        or flaw.findings.ping in _NOT_A_MATTER_OF_FRAMING
    ):
        return timeout
    message = (
        f"No reply to {timeout.phase} came within {words.duration(flaw.seconds)}, "
        "but it came as soon as the server's stdin was closed."
    )
    if not flaw.output.any_reply:
        message += " It most likely sat in a buffer."
        return restate(timeout, Cause.UNFLUSHED_STDOUT, message)
    message += " Earlier replies came without that."
    if stderr := last_lines(flaw.output.stderr):
        message += f"\n{describe_stderr(stderr)}"
    return restate(timeout, Reason.HELD_BACK, message)


def may_want_a_header(flaw: SilentProcess) -> bool:
    """Whether the server may await a Content-Length header: it reads all, and says nothing."""
    is_explained = flaw.output.any_reply or flaw.findings.late or _announced_address(flaw.output)
    return not is_explained and flaw.findings.ping not in _NOT_A_MATTER_OF_FRAMING


def wants_a_header(flaw: SilentProcess, method: str | None, header: str) -> Problem:
    message = (
        f"No reply to {method} came within {words.duration(flaw.seconds)}, "
        "but a fresh process answered when a Content-Length header stood before the request. "
        f"Its reply has one too:\n{words.quote([header])}\n"
        "That is the framing of the Language Server Protocol (LSP), not of MCP."
    )
    return explain(Cause.CONTENT_LENGTH_FRAMING, message, method, line=header)


def _announced_address(output: ProcessOutput) -> str | None:
    said = words.uncoloured(decode_for_display(output.stdout + b"\n" + output.stderr))
    if not (found := _ANNOUNCED.search(said)):
        return None
    url = (found["url"] or f"http://127.0.0.1:{found['port']}").rstrip("./")
    url = re.sub(r"//(0\.0\.0\.0|\[::\])", "//127.0.0.1", url)
    return quoting.quote(url if url.count("/") > 2 else f"{url}/mcp")
