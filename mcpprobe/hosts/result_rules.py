"""What a host can do to a tool's result before its model gets it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ResultRules:
    pass
