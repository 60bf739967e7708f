"""A row in a table of hints.

The first row that applies wins, so the particular rows of a cause come before its general one.
A row applies if its cause or reason is the problem's, its conditions hold, and each of its
`{placeholders}` is in the evidence or is a group of a pattern.

A condition names a member of the evidence, and gives the values that it may have or a pattern.
Patterns are only for foreign text, such as stderr. No row sees a message of ours.
A pattern begins with a literal or a word boundary, and bounds its gaps, so it runs in linear time.

Beside the evidence, a row has `phase`, `output` (what a process wrote, less its warnings) and
`in_env` (where the user sets a variable: with -e, or in a host's file). An option that `show`
lacks is named by a placeholder, such as `timeout`, from `hints`.

For a configured server, `entry_terms` adds its keys and its host's settings. A row that names one
of our options has other words for that case, `in_config`.
"""

import re
from collections.abc import Container

from mcpprobe.model.problem import Cause, Difference, Reason
from mcpprobe.model.spec import HANDSHAKES
from mcpprobe.text.jsontext import Json, JsonObject, as_text


class Hint:
    def __init__(
        self,
        kind: Cause | Reason | Difference,
        advice: str,
        *,
        in_config: str = "",
        **when: str | Container[Json],
    ) -> None:
        self.kind, self.advice, self.in_config, self.when = kind, advice, in_config, when

    def text_for(self, facts: JsonObject, *, in_config: bool) -> str | None:
        """Return the advice with its placeholders filled in, or None if it does not apply."""
        for name, wanted in self.when.items():
            if not isinstance(wanted, str):
                if facts.get(name) not in wanted:
                    return None
            elif clue := re.search(wanted, as_text(facts.get(name)), re.IGNORECASE):
                facts = facts | clue.groupdict()
            else:
                return None
        try:
            return ((in_config and self.in_config) or self.advice).format_map(facts)
        except KeyError:
            return None


def on_exit(advice: str, *, in_config: str = "", **when: str | Container[Json]) -> Hint:
    """Make a hint for a server whose process has exited."""
    return Hint(Cause.SERVER_EXITED, advice, in_config=in_config, **when)


def also_on_hang(*rows: Hint) -> tuple[Hint, ...]:
    """Return these hints, and a copy of each for a server that hangs in the handshake.

    A retry loop, a file watcher or a stray thread can keep a failed server from exiting.
    """
    doubt = " If it got past that, raise {timeout}."
    hung: dict[str, Container[Json]] = {"phase": HANDSHAKES, "running": [True], "address": [None]}
    return rows + tuple(
        Hint(Cause.TIMEOUT, row.advice + doubt, in_config=row.in_config, **hung | row.when)
        for row in rows
    )


SET_IN_ENTRY = "Set {name} {in_env}."
