from dataclasses import replace

from mcpprobe.hosts.result_rules import (
    RUST_SDK_DEFECTS,
    Delivery,
    Form,
    KeepEnds,
    PartKind,
    ResultRules,
    SizeLimit,
    StructurePolicy,
    Unit,
)
from mcpprobe.model.provenance import measured

_DELIVERY = Delivery(
    dict.fromkeys((PartKind.TEXT, PartKind.RESOURCE_TEXT), Form.TEXT),
    StructurePolicy.APPENDED,
    (SizeLimit(20_480, Unit.BYTES, KeepEnds(500), saves_file=True),),
    joins_with="",
)

_RESULTS = ResultRules(
    measured("1.0.102"),
    success=_DELIVERY,
    # An error starts with the server's name. This is the room that a name of three letters leaves.
    error=replace(
        _DELIVERY, limits=(SizeLimit(20_462, Unit.BYTES, KeepEnds(482), saves_file=True),)
    ),
    refuses=RUST_SDK_DEFECTS,
    unconfirmed_drops=(PartKind.IMAGE, PartKind.IMAGE_BLOB),
)
