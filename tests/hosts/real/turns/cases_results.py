"""Results of each kind, and on both sides of each host's limits on size.

Gemini asks another model whether it is looping after 30 calls, so a scenario has at most 28.
"""

from base64 import b64encode

from tests.hosts.real.turns.cases_tools import NUMBER, record
from tests.hosts.real.turns.facts import INSTRUCTIONS_LABEL
from tests.hosts.real.turns.images import noise_png
from tests.hosts.real.turns.marks import mark, ruler
from tests.hosts.real.turns.scenario import OwnScenario


def text(words):
    return {"type": "text", "text": words}


def result(*content, **members):
    return {"result": {"content": list(content), **members}}


def embedded_text(words):
    return {"type": "resource", "resource": {"uri": f"case://{mark('uri')}", "text": words}}


def embedded_blob(mime_type, blob):
    """Its URI has no mark, since hosts give that in their own notices, which `--as` leaves out."""
    resource = {"uri": "case://blob", "mimeType": mime_type, "blob": blob}
    return {"type": "resource", "resource": resource}


def sized(*lengths, **members):
    kind = "error" if members.get("isError") else "text"
    return {f"{kind}_{each}": result(text(ruler(each)), **members) for each in lengths}


def marked_at(place, *lengths):
    """Just past its limit a host cuts very little from the middle, so a mark must lie there."""
    word, texts = mark("cut"), {f"text_{each}": ruler(each) for each in lengths}
    return {
        name: result(text(each[: place - 3] + word + each[place - 3 + len(word) :]))
        for name, each in texts.items()
    }


def lines(count):
    return result(text(mark("first") + "\n" * (count - 1) + mark("last")))


PNG = b64encode(noise_png(4)).decode()
TEXT = text(mark("text"))
IMAGE = {"type": "image", "mimeType": "image/png", "data": PNG}
LINK = {
    "type": "resource_link",
    "uri": f"case://{mark('link')}",
    "name": mark("name"),
    "description": mark("about"),
}
STRUCTURE = {"structuredContent": {"value": mark("structure")}}
PROMISES_NUMBER = {"outputSchema": record(value=NUMBER)}

KINDS = OwnScenario(
    "kinds",
    {"unmet_schema": PROMISES_NUMBER, "missing_structure": PROMISES_NUMBER},
    {
        "two_texts": result(TEXT, text(mark("second"))),
        "for_user": result(TEXT | {"annotations": {"audience": ["user"]}}),
        "json_array": result(text(f'["{mark("item")}"]')),
        "only_structure": result(**STRUCTURE),
        "text_and_structure": result(TEXT, **STRUCTURE),
        "blank_and_structure": result(text(""), **STRUCTURE),
        "empty_structure": result(TEXT, structuredContent={}),
        "two_images": result(IMAGE, TEXT, IMAGE),
        "image_and_structure": result(IMAGE, **STRUCTURE),
        "svg": result(TEXT, IMAGE | {"mimeType": "image/svg+xml", "data": "PHN2Zy8+"}),
        "audio": result(TEXT, {"type": "audio", "mimeType": "audio/wav", "data": "UklGRg=="}),
        "link": result(LINK),
        "link_and_structure": result(LINK, **STRUCTURE),
        "embedded_text": result(embedded_text(mark("embedded"))),
        "embedded_image": result(embedded_blob("image/png", PNG)),
        "embedded_binary": result(TEXT, embedded_blob("application/zip", "UEsFBg==")),
        "error": result(TEXT, isError=True),
        "error_and_structure": result(TEXT, isError=True, **STRUCTURE),
        "error_and_others": result(TEXT, IMAGE, embedded_text(mark("embedded")), isError=True),
        "protocol_error": {"error": {"code": -32603, "message": mark("why"), "data": mark("data")}},
        "unmet_schema": result(TEXT, **STRUCTURE),
        "missing_structure": result(TEXT),
    },
)

_LIMITS = {
    "claude-code": sized(50_000, 50_001, 100_001, 100_002)
    | sized(11_024, 11_025, isError=True)
    | {f"raised_{each}": result(text(ruler(each))) for each in (70_000, 70_001)},
    "codex": marked_at(23_982, 47_964, 47_965),
    "gemini": marked_at(7_980, 39_959, 39_960),
    "opencode": sized(51_200, 51_201) | {f"lines_{each}": lines(each) for each in (2_000, 2_001)},
    "copilot": sized(20_480, 20_481),
}
_LARGE = {
    "one_line": result(text(ruler(60_000, line_length=0))),
    "wide_characters": result(text(ruler(30_000, filler="語"))),
    "two_large_texts": result(text(ruler(44_900)), text(ruler(45_000, "then"))),
    "large_text_and_image": result(text(ruler(60_000)), IMAGE),
    "large_structure": result(TEXT, structuredContent={"rows": ruler(60_000, line_length=0)}),
    **sized(60_000, isError=True),
}


def sizes(host):
    replies = _LIMITS[host] | _LARGE
    raised = {"_meta": {"anthropic/maxResultSizeChars": 70_000}}
    tools = {name: raised for name in replies if name.startswith("raised")}
    return OwnScenario("sizes", tools, replies, ruler(4_096, INSTRUCTIONS_LABEL))
