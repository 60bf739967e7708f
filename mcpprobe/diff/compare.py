"""Compares two snapshots: the server's own details, and its tools, prompts and resources."""

from mcpprobe.diff.change import Change, Changes, Impact, text_change, value_change
from mcpprobe.diff.constraints import Direction
from mcpprobe.diff.renames import likely_renames
from mcpprobe.diff.schemas import compare_schemas
from mcpprobe.diff.snapshot import is_whole
from mcpprobe.model.spec import LIST_KINDS, PROMPTS, RESOURCES, REVISIONS, TOOLS, ListKind
from mcpprobe.schema.prompts import prompt_schema
from mcpprobe.text.jsontext import (
    Json,
    JsonObject,
    as_list,
    as_object,
    as_text,
    dig,
    dump,
    format_path,
)
from mcpprobe.text.words import brief

_TEXT_KEYS = ("name", "title", "description")
_HARMLESS_KEYS = ("icons", "size", "annotations", "websiteUrl")
# Each hint, with the value that promises callers the least. That is also the spec's default.
_HINTS = {
    "readOnlyHint": (False, "is no longer read-only", "is now read-only"),
    "destructiveHint": (True, "may now be destructive", "is no longer destructive"),
    "idempotentHint": (False, "is no longer idempotent", "is now idempotent"),
    "openWorldHint": (True, "may now be open-world", "is no longer open-world"),
}
_WRITING_HINTS = ("destructiveHint", "idempotentHint")
"""These mean nothing on a read-only tool."""


def compare_snapshots(old: JsonObject, new: JsonObject, asked: str | None = None) -> list[Change]:
    """Return the changes, the most serious first. The server's version is not compared.

    `asked` is the protocol revision that the new server was asked for, if that is known.
    """
    changes: list[Change] = []
    if is_whole(old) and is_whole(new):
        changes += _compare_revisions(old.get("protocolVersion"), new.get("protocolVersion"), asked)
        changes += _compare_server(old, new)
    for kind in LIST_KINDS if is_whole(old) and is_whole(new) else [TOOLS]:
        changes += _compare_list(kind, _by_name(old, kind), _by_name(new, kind))
    return sorted(changes, key=lambda change: change.level, reverse=True)


def _compare_revisions(old: Json, new: Json, asked: str | None) -> Changes:
    """Compare two protocol revisions.

    A later revision breaks no caller, unless the server has turned down the old one.
    """
    is_later = old in REVISIONS and new in REVISIONS and str(new) > str(old)
    level = Impact.COMPATIBLE if is_later and asked != old else Impact.REVIEW
    return value_change(level, "server", "protocolVersion", old, new)


def _compare_server(old: JsonObject, new: JsonObject) -> Changes:
    yield from text_change(
        "server", "instructions", old.get("instructions"), new.get("instructions")
    )
    infos = as_object(old.get("serverInfo")), as_object(new.get("serverInfo"))
    yield from _compare_members(*infos, "serverInfo", handled=("version",))
    yield from _compare_capabilities(
        old.get("capabilities"), new.get("capabilities"), "capabilities"
    )


def _compare_capabilities(old: Json, new: Json, where: str) -> Changes:
    if where in ("capabilities.experimental", "capabilities.extensions"):
        old, new = old or {}, new or {}  # These are containers, so absent means empty.
    was, now = (each is not None and each is not False for each in (old, new))
    if was != now:
        yield (
            Change(Impact.BREAKING, where, "was removed")
            if was
            else Change(Impact.COMPATIBLE, where, "was added")
        )
    elif isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from _compare_capabilities(old.get(name), new.get(name), f"{where}.{name}")
    elif was:
        yield from value_change(Impact.REVIEW, where, "its value", old, new)


def _by_name(snapshot: JsonObject, kind: ListKind) -> dict[str, JsonObject]:
    named: dict[str, list[JsonObject]] = {}
    for item in snapshot[kind.key]:
        named.setdefault(as_text(dig(item, kind.identity)), []).append(as_object(item))
    # A second definition under one name must not hide a change to the first.
    return {
        f"{name} (number {index + 1})" if index else name: item
        for name, items in named.items()
        for index, item in enumerate(items)
    }


def _compare_list(
    kind: ListKind, olds: dict[str, JsonObject], news: dict[str, JsonObject]
) -> Changes:
    removed = {name: item for name, item in olds.items() if name not in news}
    added = {name: item for name, item in news.items() if name not in olds}
    renames = likely_renames(removed, added) if kind in (TOOLS, PROMPTS) and removed else {}
    for name in sorted(olds | news):
        where = f"{kind.noun} {name}"
        if kind is RESOURCES and (name in added or name in removed):
            message = "was added" if name in added else "was removed"
            yield Change(Impact.COMPATIBLE, where, message, topic=message)
        elif name in added:
            yield Change(Impact.COMPATIBLE, where, "was added")
        elif name in removed:
            guess = f"; it was likely renamed to {renames[name]}" if name in renames else ""
            yield Change(Impact.BREAKING, where, f"was removed{guess}")
        elif dump(old := olds[name]) != dump(new := news[name]):
            compare = {TOOLS: _compare_tool, PROMPTS: _compare_prompt}.get(kind, _compare_members)
            yield from (_with_topic(change, where) for change in compare(old, new, where))


def _with_topic(change: Change, item: str) -> Change:
    """Give a change the topic that it has in any other item, so that a report can group them."""
    if change.is_boilerplate:
        return change._replace(topic=change.message)
    return change._replace(
        topic=change.topic or f"{change.where.removeprefix(item)} {change.message}"
    )


def _compare_members(
    old: JsonObject, new: JsonObject, where: str, handled: tuple[str, ...] = ()
) -> Changes:
    """Compare the members of two objects, apart from those that the caller has `handled`."""
    for key in old | new:
        if key in _TEXT_KEYS:
            yield from text_change(where, key, old.get(key), new.get(key))
        elif key == "_meta" and all(isinstance(each.get(key, {}), dict) for each in (old, new)):
            yield from _compare_meta(old.get(key, {}), new.get(key, {}), where)
        elif key not in handled:
            level = Impact.COMPATIBLE if key in _HARMLESS_KEYS else Impact.REVIEW
            yield from value_change(level, where, key, old.get(key), new.get(key))


def _compare_meta(old: JsonObject, new: JsonObject, where: str) -> Changes:
    """Compare `_meta` by key, so that a key which changed on every tool is reported once."""
    for key in old | new:
        name = format_path(("_meta", key))
        if key not in old or key not in new:
            topic = f"{name} was {'added' if key in new else 'removed'}"
            yield Change(Impact.REVIEW, where, f"{topic}: {brief((old | new)[key])}", topic=topic)
        else:
            for change in value_change(Impact.REVIEW, where, name, old[key], new[key]):
                yield change._replace(topic=f"{name} changed")


def _compare_tool(old: JsonObject, new: JsonObject, where: str) -> Changes:
    yield from _compare_members(
        old, new, where, ("inputSchema", "outputSchema", "annotations", "execution")
    )
    yield from _compare_root_types(old, new, where)
    # Arguments are an object of listed properties, whether or not the schema says so.
    inputs = [
        {"properties": {}, **as_object(each.get("inputSchema")), "type": "object"}
        for each in (old, new)
    ]
    yield from compare_schemas(inputs[0], inputs[1], Direction.INPUT, f"{where}: input")
    before, after = old.get("outputSchema"), new.get("outputSchema")
    if before is not None and after is not None:
        yield from compare_schemas(before, after, Direction.OUTPUT, f"{where}: output")
    elif before is not None:
        yield Change(Impact.BREAKING, f"{where}: output", "is no longer promised")
    elif after is not None:
        yield Change(Impact.COMPATIBLE, f"{where}: output", "now has a schema")
    yield from _compare_hints(
        as_object(old.get("annotations")), as_object(new.get("annotations")), where
    )
    yield from _compare_execution(
        as_object(old.get("execution")), as_object(new.get("execution")), where
    )


def _compare_root_types(old: JsonObject, new: JsonObject, where: str) -> Changes:
    """Compare the types that a tool's schemas state at their roots.

    Hosts look for the very words `"type": "object"`, whatever the rest of a schema means.
    """
    was, now = (dig(each, "inputSchema", "type") == "object" for each in (old, new))
    if was and not now:
        message = 'no longer has "type": "object", so hosts may refuse the tool or its server'
        yield Change(Impact.BREAKING, f"{where}: input", message)
    elif now and not was:
        yield Change(Impact.COMPATIBLE, f"{where}: input", 'now has "type": "object"')
    was, now = (dig(each, "outputSchema", "type") == "object" for each in (old, new))
    if was and not now and new.get("outputSchema") is not None:
        message = 'no longer has "type": "object", which revisions before 2026-07-28 require'
        yield Change(Impact.REVIEW, f"{where}: output", message)


def _compare_execution(old: JsonObject, new: JsonObject, where: str) -> Changes:
    yield from _compare_members(old, new, f"{where}: execution", ("taskSupport",))
    was, now = (each.get("taskSupport") or "forbidden" for each in (old, new))
    level = Impact.COMPATIBLE if now == "optional" else Impact.BREAKING
    yield from value_change(level, where, "taskSupport", was, now)


def _compare_hints(old: JsonObject, new: JsonObject, where: str) -> Changes:
    yield from _compare_members(old, new, f"{where}: annotations", tuple(_HINTS))
    for hint, (least, lost, gained) in _HINTS.items():
        if hint in _WRITING_HINTS and new.get("readOnlyHint") is True:
            continue
        was_least, is_least = (each.get(hint) is not (not least) for each in (old, new))
        is_moot = hint in _WRITING_HINTS and old.get("readOnlyHint") is True
        if is_least and not was_least:
            yield Change(Impact.REVIEW, where, lost)
        elif was_least and not is_least and not is_moot:
            yield Change(Impact.COMPATIBLE, where, gained)


def _compare_prompt(old: JsonObject, new: JsonObject, where: str) -> Changes:
    yield from _compare_members(old, new, where, ("arguments",))
    before, after = _arguments_schema(old), _arguments_schema(new)
    yield from compare_schemas(before, after, Direction.INPUT, f"{where}: arguments")


def _arguments_schema(prompt: JsonObject) -> JsonObject:
    schema: JsonObject = prompt_schema(prompt) | {"additionalProperties": False}
    for argument in as_list(prompt.get("arguments")):
        if name := as_text(dig(argument, "name")):
            schema["properties"][name] |= {
                k: argument[k] for k in _TEXT_KEYS[1:] if argument.get(k)
            }
    return schema
