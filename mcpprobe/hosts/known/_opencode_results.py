from mcpprobe.hosts.result_rules import (
    COMMON_PICTURE_TYPES,
    TYPESCRIPT_SDK_DEFECTS,
    Defect,
    Delivery,
    Form,
    KeepLines,
    PartKind,
    ResultRules,
    SizeLimit,
    StructurePolicy,
    Unit,
)
from mcpprobe.model.provenance import measured

_RESULTS = ResultRules(
    measured("1.19.5"),
    success=Delivery(
        dict.fromkeys((PartKind.TEXT, PartKind.RESOURCE_TEXT), Form.TEXT)
        | dict.fromkeys((PartKind.IMAGE, PartKind.IMAGE_BLOB), Form.PICTURE),
        StructurePolicy.SENT_IF_NO_CONTENT,
        (SizeLimit(51_200, Unit.BYTES, KeepLines(2000), saves_file=True),),
        joins_with="\n\n",
    ),
    error=Delivery({PartKind.TEXT: Form.TEXT}, StructurePolicy.DROPPED, joins_with="\n\n"),
    refuses=(
        *TYPESCRIPT_SDK_DEFECTS,
        Defect.OUTPUT_MISMATCH,
        Defect.OUTPUT_MISMATCH_IN_ERROR,
        Defect.TASK_REQUIRED,
    ),
    picture_types=(*COMMON_PICTURE_TYPES, "image/bmp"),
)
