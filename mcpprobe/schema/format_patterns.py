"""Tells whether a schema's `pattern` only spells out its `format`.

Libraries change these patterns between releases, so a pattern is tried on varied, ordinary values
of the format. One that refuses any of them says more than the format does.
"""

import re

from mcpprobe.schema.validate import TooCostly, violations
from mcpprobe.text.jsontext import JsonObject, as_text

_DATES = ["1066-10-14", "1969-01-31", "2024-02-29", "2031-07-01", "9999-12-25"]
_TIMES = ["00:00:00Z", "09:41:07.5Z", "12:30:15.123Z", "17:05:38.123456Z", "23:59:59Z"]
_ORDINARY_VALUES = {
    "email": ["a@b.co", "Jo.O-Neil+x_1@Mail-2.example.org", f"{'z9' * 30}@example.museum"],
    "uuid": [
        "c232ab00-9414-11ec-b3c8-9f6bdeced846",
        "919108f7-52d1-4320-9bac-f847db4148a8",
        "017F22E2-79B0-7CC3-88C4-DC0C0C07398F",
    ],
    "date": _DATES,
    "time": _TIMES,
    "date-time": [f"{date}T{time}" for date, time in zip(_DATES, _TIMES, strict=True)],
    "duration": ["P1Y2M3DT4H5M6S", "PT90M", "P2W", "P400D"],
    "ipv4": ["0.0.0.0", "10.1.22.133", "127.0.0.1", "192.168.0.9", "203.0.113.255"],
    "ipv6": ["2001:db8:0:0:0:0:AB:1", "::1", "fe80::1"],
    "cidrv4": ["0.0.0.0/0", "10.0.0.0/8", "203.0.113.255/32"],
    "hostname": ["localhost", "example.org", "A-1.b.example.museum"],
    "base64": ["", "YQ==", "YWI=", "a+/9" * 100],
    "base64url": ["", "YQ", "YWI", "a-_9" * 100],
    "ulid": ["01ARZ3NDEKTSV4RRFFQ69G5FAV", "7zzzzzzzzzzzzzzzzzzzzzzzzz"],
    "e164": ["+12025550123", "+442079460123", "+6834002"],
}
_WITH_OFFSET = {"date-time": "2031-07-01T12:30:15+02:00", "time": "12:30:15+02:00"}
_WORD = re.compile(r"(?!f{3})[a-z]{3}")
"""A word, such as a banned domain, may narrow a pattern where no sample would show it."""


def only_spells_format(schema: JsonObject) -> bool:
    values, pattern = _ORDINARY_VALUES.get(as_text(schema.get("format"))), schema.get("pattern")
    if not values or not isinstance(pattern, str):
        return False
    return not _WORD.search(re.sub(r"\[[^][]*\]", " ", pattern)) and _accepts(pattern, values)


def refuses_offsets(schema: JsonObject) -> bool:
    """Return whether a pattern that spells out a time allows only UTC, as zod's does by default."""
    value = _WITH_OFFSET.get(schema["format"])
    return value is not None and not _accepts(schema["pattern"], [value])


def _accepts(pattern: str, values: list[str]) -> bool:
    try:
        return not violations(values, {"items": {"pattern": pattern}}, otherwise=["invalid"])
    except TooCostly:
        return False
