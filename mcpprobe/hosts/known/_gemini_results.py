from mcpprobe.hosts.result_rules import (
    TYPESCRIPT_SDK_DEFECTS,
    Defect,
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

_RESULTS = ResultRules(
    measured("0.72.0"),
    success=Delivery(
        dict.fromkeys((PartKind.TEXT, PartKind.RESOURCE_TEXT, PartKind.LINK), Form.TEXT)
        | dict.fromkeys((PartKind.IMAGE, PartKind.IMAGE_BLOB, PartKind.BLOB), Form.PICTURE),
        StructurePolicy.DROPPED,
        # Each text is wrapped in a tag of 41 characters, which counts towards both limits.
        (
            SizeLimit(
                39_959, Unit.CHARACTERS, KeepEnds(7980, 31_979), Shape.ONE_PART, saves_file=True
            ),
            SizeLimit(
                65_537,
                Unit.BYTES,
                KeepWhatFits(mark_size=190),
                saves_file=True,
                added_to_each_text=42,
            ),
        ),
    ),
    error=Delivery(
        dict.fromkeys(PartKind, Form.JSON) | {PartKind.TEXT: Form.TEXT}, StructurePolicy.APPENDED
    ),
    refuses=(
        *TYPESCRIPT_SDK_DEFECTS,
        Defect.NON_OBJECT_JSON_TEXT,
        Defect.OUTPUT_MISMATCH,
        Defect.OUTPUT_MISMATCH_IN_ERROR,
        Defect.TASK_REQUIRED,
    ),
    parses_first_text=True,
    link_members=("title|name", "uri"),
)
