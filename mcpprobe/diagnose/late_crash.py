"""Tells a crash after the last reply from an error that closing the server's stdin caused."""

import re

from mcpprobe.diagnose.hints import explain
from mcpprobe.model.problem import Cause, Problem
from mcpprobe.text import words
from mcpprobe.wire.conversation import Conversation
from mcpprobe.wire.flaws import Exited
from mcpprobe.wire.frames import decode_for_display
from mcpprobe.wire.stdio_conversation import UNCAUGHT_ERROR, StdioConversation

_END_OF_INPUT = (
    r"(?i)EOF|EPIPE|broken ?pipe|stdin|clos(ed|ing)|disconnect|hung up|shut(ting)? ?down|cancel"
    r"|end ?of ?(file|input|stream|JSON)|StopIteration|NoSuchElement|\(char 0\)|IncompleteRead"
)


def late_crash(conversation: Conversation) -> Problem | None:
    """Return a problem if the server crashed after its last reply.

    mcpprobe often closes stdin before the crash is seen. Then only stderr can show that the closing
    was not the cause.
    """
    flaw = conversation.ended.flaw if conversation.ended else None
    if (
        not (isinstance(flaw, Exited) and isinstance(conversation, StdioConversation))
        or not flaw.status
        or conversation.was_stopped
        or not conversation.any_reply
    ):
        return None
    from mcpprobe.diagnose.process import describe_exit
    from mcpprobe.diagnose.stderr import last_lines

    message = f"It {describe_exit(flaw.status)} after its last reply."
    if conversation.saw_stdin_close:
        said = decode_for_display(flaw.output.stderr)
        errors = re.sub(r"(?m)^\s+(?!\s*\|).*", "", said)  # a stack may pass through any name
        if not re.search(UNCAUGHT_ERROR, said) or re.search(_END_OF_INPUT, errors):
            return None
        message += " Its stdin had just been closed, but the error is not about that."
    if stderr := last_lines(flaw.output.stderr):
        message += f"\nIts stderr ends:\n{words.quote(stderr)}"
    return explain(Cause.LATE_CRASH, message, status=flaw.status, stderr="\n".join(stderr))
