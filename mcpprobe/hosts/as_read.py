"""Checks a result's types as clients do, which is less strictly than the protocol says."""

from mcpprobe.model.spec import LEGACY, MODERN
from mcpprobe.text.jsontext import JsonObject
from mcpprobe.wire.shapes import Mismatch
from mcpprobe.wire.types import result_mismatches

_DEFAULTED = {("resultType",), ("ttlMs",), ("cacheScope",)}


def mismatches_as_read(method: str, result: JsonObject, revision: str) -> list[Mismatch]:
    """Clients read every revision of an era with the types of its newest."""
    found = result_mismatches(method, result, MODERN if revision == MODERN else LEGACY[-1])
    return [each for each in found if each.path not in _DEFAULTED]
