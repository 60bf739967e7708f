"""Tells a server that crashed after its last reply from one that only dislikes being closed."""

import re

from mcpprobe.diagnose.hints import explain
from mcpprobe.diagnose.process import describe_exit
from mcpprobe.diagnose.stderr import last_lines
from mcpprobe.model.problem import Cause, Problem
from mcpprobe.text import words
from mcpprobe.wire.flaws import Exited
from mcpprobe.wire.frames import visible
from mcpprobe.wire.stdio_conversation import UNCAUGHT, StdioConversation

_END_OF_INPUT = (
    r"(?i)EOF|EPIPE|broken ?pipe|stdin|clos(ed|ing)|disconnect|hung up|shut(ting)? ?down|cancel"
    r"|end ?of ?(file|input|stream|JSON)|StopIteration|NoSuchElement|\(char 0\)|IncompleteRead"
)


def late_crash(talk: StdioConversation) -> Problem | None:
    """Closing often overtakes a crash, so after it only the server's last words can tell."""
    flaw = talk.ended.flaw if talk.ended else None
    if not isinstance(flaw, Exited) or not flaw.status or talk.was_stopped or not talk.any_reply:
        return None
    message = f"It {describe_exit(flaw.status)} after its last reply."
    if talk.saw_stdin_close:
        said = visible(flaw.output.stderr)
        errors = re.sub(r"(?m)^\s+(?!\s*\|).*", "", said)  # a stack may pass through any name
        if not re.search(UNCAUGHT, said) or re.search(_END_OF_INPUT, errors):
            return None
        message += " Its stdin had just been closed, but the error does not speak of that."
    if stderr := last_lines(flaw.output.stderr):
        message += f"\nIts stderr ends:\n{words.quote(stderr)}"
    return explain(Cause.LATE_CRASH, message, status=flaw.status, stderr="\n".join(stderr))
