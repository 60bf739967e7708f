from mcpprobe.hosts.result_rules import (
    COMMON_PICTURE_TYPES,
    TYPESCRIPT_SDK_DEFECTS,
    Defect,
    Delivery,
    Form,
    KeepEnds,
    PartKind,
    ResultRules,
    Shape,
    SizeLimit,
    StructurePolicy,
    Unit,
)
from mcpprobe.model.provenance import measured

_SIZE_KEY = "anthropic/maxResultSizeChars"
_FORMS_IN_ERRORS = {
    PartKind.TEXT: Form.TEXT,
    PartKind.LINK: Form.TEXT,
    PartKind.IMAGE: Form.PICTURE,
    PartKind.IMAGE_BLOB: Form.PICTURE,
}

_RESULTS = ResultRules(
    measured("2.1.358"),
    success=Delivery(
        _FORMS_IN_ERRORS
        | {PartKind.RESOURCE_TEXT: Form.TEXT, PartKind.AUDIO: Form.FILE, PartKind.BLOB: Form.FILE},
        StructurePolicy.REPLACES_TEXT,
        (
            SizeLimit(
                100_001,
                Unit.CHARACTERS,
                KeepEnds(0),
                Shape.NO_PICTURE,
                saves_file=True,
                waived_by=_SIZE_KEY,
            ),
            SizeLimit(
                50_000,
                Unit.CHARACTERS,
                KeepEnds(2000),
                Shape.NO_PICTURE,
                saves_file=True,
                set_by=(_SIZE_KEY, 500_000),
            ),
            # This is 100,000 less a notice, whose length depends on the path of the picture.
            SizeLimit(99_835, Unit.CHARACTERS, KeepEnds(93_440), Shape.PICTURE, most_pictures=1),
        ),
    ),
    error=Delivery(
        _FORMS_IN_ERRORS,
        StructurePolicy.DROPPED,
        (SizeLimit(11_024, Unit.CHARACTERS, KeepEnds(5000, 5000)),),
        joins_with="\n",
    ),
    refuses=TYPESCRIPT_SDK_DEFECTS,
    refuses_if_modern=(Defect.OUTPUT_MISMATCH,),
    link_members=("name", "uri", "description"),
    resource_members=("uri", "text"),
    rpc_error_members=("message",),
    picture_types=COMMON_PICTURE_TYPES,
    corrects_picture_type=True,
)
