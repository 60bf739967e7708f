"""A rule has a scope, a fix, a source, and a function that finds its faults in the facts."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from mcpprobe.check.facts import Facts
from mcpprobe.check.sdk_detection import Sdk
from mcpprobe.model.spec import REVISIONS

TRANSPORTS = ("stdio", "http", "sse")


class Level(IntEnum):
    """How serious a finding is. Unlike the severities of problems, levels are ordered."""

    NOTE = 1
    WARNING = 2
    ERROR = 3

    def __str__(self) -> str:
        return self.name.lower()


ERROR, WARNING, NOTE = Level.ERROR, Level.WARNING, Level.NOTE


class Fault(NamedTuple):
    """One place at which a server breaks a rule."""

    where: str
    message: str
    level: Level | None = None
    """This is set only if it differs from the level of the rule."""
    hosts: tuple[str, ...] = ()
    """The hosts that refuse what was found, if the rule is about host limits."""
    sdk: Sdk | None = None
    """The server's SDK, if it causes the fault and the server's own code does not."""


RuleFunction = Callable[[Facts], Iterable[Fault]]


@dataclass(frozen=True)
class Rule:
    id: str
    level: Level
    description: str
    fix: str
    source: str
    """A page of the newest revision in `revisions`, or a URL."""
    find_faults: RuleFunction
    revisions: Sequence[str]
    transports: Sequence[str]
    deep: bool
    needs_connection: bool
    """This is false for a rule that can be judged even when the handshake fails."""

    @property
    def group(self) -> str:
        return self.id.partition("/")[0]

    @property
    def link(self) -> str:
        spec = f"https://modelcontextprotocol.io/specification/{self.revisions[-1]}"
        is_page = self.source and "://" not in self.source
        return f"{spec}/{self.source.replace('/index', '')}" if is_page else self.source


RULES: dict[str, Rule] = {}


def since(first: str, last: str = REVISIONS[-1]) -> tuple[str, ...]:
    return tuple(revision for revision in REVISIONS if first <= revision <= last)


def rule(
    id: str,
    level: Level,
    source: str,
    *,
    fix: str,
    revisions: Sequence[str] = REVISIONS,
    transports: Sequence[str] = TRANSPORTS,
    deep: bool = False,
    needs_connection: bool = True,
) -> Callable[[RuleFunction], RuleFunction]:
    """Register a rule. The docstring of its function says what must hold, and users see it."""

    def register(find_faults: RuleFunction) -> RuleFunction:
        description = " ".join((find_faults.__doc__ or "").split())
        RULES[id] = Rule(
            id,
            level,
            description,
            fix,
            source,
            find_faults,
            revisions,
            transports,
            deep,
            needs_connection,
        )
        return find_faults

    return register
