"""The tests and steps of a test file, after the loader has checked them."""

from dataclasses import dataclass, field
from typing import NamedTuple

from mcpprobe.text.jsontext import Json, JsonObject

METHODS = {"call": "tools/call", "read": "resources/read", "prompt": "prompts/get"}
STEP_KINDS = (*METHODS, "request")


class LocatedValue(NamedTuple):
    """The value of one key of `expect` or `save`, with its line in the file."""

    value: Json
    line: int


@dataclass(frozen=True)
class ScenarioStep:
    kind: str
    subject: str
    """The tool, URI, prompt or method."""
    line: int
    key_lines: dict[str, int] = field(default_factory=dict)
    args: Json = None
    validate: bool = True
    answer: JsonObject = field(default_factory=dict)
    elicit: str | None = None
    sample: str | None = None
    expect: dict[str, LocatedValue] = field(default_factory=dict)
    save: dict[str, LocatedValue] = field(default_factory=dict)

    @property
    def method(self) -> str:
        return METHODS.get(self.kind, self.subject)


@dataclass(frozen=True)
class Scenario:
    """One test of a test file, whose steps share a connection."""

    name: str
    file: str
    line: int
    steps: list[ScenarioStep]
