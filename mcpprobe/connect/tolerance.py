"""Which faults in a result stop a host."""

from collections.abc import Sequence

from mcpprobe.diagnose.hints import explain
from mcpprobe.diagnose.results import mismatches_as_read
from mcpprobe.model.host_behaviour import HostBehaviour, ToleratedValue
from mcpprobe.model.problem import Cause, Failure
from mcpprobe.model.spec import MODERN
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonObject, format_path, type_name
from mcpprobe.wire.shapes import Mismatch
from mcpprobe.wire.types import result_mismatches

_MOST_QUOTED = 8
_EXTENSIONS = ("capabilities", "extensions")


def intolerable(
    behaviour: HostBehaviour, method: str, result: JsonObject, revision: str
) -> list[Mismatch]:
    found = mismatches_as_read(method, result, revision)
    if method == "initialize":  # the hosts know this member in both eras
        as_modern = result_mismatches(method, result, MODERN)
        found += (each for each in as_modern if each.path[:2] == _EXTENSIONS)
    return [
        mismatch
        for mismatch in found
        if not any(_covers(leeway, mismatch, result) for leeway in behaviour.tolerates)
    ]


def _covers(leeway: ToleratedValue, mismatch: Mismatch, result: JsonObject) -> bool:
    steps, path = leeway.path.split("."), mismatch.path
    if len(path) < len(steps) or any(a not in ("*", b) for a, b in zip(steps, path, strict=False)):
        return False
    if leeway.json_type == "null":
        return mismatch.kind == "optional-null"
    if leeway.json_type is None:
        return True
    if mismatch.kind != "wrong":
        return False
    value: Json = result
    for step in path:
        value = value[step]
    return type_name(value) == leeway.json_type


def quote_first(faults: Sequence[Mismatch]) -> str:
    more = [f"and {len(faults) - _MOST_QUOTED:,} more"] if len(faults) > _MOST_QUOTED else []
    return words.quote([*map(str, faults[:_MOST_QUOTED]), *more])


def refusal(behaviour: HostBehaviour, method: str, faults: Sequence[Mismatch]) -> Failure:
    first, quoted = faults[0], quote_first(faults)
    return Failure(
        explain(
            Cause.INVALID_RESULT,
            f"{behaviour.title} refuses the result of {method}:\n{quoted}",
            method,
            path=format_path(first.path),
            expected=first.expected,
            found=first.found,
        )
    )
