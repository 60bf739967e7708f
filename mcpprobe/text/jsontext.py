"""JSON to values and back, with nothing lost: key order, big integers and every digit stay."""

import json
import marshal
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from json.encoder import encode_basestring
from typing import Any, NoReturn

from mcpprobe.text import numbers

Json = Any
JsonObject = dict[str, Any]
JsonPath = tuple[str | int, ...]
Pairs = list[tuple[str, Json]]

MAX_DEPTH = 200
"""The deepest nesting that is read. The SDK's parser stops there too."""

_STRING_OR_CONSTANT = re.compile(r'"(?:[^"\\]+|\\.)*+"|(-?Infinity|NaN)')


class TooDeep(ValueError):
    def __init__(self) -> None:
        super().__init__(f"nested more than {MAX_DEPTH} levels deep")


class _NotFinite(Exception):
    pass


def _refuse_constant(name: str) -> NoReturn:
    raise _NotFinite(name)


def _decoder(make_object: Callable[[Pairs], JsonObject] | None = None) -> json.JSONDecoder:
    return json.JSONDecoder(
        parse_float=numbers.read, parse_constant=_refuse_constant, object_pairs_hook=make_object
    )


def _without_repeats(pairs: Pairs) -> JsonObject:
    if len(members := dict(pairs)) < len(pairs):
        raise KeyError
    return members


_DECODERS: dict[object, json.JSONDecoder] = {
    each: _decoder(each) for each in (None, _without_repeats)
}
_SPACED = json.JSONEncoder(ensure_ascii=False, check_circular=False)
_SORTED = json.JSONEncoder(ensure_ascii=False, check_circular=False, sort_keys=True)
_FRACTION_OR_HUGE = re.compile(r"\d(?:[.e]|\d{99})")
_COMPACT = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":"))


def parse(text: str, make_object: Callable[[Pairs], JsonObject] | None = None) -> Json:
    """Read strict JSON. Raises ValueError: a JSONDecodeError where the fault has a place."""
    try:
        value = (_DECODERS.get(make_object) or _decoder(make_object)).decode(text)
    except RecursionError:
        raise TooDeep from None
    except (json.JSONDecodeError, numbers.HugeExponent):
        raise
    except ValueError:
        raise ValueError(f"an integer has over {sys.get_int_max_str_digits():,} digits") from None
    except _NotFinite as constant:
        place = next(found.start() for found in _STRING_OR_CONSTANT.finditer(text) if found[1])
        raise json.JSONDecodeError(f"{constant} is not JSON", text, place) from None
    could_be_deep = len(text) > 2 * MAX_DEPTH and text.count("{") + text.count("[") > MAX_DEPTH
    if could_be_deep and _is_too_deep(value):
        raise TooDeep
    return value


def parse_noting_repeats(text: str) -> tuple[Json, list[str]]:
    """As `parse`, with the keys that stand twice in one object. The last of each is kept."""
    try:
        return parse(text, _without_repeats), []
    except KeyError:
        repeats: list[str] = []

    def make_object(pairs: Pairs) -> JsonObject:
        members = dict(pairs)
        if len(members) < len(pairs):
            counts = Counter(key for key, _ in pairs)
            repeats.extend(key for key, count in counts.items() if count > 1)
        return members

    return parse(text, make_object), list(dict.fromkeys(repeats))


def _is_too_deep(value: Json) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
    return bool(level)


def dump(value: Json, *, indent: bool = False, compact: bool = False) -> str:
    """Write JSON, with each number as it was read. `compact` leaves out every space."""
    if indent:
        return _dump(value, "\n", " ")
    if isinstance(value, (dict, list)) and _is_builtin(value):
        return (_COMPACT if compact else _SPACED).encode(value)
    return _dump(value, "", "" if compact else " ")


def _dump(value: Json, margin: str, space: str) -> str:
    """Write JSON by hand, because the standard encoder would not keep the spelling of numbers."""
    if isinstance(value, str):
        return encode_basestring(value)
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    if not isinstance(value, (dict, list, tuple)):
        return repr(value)
    inner = margin and margin + "  "
    if isinstance(value, dict):
        members = [
            f"{encode_basestring(key)}:{space}{_dump(each, inner, space)}"
            for key, each in value.items()
        ]
        start, end = "{}"
    else:
        members = [_dump(each, inner, space) for each in value]
        start, end = "[]"
    if not members:
        return start + end
    return start + inner + f",{inner or space}".join(members) + margin + end


def _is_builtin(value: Json) -> bool:
    """Whether it holds no subclass, such as a spelled number. `marshal` finds one at C's speed."""
    try:
        marshal.dumps(value)
    except ValueError:
        return False
    return True


def canonical(value: Json) -> str:
    """Spell equal values alike: keys are sorted, and `1.0` is `1`. `true` is not `1`."""
    if _is_builtin(value) and not _FRACTION_OR_HUGE.search(text := _SORTED.encode(value)):
        return text  # The standard encoder is much faster, and spells all else in the same way.
    return _canonical(value)


def _canonical(value: Json) -> str:
    if isinstance(value, dict):
        members = (f"{dump(key)}: {_canonical(value[key])}" for key in sorted(value))
        return f"{{{', '.join(members)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_canonical, value))}]"
    if isinstance(value, (int, float)) and not isinstance(value, bool):
        return numbers.shortest(value)
    return dump(value)


def type_name(value: Json) -> str:
    """The value's narrowest JSON Schema type."""
    match value:
        case None:
            return "null"
        case bool():
            return "boolean"
        case int() | float():
            return "integer" if isinstance(value, int) or value.is_integer() else "number"
        case str():
            return "string"
    return "array" if isinstance(value, list) else "object"


def format_path(path: Iterable[str | int]) -> str:
    """`("tools", 1, "name")` as `tools[1].name`."""
    steps = (
        f".{step}"
        if isinstance(step, str) and re.fullmatch(r"[\w$-]+", step)
        else f"[{dump(step)}]"
        for step in path
    )
    return "".join(steps).removeprefix(".")


def dig(value: Json, *keys: str) -> Json:
    """The member at these keys, or None where a server sent something else on the way."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def as_object(value: Json) -> JsonObject:
    return value if isinstance(value, dict) else {}


def as_list(value: Json) -> list[Json]:
    return value if isinstance(value, list) else []


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else ""
