"""The event of a restart, after an edit or at the user's request."""

import os
from dataclasses import dataclass

from mcpprobe.model.problem import Problem
from mcpprobe.model.spec import Handshake
from mcpprobe.text import words


@dataclass(frozen=True)
class Restart:
    changed_files: tuple[str, ...]
    """The absolute paths of the files that were saved, made or deleted since the last start."""
    outcome: Handshake | Problem
    """The new server's handshake, or what kept it from starting."""
    stale_program: str | None = None
    """The built program that the command names, if it is unchanged and older than its source."""

    def __str__(self) -> str:
        cause = f" after a change to {file_names(self.changed_files)}" if self.changed_files else ""
        if isinstance(self.outcome, Problem):
            return f"The server did not start{cause}: {self.outcome.cause.title}."
        if self.stale_program:
            return (
                f"The server was restarted{cause}, but its program, "
                f"{os.path.basename(self.stale_program)}, did not change. "
                "Build it, or give a command that builds on each start."
            )
        return f"The server was restarted{cause}."


def file_names(files: tuple[str, ...]) -> str:
    return words.some([os.path.basename(file) for file in files], 3)
