"""What a run of `fuzz` tested and found."""

import re
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, auto

from mcpprobe.diagnose.crashes import Crash
from mcpprobe.fuzz.target import CallOutcome
from mcpprobe.text.jsontext import JsonObject, as_text


class Recurrence(Enum):
    """What came of making a failed call again, as the first call to a fresh server."""

    FAILED = auto()
    PASSED = auto()
    UNTRIED = auto()
    """No fresh server could be had, though the call may have failed again on a new connection."""


@dataclass
class Reproducer:
    crash: Crash
    arguments: JsonObject
    recurrence: Recurrence = Recurrence.UNTRIED
    also_in: list[str] = field(default_factory=list)
    """The other tools that fail in this way whatever their arguments."""


@dataclass
class ToolTally:
    tool: JsonObject
    left_out: str | None = None
    """Why it was not called."""
    cut_short: str | None = None
    """Why it did not get all its calls."""
    calls: int = 0
    answered: int = 0
    failures: list[Reproducer] = field(default_factory=list)
    fails_like: str | None = None
    """The tool under which its failure is reported."""
    _refusals: Counter[str] = field(default_factory=Counter)
    _refusal_examples: dict[str, str] = field(default_factory=dict)
    _errors: Counter[str] = field(default_factory=Counter)
    _replies: set[str] = field(default_factory=set)

    @property
    def name(self) -> str:
        return as_text(self.tool.get("name"))

    @property
    def refused(self) -> int:
        return self._refusals.total()

    @property
    def failed(self) -> int:
        return self._errors.total()

    @property
    def commonest_refusal(self) -> str | None:
        return next((self._refusal_examples[key] for key, _ in self._refusals.most_common(1)), None)

    @property
    def only_reply(self) -> str | None:
        """The reply of all the calls that succeeded, if there were several and none differed."""
        return next(iter(self._replies)) if self.answered > 1 and len(self._replies) == 1 else None

    def count(self, arguments: JsonObject, outcome: CallOutcome) -> None:
        self.calls += 1
        if outcome.crash:
            self._errors[self.common_part(outcome.crash.message)] += 1
        elif outcome.refusal is not None:
            # Refusals that differ only in the value that they quote are counted as one.
            key = outcome.refusal
            for value in arguments.values():
                key = key.replace(as_text(value), "")
            self._refusals[key] += 1
            self._refusal_examples.setdefault(key, outcome.refusal)
        elif outcome.answer is not None:
            self.answered += 1
            if len(self._replies) < 2:
                self._replies.add(outcome.answer)

    def common_part(self, message: str) -> str:
        """Return the message without the parts that differ between tools with one cause."""
        return re.sub(rf"\w+://\S+|url: \S+|0x\w+|\b{re.escape(self.name)}\b", "", message)

    def constant_failure(self) -> Reproducer | None:
        """Return the failure that most calls met, if none succeeded."""
        usual = (
            f
            for f in self.failures
            if 2 * self._errors[self.common_part(f.crash.message)] > self.calls
        )
        return None if self.answered else next(usual, None)


@dataclass
class FuzzReport:
    seed: int
    tools: list[ToolTally]
    restarts: int = 0
    stopped: str | None = None
    """Why the run ended early."""
    lost_server: bool = False

    @property
    def calls(self) -> int:
        return sum(tally.calls for tally in self.tools)

    @property
    def answered(self) -> int:
        return sum(tally.answered for tally in self.tools)

    @property
    def failures(self) -> list[tuple[ToolTally, Reproducer]]:
        return [(tally, each) for tally in self.tools for each in tally.failures]

    def called_groups(self) -> list[list[ToolTally]]:
        """Return the called tools. Those that only refused, and in the same words, are together."""
        groups: dict[str | int, list[ToolTally]] = {}
        for index, tally in enumerate(self.tools):
            if not tally.left_out:
                refusal = tally.refused == tally.calls and tally.commonest_refusal
                key = tally.common_part(refusal) if refusal and not tally.cut_short else index
                groups.setdefault(key, []).append(tally)
        return list(groups.values())

    def merge_constant_failures(self) -> None:
        """Keep one failure for an error that several tools give whatever their arguments."""
        first: dict[str, tuple[ToolTally, Reproducer]] = {}
        for tally in self.tools:
            if found := tally.constant_failure():
                owner, kept = first.setdefault(
                    tally.common_part(found.crash.message), (tally, found)
                )
                if owner is not tally:
                    kept.also_in.append(tally.name)
                    tally.failures.remove(found)
                    tally.fails_like = owner.name
