"""Applies a host's rules to a list of tools, to give what its model gets and what was lost."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from mcpprobe.hosts.tools.losses import ToolDropped, ToolLoss, ToolLossKind
from mcpprobe.hosts.tools.names import assign_names
from mcpprobe.hosts.tools.rules import ToolRules
from mcpprobe.hosts.tools.schema_steps import rewrite_schema
from mcpprobe.schema.queries import choices
from mcpprobe.schema.references import subschemas
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, as_text, dig

_CUT_MARK = " [cut here]"
_VISIBILITY = ("_meta", "ui", "visibility")
_REMOVED_CATEGORIES = ("Cf", "Co", "Cn")


class ModelTool(NamedTuple):
    name: str
    source: str
    description: str
    input_schema: Json
    is_deferred: bool = False


class ModelTools(NamedTuple):
    tools: list[ModelTool]
    instructions: str | None
    is_deferred: bool
    losses: list[ToolLoss]


def model_tools(
    rules: ToolRules, tools: Sequence[JsonObject], server_name: str, instructions: str | None = None
) -> ModelTools:
    """A tool with no name is left out. A tool that is dropped has no other loss."""
    losses: list[ToolLoss] = []
    rewritten = []
    for tool in tools:
        try:
            if isinstance(dig(tool, "name"), str):
                rewritten.append(_rewrite(rules, tool))
        except ToolDropped as dropped:
            losses.append(dropped.loss)
    names, name_losses = assign_names(rules.names, server_name, [t.name for t, _ in rewritten])
    sources = {tool.name: tool.source for tool, _ in rewritten}
    losses += [loss._replace(tool=sources[loss.tool or ""]) for loss in name_losses]
    sent = []
    for index, (each, own_losses) in enumerate(rewritten):
        if index in names:
            sent.append(each._replace(name=names[index]))
            losses += own_losses
    instructions = _instructions(rules, instructions, losses)
    return ModelTools(sent, instructions, any(each.is_deferred for each in sent), losses)


def _rewrite(rules: ToolRules, tool: JsonObject) -> tuple[ModelTool, list[ToolLoss]]:
    """Raises ToolDropped. The name is not yet the model's, since that depends on other tools."""
    source, visibility = tool["name"], dig(tool, *_VISIBILITY)
    if rules.honours_visibility and visibility is not None and "model" not in as_list(visibility):
        raise ToolDropped(ToolLoss(ToolLossKind.HIDDEN_FROM_MODEL, source, path=_VISIBILITY))
    losses = []
    if rules.normalizes_text:
        losses += _normalized_values(source, tool.get("inputSchema"))
        tool = _normalize(tool)
    draft = rewrite_schema(rules.schema_steps, source, tool.get("inputSchema"))
    is_exempt = rules.is_always_loaded(tool)
    limit = rules.always_loaded_description_limit if is_exempt else rules.description_limit
    description = draft.preface + as_text(tool.get("description"))
    if cut := _cut(description, limit):
        losses.append(
            ToolLoss(ToolLossKind.LONG_DESCRIPTION, source, path=("description",), limit=limit)
        )
    is_deferred = rules.is_deferred(tool)
    rewritten = ModelTool(tool["name"], source, cut or description, draft.schema, is_deferred)
    return rewritten, losses + draft.losses


def _instructions(rules: ToolRules, text: str | None, losses: list[ToolLoss]) -> str | None:
    if not text:
        return None
    if not rules.sends_instructions:
        losses.append(ToolLoss(ToolLossKind.INSTRUCTIONS_NOT_SENT, None))
        return None
    if rules.normalizes_text:
        text = _visible(text)
    if cut := _cut(text, rules.instructions_limit):
        losses.append(
            ToolLoss(ToolLossKind.LONG_INSTRUCTIONS, None, limit=rules.instructions_limit)
        )
    return cut or text


def _cut(text: str, limit: int | None) -> str | None:
    """Return the start of a text that has more UTF-16 units than the limit, or else None."""
    if limit is None or len(units := text.encode("utf-16-le", "surrogatepass")) <= 2 * limit:
        return None
    return units[: 2 * limit].decode("utf-16-le", "ignore") + _CUT_MARK


def _normalize(value: Json) -> Json:
    if isinstance(value, dict):
        return {_normalize(key): _normalize(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_normalize(each) for each in value]
    return _visible(unicodedata.normalize("NFKC", value)) if isinstance(value, str) else value


def _visible(text: str) -> str:
    if text.isascii():
        return text
    return "".join(each for each in text if unicodedata.category(each) not in _REMOVED_CATEGORIES)


def _normalized_values(tool: str, schema: Json) -> list[ToolLoss]:
    """Find the keys and choices that the model will spell otherwise than the server expects."""
    return [
        ToolLoss(ToolLossKind.VALUES_NORMALIZED, tool, False, ("inputSchema", *path), (text,))
        for path, node in subschemas(schema)
        for text in (*as_object(node.get("properties")), *(choices(node) or ()))
        if isinstance(text, str) and _normalize(text) != text
    ]
