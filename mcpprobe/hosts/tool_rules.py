"""What a host can do to a list of tools before its model gets it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ToolRules:
    pass
