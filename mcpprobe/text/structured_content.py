"""Compares the text of a tool's result with its structured content."""

from contextlib import suppress

from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, as_text, dig, parse


def repeats(structure: Json, texts: list[str]) -> bool:
    """Return whether the texts say what the structure does, in one of the SDKs' usual ways.

    An SDK wraps a value that is no object in one member, and may give each item its own text.
    """
    if structure is None:
        return False
    readings = [[structure]]
    if len(wrapped := list(as_object(structure).values())) == 1:
        readings += [wrapped, _items(wrapped)]
    return any(
        len(values) == len(texts) and all(map(_says, texts, values)) for values in readings
    ) or (wrapped == [""] and not texts)


def holds_text(structure: Json, text: str) -> bool:
    """Return whether the text is the value of one of the structure's own members."""
    return text in as_object(structure).values()


def first_text_as_json(result: JsonObject) -> tuple[Json] | None:
    """Parse the first text of a result that has no structure. A tuple tells `null` from no JSON."""
    first = next(iter(as_list(result.get("content"))), None)
    if result.get("structuredContent") is None and dig(first, "type") == "text":
        with suppress(ValueError):
            return (parse(as_text(dig(first, "text"))),)
    return None


def _items(value: Json) -> list[Json]:
    if isinstance(value, list):
        return [item for each in value for item in _items(each)]
    return [] if value is None else [value]


def _says(text: str, value: Json) -> bool:
    with suppress(ValueError):
        return bool(text == value or parse(text) == value)
    return False
