from mcpprobe.hosts.result_rules import (
    COMMON_PICTURE_TYPES,
    RUST_SDK_DEFECTS,
    Delivery,
    Form,
    KeepEnds,
    KeepWhatFits,
    PartKind,
    ResultRules,
    Shape,
    SizeLimit,
    StructurePolicy,
    Unit,
)
from mcpprobe.model.provenance import measured

_DELIVERY = Delivery(
    {PartKind.TEXT: Form.TEXT, PartKind.IMAGE: Form.PICTURE}
    | dict.fromkeys(
        (PartKind.LINK, PartKind.RESOURCE_TEXT, PartKind.IMAGE_BLOB, PartKind.BLOB), Form.JSON
    ),
    StructurePolicy.REPLACES_CONTENT,
    # With gpt-5.5 the budget is 12,000 tokens of four bytes, of which a header takes a few.
    (
        SizeLimit(47_966, Unit.BYTES, KeepEnds(23_966, 24_000, Unit.BYTES), Shape.STRUCTURE),
        SizeLimit(
            47_964,
            Unit.BYTES,
            KeepWhatFits(cuts_middle=True),
            Shape.NO_STRUCTURE,
            each_text_rounded_to=4,
        ),
    ),
)

_RESULTS = ResultRules(
    measured("0.177.4"),
    success=_DELIVERY,
    error=_DELIVERY,
    refuses=RUST_SDK_DEFECTS,
    rpc_error_members=("code", "message", "data"),
    picture_types=COMMON_PICTURE_TYPES,
    corrects_picture_type=True,
    reports_errors=False,
)
