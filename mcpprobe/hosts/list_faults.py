"""Finds the faults in a handshake or a list that stop a host or make it drop tools."""

from collections.abc import Iterator, Sequence

from mcpprobe.hosts.behaviour import HostBehaviour, ToleratedValue
from mcpprobe.model.spec import MODERN, TOOLS
from mcpprobe.schema.patterns import is_regex, patterns_in
from mcpprobe.schema.validate import schema_fault
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonObject, type_name
from mcpprobe.wire.shapes import Mismatch
from mcpprobe.wire.types import mismatches_as_read, result_mismatches

_EXTENSIONS = ("capabilities", "extensions")
_NOT_COMPILED = ("title", "description", "examples", "deprecated", "readOnly", "writeOnly")


def intolerable_faults(
    behaviour: HostBehaviour, method: str, result: JsonObject, revision: str
) -> list[Mismatch]:
    found = mismatches_as_read(method, result, revision)
    if method == "initialize":  # The hosts know this member in both eras.
        as_modern = result_mismatches(method, result, MODERN)
        found += (each for each in as_modern if each.path[:2] == _EXTENSIONS)
    faults = [
        each
        for each in found
        if not any(_covers(tolerated, each, result) for tolerated in behaviour.tolerates)
    ]
    if method == TOOLS.method and behaviour.compiles_output_schemas and not faults:
        return list(_uncompilable(result, revision))
    return faults


def dropped_indexes(behaviour: HostBehaviour, faults: Sequence[Mismatch], total: int) -> set[int]:
    """Return the tools that the host leaves out. Faults that drop none fail the whole list."""
    are_in_tools = all(each.path[:1] == (TOOLS.key,) and each.path[1:] for each in faults)
    bad = {int(each.path[1]) for each in faults if are_in_tools}
    return bad if behaviour.drops_bad_tools and len(bad) < total else set()


def _covers(tolerated: ToleratedValue, mismatch: Mismatch, result: JsonObject) -> bool:
    steps, path = tolerated.path.split("."), mismatch.path
    if len(path) < len(steps) or any(a not in ("*", b) for a, b in zip(steps, path, strict=False)):
        return False
    if tolerated.json_type == "null":
        return mismatch.kind == "optional-null"
    if tolerated.json_type is None:
        return True
    if mismatch.kind != "wrong":
        return False
    value: Json = result
    for step in path:
        value = value[step]
    return type_name(value) == tolerated.json_type


def _uncompilable(page: JsonObject, revision: str) -> Iterator[Mismatch]:
    """An output schema of the wrong shape makes the host read the page without any of them."""
    misfits = result_mismatches(TOOLS.method, page, revision)
    if any(each.path[2:3] == ("outputSchema",) for each in misfits):
        return
    for index, tool in enumerate(page["tools"]):
        path, why = schema_fault(tool.get("outputSchema")) or ((), "")
        if path and path[-1] not in _NOT_COMPILED:
            place = ("tools", index, "outputSchema", *path)
            yield Mismatch(place, "valid JSON Schema", f"a fault: {why}")
        for where, pattern in patterns_in(tool.get("outputSchema"), "outputSchema"):
            if not is_regex(pattern):
                place = ("tools", index, *where)
                yield Mismatch(place, "a pattern of ECMAScript", words.brief(pattern))
