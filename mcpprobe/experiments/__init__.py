"""After a failure to start, connect or list, changes one thing and tries again.

`runner` makes the tries, and `table` says which ones a failure calls for. An experiment never calls
a tool, and never changes the cause of the user's own attempt for a guess.
"""

from typing import TYPE_CHECKING

from mcpprobe.model.problem import Problem

if TYPE_CHECKING:
    from mcpprobe.connect.open import DirectConnection


async def run_experiments(problem: Problem, failed: "DirectConnection") -> Problem:
    """Return the problem with what the experiments found. A run that works never loads them."""
    from mcpprobe.experiments.table import run_table

    return await run_table(problem, failed)
