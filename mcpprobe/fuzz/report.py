"""What a run of `fuzz` tested and found."""

import re
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, auto

from mcpprobe.fuzz.crashes import Crash
from mcpprobe.fuzz.fuzz_target import CallOutcome
from mcpprobe.text.jsontext import JsonObject, as_text


class Recurrence(Enum):
    """What came of making a failed call again, as the first call to a fresh server."""

    FAILED = auto()
    PASSED = auto()
    UNTRIED = auto()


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
        return max(self._refusals, key=self._refusals.__getitem__, default=None)

    @property
    def only_reply(self) -> str | None:
        """The reply of all the calls that succeeded, if there were several and none differed."""
        return next(iter(self._replies)) if self.answered > 1 and len(self._replies) == 1 else None

    def count(self, outcome: CallOutcome) -> None:
        self.calls += 1
        if outcome.crash:
            self._errors[self.error_text(outcome.crash)] += 1
        elif outcome.refusal is not None:
            self._refusals[outcome.refusal] += 1
        elif outcome.answer is not None:
            self.answered += 1
            if len(self._replies) < 2:
                self._replies.add(outcome.answer)

    def error_text(self, crash: Crash) -> str:
        """Return the message without the parts that differ between tools with one cause."""
        return re.sub(rf"\w+://\S+|url: \S+|0x\w+|\b{re.escape(self.name)}\b", "", crash.message)

    def constant_failure(self) -> Reproducer | None:
        """Return the failure that most calls met, if none succeeded."""
        usual = (
            f for f in self.failures if 2 * self._errors[self.error_text(f.crash)] > self.calls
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

    def merge_constant_failures(self) -> None:
        """Keep one failure for an error that several tools give whatever their arguments."""
        first: dict[str, tuple[ToolTally, Reproducer]] = {}
        for tally in self.tools:
            if found := tally.constant_failure():
                owner, kept = first.setdefault(tally.error_text(found.crash), (tally, found))
                if owner is not tally:
                    kept.also_in.append(tally.name)
                    tally.failures.remove(found)
                    tally.fails_like = owner.name
