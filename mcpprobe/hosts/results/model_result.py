"""Applies a host's rules to a tool's result, to give what its model gets and what was lost."""

from typing import NamedTuple

from mcpprobe.hosts.results.defects import first_refused_defect
from mcpprobe.hosts.results.parts import (
    Block,
    ModelPart,
    ResultLoss,
    ResultLossKind,
    read_block,
)
from mcpprobe.hosts.results.rules import (
    BlockForm,
    PartKind,
    ResultRules,
    ResultTrait,
    StructurePolicy,
)
from mcpprobe.hosts.results.sizes import cut_to_limit, limit_for_tool
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, as_text, dump
from mcpprobe.text.media_types import types_of_data
from mcpprobe.text.structured_content import holds_text, repeats


class ModelResult(NamedTuple):
    parts: list[ModelPart]
    is_error: bool
    losses: list[ResultLoss]
    loses_everything: bool
    """The result has an answer, and none of it arrives in a form that the model can read."""


def model_result(
    rules: ResultRules, tool: JsonObject, result: JsonObject, *, is_modern: bool = False
) -> ModelResult:
    if defect := first_refused_defect(rules, tool, result, is_modern=is_modern):
        mark = ModelPart("[the host's own error, in place of the result]")
        loss = ResultLoss(ResultLossKind.REFUSED, defect=defect)
        return ModelResult([mark], rules.reports_errors, [loss], loses_everything=True)
    return _Conversion(rules, tool, result).run()


def model_rpc_error(rules: ResultRules, error: JsonObject) -> ModelResult:
    """Return what the model gets when the server answers a call with a JSON-RPC error."""
    members = (error.get(name) for name in rules.rpc_error_members)
    text = ": ".join(as_text(each) or dump(each) for each in members if each not in (None, ""))
    sent = model_result(rules, {}, {"content": [{"type": "text", "text": text}], "isError": True})
    # Even a host that ignores `isError` words this as an error.
    losses = [loss for loss in sent.losses if loss.kind is not ResultLossKind.ERROR_FLAG]
    if error.get("data") is not None and "data" not in rules.rpc_error_members:
        losses.append(ResultLoss(ResultLossKind.ERROR_DATA))
    return sent._replace(is_error=True, losses=losses)


class _Conversion:
    """Takes one accepted result through a host's steps: blocks, structure, then size limits."""

    def __init__(self, rules: ResultRules, tool: JsonObject, result: JsonObject) -> None:
        self._rules, self._tool = rules, tool
        self._is_error = bool(result.get("isError"))
        self._delivery = rules.error if self._is_error else rules.success
        self._blocks = [read_block(as_object(each)) for each in as_list(result.get("content"))]
        self._structure: Json = result.get("structuredContent")
        texts = [as_text(b.source.get("text")) for b in self._blocks if b.kind is PartKind.TEXT]
        self._repeats_texts = repeats(self._structure, texts)
        wrapped = list(as_object(self._structure).values())
        self._repeats_blocks = wrapped == [result.get("content")]
        policy = self._delivery.structure
        self._sends_structure = self._structure is not None and not (
            policy is StructurePolicy.DROPPED
            or (policy is StructurePolicy.SENT_IF_NO_CONTENT and self._blocks)
        )
        self._parts: list[ModelPart] = []
        self._losses: list[ResultLoss] = []
        self._has_readable_text = self._may_have_media = False

    def run(self) -> ModelResult:
        for block in self._blocks:
            if self._is_replaced(block):
                self._replace_by_structure(block)
            else:
                self._send_block(block)
        self._join_texts()
        self._send_structure()
        self._apply_limits()
        loses_everything = bool(self._losses) and not (
            self._has_readable_text or self._may_have_media
        )
        if self._is_error and not self._rules.reports_errors:
            self._lose(ResultLossKind.ERROR_FLAG)
        is_error = self._is_error and self._rules.reports_errors
        return ModelResult(self._parts, is_error, [*dict.fromkeys(self._losses)], loses_everything)

    def _lose(self, kind: ResultLossKind, part: PartKind | None = None) -> None:
        self._losses.append(ResultLoss(kind, part))

    def _is_replaced(self, block: Block) -> bool:
        policy = self._delivery.structure
        return self._sends_structure and (
            policy is StructurePolicy.REPLACES_CONTENT
            or (policy is StructurePolicy.REPLACES_TEXT and block.kind is PartKind.TEXT)
        )

    def _replace_by_structure(self, block: Block) -> None:
        if block.is_blank or (block.kind is PartKind.TEXT and self._repeats_texts):
            return
        content = block.data or as_text(block.body.get("text", block.body.get("uri")))
        if not (self._repeats_blocks or holds_text(self._structure, content)):
            self._lose(ResultLossKind.REPLACED_BY_STRUCTURE, block.kind)
        elif block.data:
            self._lose(ResultLossKind.SENT_AS_BASE64, block.kind)

    def _send_block(self, block: Block) -> None:
        if block.kind is PartKind.BLOB and self._delivery.names_files:
            self._parts.append(ModelPart(as_text(block.body.get("uri"))))
        match self._delivery.forms.get(block.kind):
            case BlockForm.TEXT:
                if text := self._text_of(block):
                    self._parts.append(ModelPart(text))
                self._has_readable_text |= not block.is_blank
            case BlockForm.JSON:
                self._parts.append(ModelPart(dump(block.source, compact=True)))
                self._has_readable_text |= not block.data
                if block.data:
                    self._lose(ResultLossKind.SENT_AS_BASE64, block.kind)
            case BlockForm.PICTURE:
                self._send_picture(block)
            case BlockForm.FILE:
                self._parts.append(ModelPart("[saved in a file]"))
                self._lose(ResultLossKind.SAVED_TO_FILE, block.kind)
            case None if block.kind in self._rules.unconfirmed_drops:
                self._may_have_media = True
                self._lose(ResultLossKind.MAYBE_DROPPED, block.kind)
            case None if block.data and block.body.get("mimeType") in self._delivery.attached_types:
                self._may_have_media = True
                self._lose(ResultLossKind.DEPENDS_ON_MODEL, block.kind)
            case None if not block.is_blank:
                self._lose(ResultLossKind.DROPPED, block.kind)

    def _text_of(self, block: Block) -> str:
        members = {
            PartKind.LINK: self._rules.link_members,
            PartKind.RESOURCE_TEXT: self._rules.resource_members,
        }.get(block.kind, ("text",))
        values = (
            next(filter(None, (as_text(block.body.get(name)) for name in choice.split("|"))), "")
            for choice in members
        )
        return " ".join(filter(None, values))

    def _send_picture(self, block: Block) -> None:
        rules, declared = self._rules, as_text(block.body.get("mimeType"))
        actual = next(iter(types_of_data(block.data.rpartition(",")[2])), "")
        media_type = actual if rules.corrects_picture_type else declared
        if media_type.startswith(("audio/", "video/")):
            self._lose(ResultLossKind.DROPPED, block.kind)
        elif rules.picture_types is None and not media_type.startswith("image/"):
            self._parts.append(ModelPart(f"[an attached file of type {media_type or 'unknown'}]"))
            self._may_have_media = True
        elif rules.picture_types is None or (
            actual in rules.picture_types and media_type.startswith("image/")
        ):
            self._parts.append(ModelPart(picture_type=media_type))
            self._may_have_media = True
        else:
            self._lose(ResultLossKind.UNREADABLE_PICTURE, block.kind)

    def _join_texts(self) -> None:
        texts = [part.text for part in self._parts if part.picture_type is None]
        if texts and (separator := self._delivery.joins_with) is not None:
            pictures = [part for part in self._parts if part.picture_type is not None]
            self._parts = [ModelPart(separator.join(texts)), *pictures]

    def _send_structure(self) -> None:
        says_something = self._structure not in (None, {})
        if not self._sends_structure:
            if says_something and not (self._repeats_texts or self._repeats_blocks):
                self._lose(ResultLossKind.DROPPED, PartKind.STRUCTURE)
            return
        is_only_base64 = self._repeats_blocks and all(block.data for block in self._blocks)
        self._has_readable_text |= says_something and not is_only_base64
        text = dump(self._structure, compact=True)
        if self._delivery.joins_with is None or not self._parts:
            self._parts.append(ModelPart(text))
        elif self._parts[0].text != text:
            self._parts[0] = ModelPart(f"{self._parts[0].text}\n\n{text}")

    def _apply_limits(self) -> None:
        has_picture = any(part.picture_type is not None for part in self._parts)
        traits = {
            None,
            ResultTrait.STRUCTURE if self._sends_structure else ResultTrait.NO_STRUCTURE,
            ResultTrait.PICTURE if has_picture else ResultTrait.NO_PICTURE,
            ResultTrait.ONE_PART if len(self._parts) == 1 else None,
        }
        for general in self._delivery.limits:
            if general.only_for in traits and (limit := limit_for_tool(general, self._tool)):
                self._parts, cut = cut_to_limit(self._parts, limit)
                if cut:
                    self._losses.append(ResultLoss(ResultLossKind.CUT, cut=cut))
                    self._has_readable_text &= cut.keeps_head
