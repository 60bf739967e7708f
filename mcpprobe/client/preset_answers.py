"""Answers that were given beforehand, on the command line."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from mcpprobe.model.answerer import ELICITATION, ROOTS, SAMPLING, Answerer
from mcpprobe.model.problem import UsageError
from mcpprobe.schema.arguments import Arguments
from mcpprobe.text.jsontext import JsonObject

if TYPE_CHECKING:
    from mcpprobe.hosts.behaviour import HostBehaviour


@dataclass
class Answers(Answerer):
    values: Arguments = field(default_factory=Arguments)
    action: str | None = None
    """`accept`, `decline` or `cancel`."""
    roots: list[Path] = field(default_factory=list)
    sample: str | None = None
    behaviour: "HostBehaviour | None" = None
    host_name: str | None = None
    """The name that `--as` gave for `behaviour`. A kept connection passes it to its callers."""

    def as_host(self, behaviour: "HostBehaviour", project: Path) -> "Answers":
        """Return these answers with the capabilities of a host."""
        if lacking := self.capabilities.keys() - behaviour.capabilities.keys():
            raise UsageError(
                f"{behaviour.title} offers no {min(lacking)}, so it has no such answer."
            )
        roots = self.roots or ([project] if "roots" in behaviour.capabilities else [])
        return replace(self, roots=roots, behaviour=behaviour)

    @property
    def _answers_forms(self) -> bool:
        return bool(self.values.by_key or self.action)

    @property
    def elicits(self) -> bool:
        return self._answers_forms

    @property
    def capabilities(self) -> JsonObject:
        """Declare only what has an answer, since a server may list other tools for each."""
        if self.behaviour:
            return self.behaviour.capabilities
        offered: JsonObject = {
            "elicitation": {"form": {}, "url": {}} if self.elicits else None,
            "sampling": {} if self.sample is not None else None,
            "roots": {} if self.roots else None,
        }
        return {name: settings for name, settings in offered.items() if settings is not None}

    def fall_back_on(self, others: "Answers") -> None:
        if not self._answers_forms:
            self.values, self.action = others.values, others.action
        self.roots, self.behaviour = self.roots or others.roots, others.behaviour
        self.sample = others.sample if self.sample is None else self.sample

    async def _answer(self, method: str, params: JsonObject) -> JsonObject | None:
        if method == ROOTS and (self.roots or self.behaviour):
            if self.behaviour and not self.behaviour.names_roots:
                return {"roots": [{"uri": root.as_uri()} for root in self.roots]}
            return {"roots": [{"uri": root.as_uri(), "name": root.name} for root in self.roots]}
        if method == SAMPLING and self.sample is not None:
            content = {"type": "text", "text": self.sample}
            return {
                "role": "assistant",
                "content": content,
                "model": "mcpprobe",
                "stopReason": "endTurn",
            }
        if method != ELICITATION or not self._answers_forms:
            return None
        if "url" in params or self.action in ("decline", "cancel"):
            return {"action": self.action} if self.action else None
        from mcpprobe.client.forms import fill_in_form

        return {"action": "accept", "content": fill_in_form(self.values, params)}
