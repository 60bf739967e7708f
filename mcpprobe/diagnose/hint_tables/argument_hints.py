"""Hints for a command whose words are miswritten. These were tested, so they are tried first."""

from mcpprobe.diagnose.hint_tables.hint import Hint
from mcpprobe.model.problem import Cause

HINTS = (
    Hint(Cause.COMMAND_NOT_FOUND, "{change}"),
    *(
        Hint(cause, "Write it as: {mended}", in_config="Write it as: {mended_in_entry}")
        for cause in (Cause.COMMAND_NOT_FOUND, Cause.SERVER_EXITED)
    ),
)
