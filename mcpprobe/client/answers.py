"""Answers that were given beforehand, on the command line."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from mcpprobe.diagnose.questions import unanswered
from mcpprobe.model.answerer import ELICITATION, ROOTS, SAMPLING, Answerer
from mcpprobe.model.problem import Failure, UsageError
from mcpprobe.schema import walk
from mcpprobe.schema.arguments import Arguments, check_arguments
from mcpprobe.schema.nesting import Members
from mcpprobe.schema.validate import TooCostly
from mcpprobe.text.jsontext import JsonObject
from mcpprobe.text.words import did_you_mean

if TYPE_CHECKING:
    from mcpprobe.model.host_behaviour import HostBehaviour


@dataclass
class Answers(Answerer):
    values: Arguments = field(default_factory=Arguments)
    action: str | None = None
    """`accept`, `decline` or `cancel`."""
    roots: list[Path] = field(default_factory=list)
    sample: str | None = None
    behaviour: "HostBehaviour | None" = None

    def as_host(self, behaviour: "HostBehaviour", project: Path) -> "Answers":
        """These answers, from a client that declares what the host does."""
        if lacking := self.capabilities.keys() - behaviour.capabilities.keys():
            raise UsageError(
                f"{behaviour.title} offers no {min(lacking)}, so it has no such answer."
            )
        return replace(self, roots=self.roots or [project], behaviour=behaviour)

    @property
    def _answers_forms(self) -> bool:
        return bool(self.values.by_key or self.action)

    @property
    def elicits(self) -> bool:
        return self._answers_forms

    @property
    def capabilities(self) -> JsonObject:
        """Servers list other tools for these, so none is declared unasked."""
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
        if method == ROOTS and self.roots:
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
        return {"action": "accept", "content": self._filled_in(params)}

    def _filled_in(self, question: JsonObject) -> JsonObject:
        schema = question.get("requestedSchema")
        fields = Members(schema, schema, is_top=True)
        listed, given = fields.listed, self.values.by_key
        # Other keys may be meant for a later question.
        own = {key: values for key, values in given.items() if fields.split(key)[0] in listed}
        try:
            content = Arguments(walk.defaults(schema), own).typed(schema)
            with suppress(TooCostly):
                check_arguments(content, schema, "the question", "")
            for key in given.keys() - own.keys():
                if nearest := did_you_mean(key, listed.keys() - own.keys()):
                    raise UsageError(f"the question has no field {key}. {nearest}")
        except UsageError as error:
            why = error.problem.message[0].upper() + error.problem.message[1:]
            raise Failure(unanswered(ELICITATION, question, why)) from None
        return content
