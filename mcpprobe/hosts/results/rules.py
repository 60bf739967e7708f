"""What a host can do to a tool's result before its model gets it."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from mcpprobe.hosts.provenance import Provenance


class PartKind(Enum):
    TEXT = auto()
    RESOURCE_TEXT = auto()
    LINK = auto()
    IMAGE = auto()
    IMAGE_BLOB = auto()
    """An embedded resource whose type, or else whose bytes, say that it is an image."""
    AUDIO = auto()
    BLOB = auto()
    STRUCTURE = auto()


class BlockForm(Enum):
    """The form in which a block reaches the model."""

    TEXT = auto()
    JSON = auto()
    """The whole block is sent as JSON text, with any base64 in it."""
    PICTURE = auto()
    FILE = auto()
    """The model gets only the path of a file."""


class StructurePolicy(Enum):
    """What becomes of `structuredContent`, and of the blocks beside it."""

    REPLACES_TEXT = auto()
    REPLACES_CONTENT = auto()
    APPENDED = auto()
    SENT_IF_NO_CONTENT = auto()
    DROPPED = auto()


class Defect(Enum):
    """Something for which a host may give its model an error in place of the whole result."""

    MALFORMED_BLOCK = auto()
    INVALID_BASE64 = auto()
    NULL_MEMBER = auto()
    NO_MEMBERS = auto()
    NON_OBJECT_STRUCTURE = auto()
    NON_OBJECT_JSON_TEXT = auto()
    """There is no structure, and the first text is JSON but not an object."""
    OUTPUT_MISMATCH = auto()
    OUTPUT_MISMATCH_IN_ERROR = auto()
    TASK_REQUIRED = auto()


TYPESCRIPT_SDK_DEFECTS = (
    Defect.MALFORMED_BLOCK,
    Defect.INVALID_BASE64,
    Defect.NULL_MEMBER,
    Defect.NON_OBJECT_STRUCTURE,
)
RUST_SDK_DEFECTS = (Defect.MALFORMED_BLOCK, Defect.NO_MEMBERS)
COMMON_PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


class Unit(Enum):
    """The value is the encoding in which a text is measured, and the bytes in one unit."""

    BYTES = "utf-8", 1
    CHARACTERS = "utf-16-le", 2


class ResultTrait(Enum):
    """A property of what is sent, on which a size limit may depend."""

    STRUCTURE = auto()
    NO_STRUCTURE = auto()
    PICTURE = auto()
    NO_PICTURE = auto()
    ONE_PART = auto()


class KeepEnds(NamedTuple):
    """A fixed amount survives at each end of the whole text."""

    head: int
    tail: int = 0
    unit: Unit = Unit.CHARACTERS


class KeepWhatFits(NamedTuple):
    """Texts survive in order. The first that does not fit is cut, and later ones are lost."""

    cuts_middle: bool = False
    mark_size: int = 0


class KeepLines(NamedTuple):
    """The first whole lines survive. Having more lines than this also passes the limit."""

    most: int


class SizeLimit(NamedTuple):
    most: int
    unit: Unit
    keeps: KeepEnds | KeepWhatFits | KeepLines
    only_for: ResultTrait | None = None
    saves_file: bool = False
    """The model is told of a file that holds the whole text."""
    most_pictures: int | None = None
    """How many pictures survive a cut. None means all."""
    added_to_each_text: int = 0
    """The size of the wrapper that the host puts around each text, which counts too."""
    each_text_rounded_to: int = 1
    """A host that counts in tokens rounds each text up to a whole one of this size."""
    set_by: tuple[str, int] | None = None
    """The key of a tool's `_meta` that replaces `most`, and its highest value."""
    waived_by: str | None = None
    """The key of a tool's `_meta` that turns this limit off."""


@dataclass(frozen=True)
class Delivery:
    """How a host passes on a result that it accepts."""

    forms: Mapping[PartKind, BlockForm]
    """A kind of block that is not here is dropped."""
    structure: StructurePolicy
    limits: tuple[SizeLimit, ...] = ()
    """Each applies to what the one before it leaves."""
    joins_with: str | None = None
    """The separator, if the host makes one text of all texts."""
    attached_types: tuple[str, ...] = ()
    """An embedded file of one of these types is sent only to a model that reads the type."""
    names_files: bool = False
    """The model is told the URI of an embedded file, even if it does not get the file."""


@dataclass(frozen=True)
class ResultRules:
    provenance: Provenance
    success: Delivery
    error: Delivery
    """This holds for a result with `isError`, and for the text of a JSON-RPC error."""
    refuses: tuple[Defect, ...]
    refuses_if_modern: tuple[Defect, ...] = ()
    """It refuses these too under 2026-07-28."""
    parses_first_text: bool = False
    """It checks a first text that is JSON as if that were the missing structure."""
    link_members: tuple[str, ...] = ()
    """The members that arrive if a link is sent as text. `a|b` is `a`, or else `b`."""
    resource_members: tuple[str, ...] = ("text",)
    rpc_error_members: tuple[str, ...] = ("code", "message")
    picture_types: tuple[str, ...] | None = None
    """The formats that the bytes of a picture must have. None means that they are not checked."""
    corrects_picture_type: bool = False
    reports_errors: bool = True
    """Whether the model is told that a call failed."""
    unconfirmed_drops: tuple[PartKind, ...] = ()
    """These were dropped in the run, but may arrive with another model provider."""
