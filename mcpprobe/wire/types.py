"""The types of what a server sends, in each revision.

The SDK's models would not do here: they cover two of the five revisions, accept null for any
optional member, stop at the first bad item of a list, and take longer to build than a command
takes to run.
"""

from mcpprobe.model.spec import (
    ACKNOWLEDGED,
    LOG_LEVELS,
    META_SERVER_INFO,
    META_SUBSCRIPTION,
    MODERN,
    V2025_03,
    V2025_06,
    V2025_11,
)
from mcpprobe.text.jsontext import Json
from mcpprobe.wire.shapes import (
    AnyOf,
    Choice,
    Collection,
    Member,
    Mismatch,
    Object,
    Scalar,
    Shape,
    Variants,
)

_ANY = Scalar()
_STRING = Scalar("string")
_BOOLEAN = Scalar("boolean")
_INTEGER = Scalar("integer")
_NUMBER = Scalar("number")
_OBJECT = Scalar("object")
_ID = Scalar("string", "integer")
_STRINGS = Collection("array", _STRING)
_ROLE = Choice("user", "assistant")

_NAME = Member("name", _STRING, required=True)
_URI = Member("uri", _STRING, required=True)
_TITLE = Member("title", _STRING, since=V2025_06)
_DESCRIPTION = Member("description", _STRING)
_MIME_TYPE = Member("mimeType", _STRING)
_META = Member("_meta", _OBJECT, since=V2025_06)
_ICON = Object(
    Member("src", _STRING, required=True),
    _MIME_TYPE,
    Member("sizes", _STRINGS),
    Member("theme", Choice("light", "dark")),
)
_ICONS = Member("icons", Collection("array", _ICON), since=V2025_11)
_ANNOTATIONS = Member(
    "annotations",
    Object(
        Member("audience", Collection("array", _ROLE)),
        Member("priority", Scalar("number", least=0, most=1)),
        Member("lastModified", _STRING, since=V2025_06),
    ),
)
_DEFINITION = (_NAME, _TITLE, _DESCRIPTION, _ICONS, _META)

_IMPLEMENTATION = Object(
    _NAME,
    Member("version", _STRING, required=True),
    _TITLE,
    _ICONS,
    Member("description", _STRING, since=V2025_11),
    Member("websiteUrl", _STRING, since=V2025_11),
)
_LIST_CHANGED = Member("listChanged", _BOOLEAN)
_TASKS = Object(
    Member("list", _OBJECT),
    Member("cancel", _OBJECT),
    Member("requests", Object(Member("tools", Object(Member("call", _OBJECT))))),
)
_CAPABILITIES = Object(
    Member("tools", Object(_LIST_CHANGED)),
    Member("prompts", Object(_LIST_CHANGED)),
    Member("resources", Object(_LIST_CHANGED, Member("subscribe", _BOOLEAN))),
    Member("logging", _OBJECT),
    Member("completions", _OBJECT, since=V2025_03),
    Member("tasks", _TASKS, since=V2025_11, until=V2025_11),
    Member("experimental", Collection("object", _OBJECT)),
    Member("extensions", Collection("object", _OBJECT), since=MODERN),
)
_HANDSHAKE_MEMBERS = (
    Member("capabilities", _CAPABILITIES, required=True),
    Member("instructions", _STRING),
)

_DIALECT = Member("$schema", _STRING, since=V2025_11)
_OBJECT_SCHEMA = Object(
    _DIALECT,
    Member("type", Choice("object"), required=True),
    Member("properties", Collection("object", _OBJECT), until=V2025_11),
    Member("required", _STRINGS, until=V2025_11),
)
_HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")
_TOOL_ANNOTATIONS = Object(Member("title", _STRING), *(Member(hint, _BOOLEAN) for hint in _HINTS))
_EXECUTION = Object(Member("taskSupport", Choice("forbidden", "optional", "required")))
_TOOL = Object(
    *_DEFINITION,
    Member("inputSchema", _OBJECT_SCHEMA, required=True),
    Member("outputSchema", _OBJECT_SCHEMA, since=V2025_06, until=V2025_11),
    Member("outputSchema", Object(_DIALECT), since=MODERN),
    Member("annotations", _TOOL_ANNOTATIONS, since=V2025_03),
    Member("execution", _EXECUTION, since=V2025_11, until=V2025_11),
)
_RESOURCE = Object(*_DEFINITION, _URI, _MIME_TYPE, _ANNOTATIONS, Member("size", _INTEGER))
_TEMPLATE = Object(
    *_DEFINITION, Member("uriTemplate", _STRING, required=True), _MIME_TYPE, _ANNOTATIONS
)
_ARGUMENT = Object(_NAME, _TITLE, _DESCRIPTION, Member("required", _BOOLEAN))
_PROMPT = Object(*_DEFINITION, Member("arguments", Collection("array", _ARGUMENT)))

_TEXT = Member("text", _STRING, required=True)
_CONTENTS = AnyOf(
    Object(_URI, _MIME_TYPE, _META, _TEXT),
    Object(_URI, _MIME_TYPE, _META, Member("blob", _STRING, required=True)),
)
_MEDIA = Object(
    Member("data", _STRING, required=True),
    Member("mimeType", _STRING, required=True),
    _ANNOTATIONS,
    _META,
)
_BLOCK = Variants(
    Member("text", Object(_TEXT, _ANNOTATIONS, _META)),
    Member("image", _MEDIA),
    Member("audio", _MEDIA, since=V2025_03),
    Member("resource", Object(Member("resource", _CONTENTS, required=True), _ANNOTATIONS, _META)),
    Member("resource_link", _RESOURCE, since=V2025_06),
)
_MESSAGE = Object(Member("role", _ROLE, required=True), Member("content", _BLOCK, required=True))
_COMPLETION = Object(
    Member("values", _STRINGS, required=True),
    Member("total", _INTEGER),
    Member("hasMore", _BOOLEAN),
)

_CACHE_HINTS = (
    Member("ttlMs", Scalar("integer", least=0), required=True, since=MODERN),
    Member("cacheScope", Choice("public", "private"), required=True, since=MODERN),
)


def _result(*members: Member) -> Object:
    return Object(
        *members,
        Member("resultType", _STRING, required=True, since=MODERN),
        Member("_meta", Object(Member(META_SERVER_INFO, _IMPLEMENTATION, since=MODERN))),
    )


def _array(name: str, item: Shape) -> Member:
    return Member(name, Collection("array", item), required=True)


def _page(name: str, item: Shape) -> Object:
    return _result(_array(name, item), Member("nextCursor", _STRING), *_CACHE_HINTS)


_RESULTS = {
    "initialize": _result(
        Member("protocolVersion", _STRING, required=True),
        Member("serverInfo", _IMPLEMENTATION, required=True),
        *_HANDSHAKE_MEMBERS,
    ),
    "server/discover": _result(
        _array("supportedVersions", _STRING), *_HANDSHAKE_MEMBERS, *_CACHE_HINTS
    ),
    "ping": _result(),
    "tools/list": _page("tools", _TOOL),
    "prompts/list": _page("prompts", _PROMPT),
    "resources/list": _page("resources", _RESOURCE),
    "resources/templates/list": _page("resourceTemplates", _TEMPLATE),
    "tools/call": _result(
        _array("content", _BLOCK),
        Member("isError", _BOOLEAN),
        Member("structuredContent", _OBJECT, since=V2025_06, until=V2025_11),
    ),
    "resources/read": _result(_array("contents", _CONTENTS), *_CACHE_HINTS),
    "prompts/get": _result(_array("messages", _MESSAGE), _DESCRIPTION),
    "completion/complete": _result(Member("completion", _COMPLETION, required=True)),
}

_DEFAULTED_BY_CLIENTS = {("resultType",), ("ttlMs",), ("cacheScope",)}

_NOTIFICATION_META = Object(Member(META_SUBSCRIPTION, _ID, since=MODERN))
_NOTIFICATIONS = {
    "notifications/message": (
        Member("level", Choice(*LOG_LEVELS), required=True),
        Member("data", _ANY, required=True),
        Member("logger", _STRING),
    ),
    "notifications/progress": (
        Member("progressToken", _ID, required=True),
        Member("progress", _NUMBER, required=True),
        Member("total", _NUMBER),
        Member("message", _STRING, since=V2025_03),
    ),
    "notifications/resources/updated": (_URI,),
    "notifications/cancelled": (Member("requestId", _ID), Member("reason", _STRING)),
    ACKNOWLEDGED: (Member("notifications", _OBJECT, required=True, since=MODERN),),
}


def result_mismatches(method: str, result: Json, revision: str) -> list[Mismatch]:
    shape = _RESULTS.get(method, _ANY)
    return list(shape.mismatches(result, revision, ()))


def mismatches_as_read(method: str, result: Json, revision: str) -> list[Mismatch]:
    """Check as clients do: they read every revision of an era with the types of its newest."""
    found = result_mismatches(method, result, MODERN if revision == MODERN else V2025_11)
    return [each for each in found if each.path not in _DEFAULTED_BY_CLIENTS]


def notification_mismatches(method: str, params: Json, revision: str) -> list[Mismatch]:
    meta = Member("_meta", _NOTIFICATION_META, since=V2025_11)
    shape = Object(*_NOTIFICATIONS.get(method, ()), meta)
    return list(shape.mismatches(params, revision, ("params",)))
