"""The parts of a tool's result, and the ways in which a host can lose one."""

from enum import Enum, auto
from typing import NamedTuple

from mcpprobe.hosts.results.rules import Defect, PartKind, SizeLimit
from mcpprobe.text.jsontext import JsonObject, as_object, as_text
from mcpprobe.text.media_types import types_of_data


class Block(NamedTuple):
    """A block of content, as the server sent it."""

    kind: PartKind
    source: JsonObject

    @property
    def body(self) -> JsonObject:
        """The object that holds the text or the data."""
        return as_object(self.source.get("resource")) or self.source

    @property
    def data(self) -> str:
        return as_text(self.body.get("data", self.body.get("blob")))

    @property
    def is_blank(self) -> bool:
        is_text = self.kind in (PartKind.TEXT, PartKind.RESOURCE_TEXT)
        return is_text and not as_text(self.body.get("text")).strip()


class ModelPart(NamedTuple):
    """A text or a picture that the model gets."""

    text: str = ""
    picture_type: str | None = None


class ResultLossKind(Enum):
    REFUSED = auto()
    DROPPED = auto()
    MAYBE_DROPPED = auto()
    DEPENDS_ON_MODEL = auto()
    REPLACED_BY_STRUCTURE = auto()
    UNREADABLE_PICTURE = auto()
    SENT_AS_BASE64 = auto()
    SAVED_TO_FILE = auto()
    CUT = auto()
    ERROR_FLAG = auto()
    ERROR_DATA = auto()


class Cut(NamedTuple):
    limit: SizeLimit
    size: int
    keeps_head: bool
    keeps_tail: bool


class ResultLoss(NamedTuple):
    """One thing that the model does not get as the server sent it."""

    kind: ResultLossKind
    part: PartKind | None = None
    defect: Defect | None = None
    cut: Cut | None = None


def read_block(block: JsonObject) -> Block:
    kinds = {"image": PartKind.IMAGE, "audio": PartKind.AUDIO, "resource_link": PartKind.LINK}
    if block.get("type") != "resource":
        return Block(kinds.get(as_text(block.get("type")), PartKind.TEXT), block)
    resource = as_object(block.get("resource"))
    if isinstance(resource.get("text"), str):
        return Block(PartKind.RESOURCE_TEXT, block)
    media_type = as_text(resource.get("mimeType"))
    if media_type in ("", "application/octet-stream"):
        media_type = next(iter(types_of_data(as_text(resource.get("blob")))), "")
    return Block(PartKind.IMAGE_BLOB if media_type.startswith("image/") else PartKind.BLOB, block)
