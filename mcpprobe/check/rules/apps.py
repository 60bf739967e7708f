"""Rules for MCP Apps: the `ui://` pages that tools name, and the metadata of both."""

import re
from collections.abc import Iterator

from mcpprobe.check.app_probes import (
    FLAT_URI_PATH,
    PAGE_SCHEME,
    PAGE_TYPE,
    URI_PATH,
    page_uris,
)
from mcpprobe.check.facts import AppFacts, Facts, NotRun
from mcpprobe.check.rule import ERROR, WARNING, Fault, rule
from mcpprobe.check.rules.common import (
    Faults,
    applies_only_if,
    decode_base64,
    is_base64,
    is_inconclusive,
    location,
)
from mcpprobe.model.spec import RESOURCES, TOOLS, ListKind
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, dig
from mcpprobe.wire.shapes import Choice, Collection, Member, Object, Scalar

_SPEC = "https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26"
_TOOL_SOURCE = f"{_SPEC}/apps.mdx#resource-discovery"
_PAGE_SOURCE = f"{_SPEC}/apps.mdx#ui-resource-format"

_STRING = Scalar("string")
_CSP_LISTS = ("connectDomains", "resourceDomains", "frameDomains", "baseUriDomains")
_PERMISSIONS = ("camera", "microphone", "geolocation", "clipboardWrite")
_TOOL_UI = Object(
    Member("resourceUri", _STRING),
    Member("visibility", Collection("array", Choice("model", "app"))),
)
_TOOL_META = Object(Member("ui", _TOOL_UI), Member("ui/resourceUri", _STRING))
_PAGE_UI = Object(
    Member("csp", Object(*(Member(name, Collection("array", _STRING)) for name in _CSP_LISTS))),
    Member("permissions", Object(*(Member(name, Scalar("object")) for name in _PERMISSIONS))),
    Member("domain", _STRING),
    Member("prefersBorder", Scalar("boolean")),
)
_PAGE_META = Object(Member("ui", _PAGE_UI))
_DOCTYPE = re.compile(r"\ufeff?(?:\s|<!--.*?-->)*+<!doctype\s+html[\s>]", re.IGNORECASE | re.DOTALL)
_ONE_CSP_SOURCE = re.compile(r"""[^\s;,'"]+""")


def _apps(facts: Facts) -> AppFacts:
    if facts.apps is None:
        applies_only_if(facts.handshake.declares("tools"))
        raise NotRun("the tools could not be listed with the extension declared")
    if (failure := facts.apps.tools.failure) and not facts.apps.tools.items:
        applies_only_if(facts.handshake.declares("tools"))
        raise NotRun(f"with the extension declared, tools/list got {failure}")
    return facts.apps


def _tools(facts: Facts) -> list[Json]:
    tools = [
        tool
        for tool in _apps(facts).tools.items
        if as_object(dig(tool, "_meta")).keys() & {"ui", "ui/resourceUri"}
    ]
    applies_only_if(tools)
    return tools


def _uris(facts: Facts) -> list[str]:
    uris = page_uris(_tools(facts))
    applies_only_if(uris)
    return uris


def _listed_pages(facts: Facts) -> list[Json]:
    listed = _apps(facts).resources
    return [listed[uri] for uri in _uris(facts) if uri in listed]


def _read_pages(facts: Facts) -> Iterator[JsonObject]:
    """Yield the content of each page, and then raise NotRun if any page had none."""
    unread = None
    for uri in _uris(facts):
        reply = _apps(facts).reads.get(uri)
        parts = as_list(dig(reply and reply.result, "contents"))
        own = [part for part in parts if dig(part, "uri") == uri] or parts[:1]
        yield from ({**as_object(part), "uri": uri} for part in own)
        unread = unread if parts else uri
    if unread:
        raise NotRun("a page could not be read" if facts.is_deep else "it needs --deep")


def _read_failures(facts: Facts, uris: list[str], what: str) -> Faults:
    """Yield a fault for each failed read, and then raise NotRun if any read showed nothing."""
    doubt = None
    for uri in uris:
        reply, where = _apps(facts).reads.get(uri), location(RESOURCES, {"uri": uri})
        if reply is None:
            doubt = doubt or ("a page was not read" if facts.is_deep else "it needs --deep")
        elif is_inconclusive(reply) or reply.is_http_refusal:
            doubt = f"resources/read got {reply}"
        elif reply.result is None:
            yield Fault(where, f"{what}, and resources/read got {reply}")
        elif reply.result.get("resultType") == "input_required":
            doubt = "the server answered resources/read with a question"
        elif not as_list(reply.result.get("contents")):
            yield Fault(where, f"{what}, and resources/read gave no contents")
    if doubt:
        raise NotRun(doubt)


def _wrong_meta(facts: Facts, kind: ListKind, item: Json, shape: Object) -> Faults:
    for each in shape.mismatches(as_object(dig(item, "_meta")), facts.revision, ("_meta",)):
        yield Fault(location(kind, item, each.path), f"expected {each.expected}, got {each.found}")


def _wrong_type(page: Json) -> Faults:
    if (mime_type := dig(page, "mimeType")) != PAGE_TYPE:
        found = "missing" if mime_type is None else words.brief(mime_type)
        yield Fault(location(RESOURCES, page, ("mimeType",)), f"is {found}")


@rule(
    "apps/tool-meta",
    ERROR,
    _TOOL_SOURCE,
    fix='Write _meta.ui like {"resourceUri": "ui://notes/list", "visibility": ["model", "app"]}.',
)
def tool_meta(facts: Facts) -> Faults:
    """A tool's `_meta.ui` has the right types, and its page has a `ui://` URI. A page's `csp` or
    `permissions` on the tool, where hosts do not look, is a warning."""
    for tool in _tools(facts):
        yield from _wrong_meta(facts, TOOLS, tool, _TOOL_META)
        for path in (URI_PATH, FLAT_URI_PATH):
            if isinstance(uri := dig(tool, *path), str) and not uri.startswith(PAGE_SCHEME):
                yield Fault(location(TOOLS, tool, path), f"is {words.brief(uri)}, not a ui:// URI")
        for key in ("csp", "permissions"):
            if dig(tool, "_meta", "ui", key) is not None:
                where = location(TOOLS, tool, ("_meta", "ui", key))
                yield Fault(where, "belongs on the page's resource", WARNING)


@rule(
    "apps/flat-key",
    WARNING,
    _TOOL_SOURCE,
    fix="Set _meta.ui.resourceUri. If you keep the flat key for older hosts, give it the same URI.",
)
def flat_key(facts: Facts) -> Faults:
    """The deprecated key `ui/resourceUri` only repeats `_meta.ui.resourceUri`."""
    for tool in _tools(facts):
        flat, nested = dig(tool, *FLAT_URI_PATH), dig(tool, *URI_PATH)
        if isinstance(flat, str) and flat != nested:
            found = "missing" if nested is None else words.brief(nested)
            message = f"is {words.brief(flat)}, but _meta.ui.resourceUri is {found}"
            yield Fault(location(TOOLS, tool, FLAT_URI_PATH), message)


@rule(
    "apps/page-exists",
    ERROR,
    _TOOL_SOURCE,
    fix="Register a resource with exactly the URI that the tool names.",
)
def page_exists(facts: Facts) -> Faults:
    """The page that a tool names exists. It need not be listed, but then only `--deep` can tell."""
    unlisted = [uri for uri in _uris(facts) if uri not in _apps(facts).resources]
    return _read_failures(facts, unlisted, "a tool names it, but it is not listed")


@rule(
    "apps/page-served",
    ERROR,
    _TOOL_SOURCE,
    deep=True,
    fix="Answer resources/read with the page. Check that its built file ships with the server.",
)
def page_served(facts: Facts) -> Faults:
    """A listed page that a tool names can be read."""
    uris = [page["uri"] for page in _listed_pages(facts)]
    applies_only_if(uris)
    return _read_failures(facts, uris, "a tool names it")


@rule("apps/listed-type", WARNING, _PAGE_SOURCE, fix=f"List the page with the type {PAGE_TYPE}.")
def listed_type(facts: Facts) -> Faults:
    """A page that is listed has the type `text/html;profile=mcp-app` there."""
    applies_only_if(pages := _listed_pages(facts))
    for page in pages:
        yield from _wrong_type(page)


@rule(
    "apps/page-type",
    ERROR,
    _PAGE_SOURCE,
    deep=True,
    fix=f"Give the contents of resources/read the mimeType {PAGE_TYPE}.",
)
def page_type(facts: Facts) -> Faults:
    """A page's content has the type `text/html;profile=mcp-app`."""
    for page in _read_pages(facts):
        yield from _wrong_type(page)


@rule(
    "apps/page-content",
    ERROR,
    _PAGE_SOURCE,
    deep=True,
    fix="Send a whole document that starts with <!DOCTYPE html>, as text or as a base64 blob.",
)
def page_content(facts: Facts) -> Faults:
    """A page is an HTML5 document, in `text` or a base64 `blob`. Only its doctype is checked."""
    for page in _read_pages(facts):
        key = "text" if isinstance(page.get("text"), str) else "blob"
        content, where = page.get(key), location(RESOURCES, page, (key,))
        if not isinstance(content, str):
            yield Fault(location(RESOURCES, page), "has no string in text or blob")
        elif key == "blob" and not is_base64(content):
            yield Fault(where, f"is not base64: {words.brief(content)}")
        else:
            html = content if key == "text" else decode_base64(content).decode(errors="replace")
            if not _DOCTYPE.match(html):
                yield Fault(where, f"does not start with an HTML doctype: {words.brief(html)}")


@rule(
    "apps/page-meta",
    ERROR,
    _PAGE_SOURCE,
    fix='Write _meta.ui like {"csp": {"connectDomains": ["https://example.com"]}, '
    '"permissions": {"camera": {}}}.',
)
def page_meta(facts: Facts) -> Faults:
    """A page's `csp`, `permissions`, `domain` and `prefersBorder` have the right types, in the
    list and (with `--deep`) in its content. A `csp` entry that is not one origin is a warning."""
    for pages in (_listed_pages(facts), _read_pages(facts)):
        for page in pages:
            yield from _wrong_meta(facts, RESOURCES, page, _PAGE_META)
            yield from _wrong_origins(page)


def _wrong_origins(page: Json) -> Faults:
    for name in _CSP_LISTS:
        path = ("_meta", "ui", "csp", name)
        for index, origin in enumerate(as_list(dig(page, *path))):
            if isinstance(origin, str) and not _ONE_CSP_SOURCE.fullmatch(origin):
                where = location(RESOURCES, page, (*path, index))
                yield Fault(where, f"is not one origin: {words.brief(origin)}", WARNING)
