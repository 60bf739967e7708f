"""The tests and steps of a test file, after the loader has checked them."""

from dataclasses import dataclass, field
from typing import NamedTuple

from mcpprobe.text.jsontext import Json, JsonObject, as_object, dig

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
    uses: dict[str, int] = field(default_factory=dict)
    """The names that stand in it as `${name}`, each with its line."""
    args: Json = None
    meta: JsonObject = field(default_factory=dict)
    timeout: float | None = None
    """Seconds, where 0 is no limit and None is the run's own."""
    validate: bool = True
    answer: JsonObject = field(default_factory=dict)
    elicit: str | None = None
    sample: str | None = None
    expect: dict[str, LocatedValue] = field(default_factory=dict)
    save: dict[str, LocatedValue] = field(default_factory=dict)

    @property
    def method(self) -> str:
        return METHODS.get(self.kind, self.subject)

    @property
    def params(self) -> Json:
        """The params of a `request` step, which are its `args` with its `meta`."""
        if not self.meta:
            return self.args
        return as_object(self.args) | {"_meta": as_object(dig(self.args, "_meta")) | self.meta}


@dataclass(frozen=True)
class Scenario:
    """One test of a test file, whose steps share a connection."""

    name: str
    file: str
    line: int
    steps: list[ScenarioStep]
    setup: list[ScenarioStep] = field(default_factory=list)
    teardown: list[ScenarioStep] = field(default_factory=list)
    skip: str | None = None
    """The reason why it is not run."""

    @property
    def all_steps(self) -> list[ScenarioStep]:
        return [*self.setup, *self.steps, *self.teardown]
