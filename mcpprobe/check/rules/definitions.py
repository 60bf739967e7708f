"""Rules for tools, resources and prompts."""

import re
from collections import Counter

from mcpprobe.check.facts import Facts, NotRun
from mcpprobe.check.rule import ERROR, NOTE, WARNING, Fault, rule, since
from mcpprobe.check.rules.common import (
    Faults,
    all_definitions,
    applies_only_if,
    attribute_to_sdk,
    definitions,
    describe_probe,
    expect_error,
    expect_result,
    is_base64,
    location,
    wrong_types,
)
from mcpprobe.check.sdk_detection import Sdk
from mcpprobe.model.spec import (
    LEGACY,
    MODERN,
    PROMPTS,
    RESOURCES,
    TEMPLATES,
    TOOLS,
    V2025_06,
    V2025_11,
    ErrorCode,
)
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, as_list, as_object, as_text, dig

_LABEL = r"[A-Za-z](?:[A-Za-z0-9-]*[A-Za-z0-9])?"
_META_KEY = re.compile(
    rf"(?:{_LABEL}(?:\.{_LABEL})*/)?(?:[A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?)?", re.ASCII
)
_URI = re.compile(
    r"[A-Za-z][A-Za-z0-9+.-]*:(?:[\w.~:/?#\[\]@!$&'()*+,;=-]|%[0-9A-Fa-f]{2})*+", re.ASCII
)
_VARIABLE = (
    r"(?:[A-Za-z0-9_]|%[0-9A-Fa-f]{2})(?:\.?(?:[A-Za-z0-9_]|%[0-9A-Fa-f]{2}))*(?::[1-9]\d{0,3}|\*)?"
)
_TEMPLATE = re.compile(
    rf"(?:[^\x00-\x20\x7f\"%<>\\^`{{|}}]|%[0-9A-Fa-f]{{2}}|\{{[+#./;?&]?{_VARIABLE}(?:,{_VARIABLE})*\}})*+"
)


def is_meta_key(key: str) -> bool:
    return _META_KEY.fullmatch(key) is not None


@rule(
    "tools/input-object",
    ERROR,
    "schema#tool",
    fix='Give inputSchema "type": "object". If zod 4 made it, upgrade the SDK or use zod 3.',
)
def input_object(facts: Facts) -> Faults:
    """An `inputSchema` has the root type `object`."""
    definitions(facts)
    return wrong_types(facts, "tools/input-object")


@rule(
    "tools/output-object",
    ERROR,
    "schema#tool",
    revisions=since(V2025_06, V2025_11),
    fix='Give outputSchema "type": "object", and wrap other values in one.',
)
def output_object(facts: Facts) -> Faults:
    """An `outputSchema` has the root type `object`."""
    definitions(facts)
    return wrong_types(facts, "tools/output-object")


@rule(
    "tools/name-format",
    WARNING,
    "server/tools#tool-names",
    revisions=since(V2025_11),
    fix="Use 1 to 128 letters, digits, underscores, hyphens and dots.",
)
def name_format(facts: Facts) -> Faults:
    """A tool's name matches `[A-Za-z0-9_.-]{1,128}`."""
    for tool in definitions(facts):
        if isinstance(name := tool.get("name"), str) and not re.fullmatch(
            r"[\w.-]{1,128}", name, re.ASCII
        ):
            yield Fault(
                location(TOOLS, tool), "its name is not 1 to 128 letters, digits, _, . and -"
            )


@rule(
    "tools/name-unique",
    WARNING,
    "server/tools#tool-names",
    revisions=since(V2025_11),
    fix="Rename one of them.",
)
def name_unique(facts: Facts) -> Faults:
    """No two tools have the same name."""
    if facts.listing(TOOLS).failure and facts.listing(TOOLS).items:
        raise NotRun("tools/list failed")
    for name, number in Counter(as_text(tool.get("name")) for tool in definitions(facts)).items():
        if name and number > 1:
            yield Fault(location(TOOLS, {"name": name}), f"is listed {number} times")


@rule(
    "tools/header-annotation",
    ERROR,
    "server/tools#x-mcp-header",
    revisions=[MODERN],
    fix="HTTP clients drop such a tool. Correct or remove its x-mcp-header.",
)
def header_annotation(facts: Facts) -> Faults:
    """`x-mcp-header` is a unique HTTP token, on a string, integer or boolean property."""
    # This import loads the SDK, which `--list-rules` does not need.
    from mcpprobe.connect.http.mcp_headers import header_annotation_error

    for tool in definitions(facts):
        if fault := header_annotation_error(tool.get("inputSchema")):
            yield Fault(location(TOOLS, tool, ("inputSchema",)), fault)


@rule(
    "tools/unknown",
    WARNING,
    "server/tools#error-handling",
    deep=True,
    fix="Answer a call of an unknown tool with error -32602.",
)
def unknown_tool(facts: Facts) -> Faults:
    """An unknown tool gets a protocol error. The official SDKs' `isError` is a note."""
    applies_only_if(facts.handshake.declares("tools"))
    reply = facts.reply("unknown tool")
    if dig(reply.result, "isError") is True:
        fault = Fault("a made-up tool", "got isError, not a protocol error", NOTE)
        yield from attribute_to_sdk(facts, [fault], Sdk.PYTHON_1, Sdk.PYTHON_2, Sdk.TYPESCRIPT_1)
    elif reply.code is None:
        yield Fault("a made-up tool", f"got {reply}")


@rule(
    "resources/uri",
    ERROR,
    "schema#resource",
    fix="Give it a scheme, and percent-encode spaces and other such characters.",
)
def resource_uri(facts: Facts) -> Faults:
    """URIs fit RFC 3986, and templates RFC 6570. Letters beyond ASCII are only a warning."""
    applies_only_if(facts.listing(RESOURCES).items or facts.listings[TEMPLATES].items)
    for kind, pattern in (RESOURCES, _URI), (TEMPLATES, _TEMPLATE):
        for item in facts.listings[kind].items:
            if isinstance(text := dig(item, kind.identity), str) and not pattern.fullmatch(text):
                is_iri = pattern.fullmatch(re.sub(r"[^\x00-\x7f]", "x", text))
                what = "a URI" if kind is RESOURCES else "a URI template"
                yield Fault(location(kind, item), f"is not {what}", WARNING if is_iri else ERROR)


def _missing_resource(facts: Facts, code: ErrorCode) -> Faults:
    applies_only_if(facts.handshake.declares("resources"))
    applies_only_if(not any(name.startswith("{") for name in facts.listings[TEMPLATES].names))
    is_usual = facts.reply("missing resource").code in (ErrorCode.INVALID_PARAMS, 0)
    level = NOTE if is_usual and facts.revision != MODERN else None
    faults = expect_error(facts, "missing resource", "a made-up URI", code, level=level)
    return attribute_to_sdk(facts, faults, *Sdk, when=is_usual)


@rule(
    "resources/not-found",
    ERROR,
    "server/resources#error-handling",
    revisions=[MODERN],
    deep=True,
    fix="Answer with error -32602, not with empty contents.",
)
def not_found(facts: Facts) -> Faults:
    """A resource that does not exist gets -32602."""
    return _missing_resource(facts, ErrorCode.INVALID_PARAMS)


@rule(
    "resources/not-found-legacy",
    WARNING,
    "server/resources#error-handling",
    revisions=LEGACY,
    deep=True,
    fix="Answer with error -32002.",
)
def not_found_legacy(facts: Facts) -> Faults:
    """A resource that does not exist gets -32002. The official SDKs' codes are a note."""
    return _missing_resource(facts, ErrorCode.RESOURCE_NOT_FOUND)


@rule(
    "resources/blob",
    ERROR,
    "server/resources#security-considerations",
    deep=True,
    fix="Send plain base64, with no data: prefix.",
)
def blob(facts: Facts) -> Faults:
    """A blob is base64. One resource is read."""
    definitions(facts, RESOURCES)
    if (reply := facts.reply("read")).result is None:
        raise NotRun(f"resources/read got {reply}")
    for part in map(as_object, as_list(dig(reply.result, "contents"))):
        if "blob" in part and not is_base64(part["blob"]):
            yield Fault(
                location(RESOURCES, part, ("blob",)), f"is not base64: {words.brief(part['blob'])}"
            )


@rule(
    "resources/served",
    WARNING,
    "server/resources#reading-resources",
    deep=True,
    fix="List only the resources that can be read.",
)
def resource_served(facts: Facts) -> Faults:
    """A listed resource can be read. One is tried, and its error may have a passing cause."""
    definitions(facts, RESOURCES)
    return expect_result(facts, "read", "resource", "is listed, but resources/read")


@rule(
    "prompts/served",
    WARNING,
    "server/prompts#getting-a-prompt",
    deep=True,
    fix="Accept a request with no arguments member, or mark the needed arguments as required.",
)
def prompt_served(facts: Facts) -> Faults:
    """A prompt that requires no argument can be fetched with none. One is tried."""
    definitions(facts, PROMPTS)
    request = "requires no argument, but prompts/get with none"
    if (retried := facts.replies.get("empty arguments")) and retried.result is not None:
        request = 'works with "arguments": {}, but prompts/get without that optional member'
    return expect_result(facts, "prompt", "prompt", request)


@rule(
    "prompts/errors",
    WARNING,
    "server/prompts#error-handling",
    deep=True,
    fix="Answer an unknown prompt or a missing argument with -32602.",
)
def prompt_errors(facts: Facts) -> Faults:
    """An unknown prompt, or a missing argument, gets -32602."""
    applies_only_if(facts.handshake.declares("prompts"))
    for probe in ("unknown prompt", "missing argument"):
        if probe in facts.replies:
            faults = expect_error(facts, probe, describe_probe(probe), ErrorCode.INVALID_PARAMS)
            yield from attribute_to_sdk(
                facts, faults, Sdk.PYTHON_1, when=facts.reply(probe).code == 0
            )


@rule(
    "prompts/content",
    ERROR,
    "server/prompts#promptmessage",
    deep=True,
    fix="Send plain base64, and a MIME type such as image/png.",
)
def prompt_content(facts: Facts) -> Faults:
    """A prompt's images and audio are base64, with a MIME type. One prompt is fetched."""
    applies_only_if("prompt" in facts.replies)
    reply = facts.reply("empty arguments" if "empty arguments" in facts.replies else "prompt")
    if reply.result is None:
        raise NotRun(f"prompts/get got {reply}")
    for index, message in enumerate(as_list(dig(reply.result, "messages"))):
        block, where = as_object(dig(message, "content")), f"prompts/get: messages[{index}].content"
        if block.get("type") in ("image", "audio"):
            if not is_base64(block.get("data")):
                yield Fault(f"{where}.data", "is not base64")
            if "/" not in as_text(block.get("mimeType")):
                yield Fault(f"{where}.mimeType", "is not a MIME type")


@rule(
    "meta/key-format",
    ERROR,
    "basic/index#meta",
    revisions=since(V2025_06),
    fix="Use a key such as com.example/name, whose name starts and ends with a letter or digit.",
)
def meta_keys(facts: Facts) -> Faults:
    """The keys of `_meta` have the spec's format. FastMCP's own `_fastmcp` is a warning."""
    holders: list[tuple[str, Json]] = list(facts.results())
    holders += [
        (location(kind, item), item) for kind, item in all_definitions(facts) if "_meta" in item
    ]
    holders += [(each["method"], each.get("params")) for each in facts.notifications()]
    for where, holder in holders:
        for key in as_object(dig(holder, "_meta")):
            if not is_meta_key(key):
                level = WARNING if key == "_fastmcp" else ERROR
                yield Fault(f"{where}: _meta", f"has the key {words.brief(key)}", level)


@rule(
    "icons/shape",
    ERROR,
    "basic/index#icons",
    revisions=since(V2025_11),
    fix='Give src as an https or data URI, and sizes as an array such as ["48x48"].',
)
def icons(facts: Facts) -> Faults:
    """An icon's `src` is a URI, and its `sizes` an array."""
    yield from wrong_types(facts, "icons/shape")
    owners = [("serverInfo", facts.server_info)]
    owners += [
        (location(kind, item), item) for kind, item in all_definitions(facts) if "icons" in item
    ]
    for where, owner in owners:
        for index, icon in enumerate(as_list(dig(owner, "icons"))):
            if isinstance(src := dig(icon, "src"), str) and not re.match(r"[A-Za-z][\w+.-]*:", src):
                yield Fault(f"{where}: icons[{index}].src", f"is {words.brief(src)}, not a URI")
