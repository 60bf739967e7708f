"""What a test file says, once it is known to be sound."""

from dataclasses import dataclass, field
from typing import NamedTuple

from mcpprobe.text.jsontext import Json, JsonObject

METHODS = {"call": "tools/call", "read": "resources/read", "prompt": "prompts/get"}
STEP_KINDS = (*METHODS, "request")


class Clause(NamedTuple):
    """One key of `expect` or `save`."""

    value: Json
    line: int


@dataclass(frozen=True)
class ScenarioStep:
    kind: str
    subject: str
    """The tool, URI, prompt or method."""
    line: int
    args: Json = None
    validate: bool = True
    answer: JsonObject = field(default_factory=dict)
    elicit: str | None = None
    sample: str | None = None
    expect: dict[str, Clause] = field(default_factory=dict)
    save: dict[str, Clause] = field(default_factory=dict)

    @property
    def method(self) -> str:
        return METHODS.get(self.kind, self.subject)


@dataclass(frozen=True)
class Scenario:
    """A test."""

    name: str
    file: str
    line: int
    steps: list[ScenarioStep]
